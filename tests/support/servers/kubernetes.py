"""A real etcd and kube-apiserver. No controller or kubelet runs, so tests stage each status."""

import json
import ssl
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import trustme

from tests.support.programs import answers, free_port, require_program, serving

ADMIN_TOKEN = "admin-token-for-tests"


class Cluster:
    """`kubeconfig` is the path of a file that signs in as an administrator."""

    def __init__(self, url, authority, folder, client):
        self.url = url
        self.authority = authority
        """Signed the server's certificate. The server also accepts its client certificates."""
        self.ca_file = folder / "ca.pem"
        self.client = client
        self.kubeconfig = self.write_kubeconfig(folder / "kubeconfig", {"token": ADMIN_TOKEN})

    def write_kubeconfig(self, path, user, cluster=None, namespace=None):
        cluster = cluster or {"certificate-authority": str(self.ca_file)}
        context = {"cluster": "test", "user": "test", "namespace": namespace}
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": context}],
            "clusters": [{"name": "test", "cluster": {"server": self.url, **cluster}}],
            "users": [{"name": "test", "user": user}],
        }
        path.write_text(json.dumps(config))
        return path

    def create(self, manifest):
        """Creates the object and its namespace, then gives it the manifest's `status`, if any."""
        if namespace := manifest["metadata"].get("namespace"):
            self.client.post("/api/v1/namespaces", json={"metadata": {"name": namespace}})
        created = _body(self.client.post(_collection(manifest), json=manifest))
        return self.patch_status(created, manifest["status"]) if "status" in manifest else created

    def patch_status(self, manifest, status):
        return self.patch(manifest, {"status": status}, "/status")

    def patch(self, manifest, changes, subresource=""):
        path = f"{_collection(manifest)}/{manifest['metadata']['name']}{subresource}"
        headers = {"Content-Type": "application/merge-patch+json"}
        return _body(self.client.patch(path, content=json.dumps(changes), headers=headers))

    def token_of(self, namespace, service_account):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        return _body(self.client.post(path, json={"spec": {}}))["status"]["token"]


def _collection(manifest):
    version, namespace = manifest["apiVersion"], manifest["metadata"].get("namespace")
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{manifest['kind'].lower()}s"


def _body(response):
    assert response.is_success, response.text
    return response.json()


@contextmanager
def kubernetes():
    etcd = require_program("etcd", "etcd from conda-forge")
    api_server = require_program("kube-apiserver", "kubernetes-server from conda-forge")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate = authority.issue_cert("127.0.0.1")
        certificate.cert_chain_pems[0].write_to_path(folder / "server.pem")
        certificate.private_key_pem.write_to_path(folder / "server.key")
        (folder / "tokens.csv").write_text(f"{ADMIN_TOKEN},admin,1,system:masters\n")

        store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        arguments = [
            etcd,
            "--data-dir=etcd",
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        ]
        stack.enter_context(serving(arguments, answers(f"{store}/health"), folder))

        port = free_port()
        url = f"https://127.0.0.1:{port}"
        client = httpx2.Client(
            base_url=url,
            verify=ssl.create_default_context(cafile=folder / "ca.pem"),
            headers={"Authorization": f"Bearer {ADMIN_TOKEN}"},
            trust_env=False,
            timeout=60,
        )
        stack.enter_context(client)
        arguments = [
            api_server,
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={port}",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=server.pem",
            "--tls-private-key-file=server.key",
            "--client-ca-file=ca.pem",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-key-file=server.pem",
            "--service-account-signing-key-file=server.key",
            "--service-account-issuer=test",
            "--disable-admission-plugins=ServiceAccount",
            "--kubelet-preferred-address-types=InternalIP",
        ]
        stack.enter_context(
            serving(arguments, lambda: client.get("/readyz").is_success, folder, timeout=180)
        )
        yield Cluster(url, authority, folder, client)
