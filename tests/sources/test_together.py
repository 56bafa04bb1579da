"""Several kinds of source in one plan, through the whole product."""

import json
import socket
import time

import pytest

from tests.support import turns
from tests.support.plans import PROBES, branch, by_id, plan, statuses
from tests.support.servers.github import TOKEN, github
from tests.support.servers.kubernetes import kubernetes
from tests.support.servers.prometheus import prometheus

PLAN = """
question: Why is checkout failing since the last deploy?
branches:
  - {id: runs, tool: github.runs, args: {status: failure}}
  - {id: jobs, tool: github.jobs, args: {run_id: "${{ runs.data.items[0].id }}"}}
  - id: ci-logs
    tool: github.job_log
    for_each: "${{ jobs.data.items[?conclusion=='failure'] }}"
    args: {job_id: "${{ item.id }}"}
  - {id: commits, tool: github.commits}
  - {id: pods, tool: kubernetes.pods, args: {unhealthy: true}}
  - {id: workloads, tool: kubernetes.workloads}
  - id: errors
    tool: prometheus.range
    args: {query: 'errors{pod="${{ pods.data.items[0].name }}"}'}
  - {id: slow, tool: loki.range, args: {query: '{app="checkout"}'}, timeout: 1s}
  - {id: gone, tool: github.jobs, args: {run_id: 1}}
  - {id: gone-log, tool: github.job_log, args: {job_id: "${{ gone.data.items[0].id }}"}}
"""
POD = {"containers": [{"name": "app", "image": "checkout:2"}]}
LABELS = {"app": "checkout"}
CRASHING = {
    "name": "app",
    "image": "checkout:2",
    "imageID": "",
    "ready": False,
    "restartCount": 7,
    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
}


@pytest.fixture
def silent():
    """The address of a server that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=128) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.timeout(300)
def test_ci_logs_deploy_state_metrics_and_commits_in_one_plan(configure, worker, tmp_path, silent):
    now = int(time.time())
    history = {
        'errors{pod="checkout-1"}': [(now - ago, 9 * (ago < 600)) for ago in range(3000, 0, -30)]
    }
    with github() as hub, kubernetes() as cluster, prometheus(tmp_path, history) as metrics:
        run = hub.add_run()
        hub.add_job(run, "lint", "success")
        hub.add_job(run, log=["FAILED test_pay", "##[error]Process completed with exit code 1."])
        hub.add_commit("Shrink the pool")
        where = {"namespace": "shop", "labels": LABELS}
        template = {"metadata": {"labels": LABELS}, "spec": POD}
        deployment = {"apiVersion": "apps/v1", "kind": "Deployment"}
        spec = {"replicas": 1, "selector": {"matchLabels": LABELS}, "template": template}
        cluster.create(deployment | {"metadata": {"name": "checkout", **where}, "spec": spec})
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "checkout-1", **where}}
        status = {"phase": "Running", "containerStatuses": [CRASHING]}
        cluster.create(pod | {"spec": POD, "status": status})
        configure(
            {
                "gh": {"kind": "github", **hub.settings(tmp_path)},
                "prod": {
                    "kind": "kubernetes",
                    "kubeconfig": cluster.kubeconfig,
                    "namespaces": "shop",
                },
                "prom": {"kind": "prometheus", "url": metrics},
                "loki": {"kind": "loki", "url": f"http://{silent}"},
            }
        )
        document = turns.run(PLAN)

    found = by_id(document)
    assert document["status"] == "partial"
    assert [(gap["branch"], gap["status"]) for gap in document["missing"]] == [
        ("slow", "timed_out"),
        ("gone", "failed"),
        ("gone-log", "skipped"),
    ]
    assert "FAILED test_pay" in found["ci-logs"]["data"][0]["lines"][0]["text"]
    assert found["commits"]["data"]["items"][0]["title"] == "Shrink the pool"
    assert "CrashLoopBackOff" in found["pods"]["data"]["items"][0]["reason"]
    assert found["workloads"]["data"]["items"][0]["name"] == "checkout"
    assert found["errors"]["summary"] == "1 series, from 0 to 9, last 9"
    assert TOKEN not in json.dumps(document)


@pytest.mark.parametrize(
    ("kind", "operation", "args"),
    [
        ("prometheus", "query", {"query": "up"}),
        ("alertmanager", "alerts", {}),
        ("loki", "range", {"query": "{}"}),
        ("github", "runs", {}),
        ("opensearch", "search", {"query": "*"}),
        ("jaeger", "services", {}),
        ("kubernetes", "nodes", {}),
        ("sql", "query", {"sql": "SELECT 1"}),
        ("http", "get", {"url": "http://${{ params.address }}/"}),
    ],
)
def test_a_server_that_never_answers_cannot_use_up_the_slots(
    configure, worker, tmp_path, silent, kind, operation, args
):
    cluster = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": f"http://{silent}"}}],
        "users": [{"name": "c", "user": {}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(cluster))
    url = {"url": f"http://{silent}"}
    settings = {
        "github": url | {"repo": "acme/checkout"},
        "opensearch": url | {"index": "logs"},
        "kubernetes": {"kubeconfig": "kubeconfig"},
        "sql": {"url": f"postgresql://reader@{silent}/shop"},
        "http": {"allow": silent},
    }.get(kind, url)
    hung = {"kind": kind, "max_concurrency": 2, **settings}
    configure({"hung": hung, "probe": PROBES}, limits={"max_concurrency": 2})
    calls = {"id": "all", "tool": f"hung.{operation}", "args": args, "for_each": [0] * 5}

    document = turns.run(plan(calls | {"timeout": 0.3}, params={"address": silent}))
    errors = {child["error"]["category"] for child in document["branches"][0]["children"]}
    assert errors <= {"timeout", "unreachable"}
    assert statuses(turns.run(plan(branch("later", "echo")))) == {"later": "succeeded"}
