import itertools
import time

import pytest

from planner.engine.windows import format_time
from tests.support.servers.kubernetes import kubernetes
from tests.support.web_server import Reply, WebServer

pytestmark = pytest.mark.timeout(300)

LABELS = {"app": "web"}
RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
_numbers = itertools.count()


@pytest.fixture(scope="module")
def cluster():
    with (
        kubernetes() as cluster,
        WebServer(certificate=cluster.authority.issue_cert("127.0.0.1")) as cluster.kubelet,
    ):
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": cluster.kubelet.port}},
            "allocatable": {"cpu": "2"},
        }
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker"}}
        cluster.create(node | {"status": status})
        yield cluster


class Shop:
    """A namespace in which the Deployment `web` has just been rolled out."""

    def __init__(self, cluster):
        self.cluster, self.namespace = cluster, f"shop-{next(_numbers)}"
        self.template = {"containers": [{"name": "app", "image": "web:2"}]}
        template = {"metadata": {"labels": LABELS}, "spec": self.template}
        spec = {"selector": {"matchLabels": LABELS}, "template": template}
        self.deployment = self.add("apps/v1", "Deployment", "web", spec=spec)
        owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "controller": True}
        metadata = {
            "ownerReferences": [owner | {"uid": self.deployment["metadata"]["uid"]}],
            "annotations": {"deployment.kubernetes.io/revision": "2"},
        }
        self.add("apps/v1", "ReplicaSet", "web-2", metadata, spec=spec)

    def add(self, version, kind, name, metadata=None, **fields):
        metadata = {"name": name, "namespace": self.namespace, "labels": LABELS} | (metadata or {})
        manifest = {"apiVersion": version, "kind": kind, "metadata": metadata}
        return self.cluster.create(manifest | fields)

    def pod(self, status, node="worker"):
        self.add("v1", "Pod", "web-2-a", spec=self.template | {"nodeName": node}, status=status)

    def warn(self, reason, message, kind="Pod", name="web-2-a"):
        about = {"kind": kind, "name": name, "namespace": self.namespace}
        now = format_time(time.time())
        fields = {"reason": reason, "message": message, "firstTimestamp": now, "lastTimestamp": now}
        self.add("v1", "Event", name, type="Warning", involvedObject=about, **fields)

    def service(self, name, *readiness):
        self.add("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80}]})
        endpoints = [{"addresses": ["10.1.0.1"], "conditions": {"ready": r}} for r in readiness]
        metadata = {"labels": {"kubernetes.io/service-name": name}}
        fields = {"addressType": "IPv4", "endpoints": endpoints}
        self.add("discovery.k8s.io/v1", "EndpointSlice", name, metadata, **fields)

    def log(self, text):
        path = f"/containerLogs/{self.namespace}/web-2-a/app"
        self.cluster.kubelet.routes[path] = Reply(f"{format_time(time.time())} {text}\n")


@pytest.fixture
def shop(cluster, configure, play):
    configure({"prod": {"kind": "kubernetes", "kubeconfig": cluster.kubeconfig}})
    shop = Shop(cluster)
    shop.play = lambda: play("kubernetes-workload", namespace=shop.namespace, name="web")
    return shop


def waiting(phase, reason, **more):
    container = {"name": "app", "image": "web:2", "imageID": "", "ready": False, "restartCount": 0}
    state = {"state": {"waiting": {"reason": reason}}}
    return {"phase": phase, "containerStatuses": [container | state | more]}


def crashed(reason, code):
    last = {"terminated": {"reason": reason, "exitCode": code}}
    return waiting("Running", "CrashLoopBackOff", restartCount=4, lastState=last)


def symptom_after_rollout(found):
    timeline = found["timeline"]["data"]
    assert timeline["suspects"][0]["title"] == "Deployment/web revision 2: web:2"
    return timeline["first_symptom"]["title"]


def test_a_healthy_workload_has_no_suspects(shop):
    shop.pod(RUNNING)
    shop.service("web", True)
    shop.warn("BackOff", "Another workload's trouble", name="other")
    found = shop.play()
    assert found["pods"]["summary"].endswith("none unhealthy")
    assert found["services"]["summary"].endswith("none lacks endpoints")
    assert found["timeline"]["summary"].startswith("No symptom")


@pytest.mark.parametrize(("reason", "code"), [("Error", 1), ("OOMKilled", 137)])
def test_a_crash_loop_shows_its_reason_and_last_words(shop, reason, code):
    shop.pod(crashed(reason, code))
    shop.log("loading the catalogue")
    shop.warn("BackOff", "Back-off restarting failed container")
    found = shop.play()
    assert found["pods"]["data"]["items"][0]["last_termination"]["reason"] == reason
    assert found["crash-logs/0"]["data"]["lines"][0]["text"] == "loading the catalogue"
    assert shop.cluster.kubelet.requests[-1].query["previous"] == "true"
    assert symptom_after_rollout(found).startswith("BackOff")


def test_an_image_that_cannot_be_pulled(shop):
    shop.pod(waiting("Pending", "ImagePullBackOff"))
    shop.warn("Failed", 'Failed to pull image "web:2": not found')
    found = shop.play()
    assert "1 ImagePullBackOff" in found["pods"]["summary"]
    assert "not found" in symptom_after_rollout(found)


def test_an_unschedulable_pod_brings_in_the_nodes(shop):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    shop.pod({"phase": "Pending", "conditions": [condition]}, node=None)
    shop.warn("FailedScheduling", "0/1 nodes are available: 1 Insufficient cpu")
    found = shop.play()
    assert found["nodes/0"]["data"]["items"][0]["allocatable"]["cpu"] == "2"
    assert "Insufficient cpu" in symptom_after_rollout(found)


def test_a_quota_that_allows_no_pods(shop):
    full = {"hard": {"pods": "0"}}
    shop.add("v1", "ResourceQuota", "small", spec=full, status=full | {"used": {"pods": "0"}})
    shop.warn("FailedCreate", "exceeded quota: small", "ReplicaSet", "web-2")
    found = shop.play()
    assert found["quotas"]["data"]["items"][0]["status"]["hard"] == {"pods": "0"}
    assert "exceeded quota" in symptom_after_rollout(found)


def test_services_without_endpoints(shop):
    shop.pod(RUNNING)
    for name, readiness in {"wbe": [], "starting": [False], "web": [True]}.items():
        shop.service(name, *readiness)
    reasons = {row["name"]: row["reason"] for row in shop.play()["services"]["data"]["items"]}
    assert reasons == {"wbe": "NoEndpoints", "starting": "NoReadyEndpoints", "web": None}


def test_a_misspelt_workload_does_not_pass_for_healthy(shop, play):
    found = play("kubernetes-workload", "partial", namespace=shop.namespace, name="wbe")
    assert found["pods"]["status"] == "skipped"


def test_service_errors_finds_the_workload_by_the_service_s_name(shop, play):
    shop.pod(crashed("Error", 1))
    shop.log("ERROR cannot reach the database")
    shop.warn("BackOff", "Back-off restarting failed container")
    found = play("service-errors", service="web", namespace=shop.namespace)
    assert "cannot reach" in found["patterns"]["data"]["items"][0]["template"]
    assert symptom_after_rollout(found)
