"""A real OpenSearch node on loopback."""

import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.support.programs import answers, free_port, require_program, serving


@contextmanager
def opensearch():
    """Yields a client whose base_url is the node's."""
    program = Path(require_program("opensearch", "opensearch"))
    installed = program.resolve().parents[1]
    # The Java that came with it, since the system's may be too old.
    java = shutil.which("java", path=program.parent) or require_program("java", "openjdk")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    settings = {
        "discovery.type": "single-node",
        "node.name": "test",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": free_port(),
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        _make_home(installed, home)
        environment = {
            "PATH": os.environ["PATH"],
            "OPENSEARCH_HOME": folder,
            "OPENSEARCH_TMPDIR": str(home / "tmp"),
            "OPENSEARCH_JAVA_HOME": str(Path(java).resolve().parents[1]),
            "OPENSEARCH_JAVA_OPTS": "-Xms384m -Xmx384m -XX:TieredStopAtLevel=1",
        }
        arguments = [installed / "bin/opensearch", *(f"-E{k}={v}" for k, v in settings.items())]
        ready = answers(f"{url}/_cluster/health?wait_for_status=yellow")
        with (
            serving(arguments, ready, home, unprivileged=True, timeout=240, env=environment),
            httpx2.Client(base_url=url, trust_env=False, timeout=90) as client,
        ):
            yield client


def add_index(client, name, documents, properties=None, **settings):
    body = {"mappings": {"properties": properties or {}}}
    body["settings"] = {"number_of_replicas": 0, **settings}
    client.put(f"/{name}", json=body).raise_for_status()
    if documents:
        reply = client.post(
            f"/{name}/_bulk?refresh=true",
            content="".join(f'{{"create": {{}}}}\n{json.dumps(each)}\n' for each in documents),
            headers={"Content-Type": "application/x-ndjson"},
        )
        assert not reply.json()["errors"], reply.text[:1000]


def _make_home(installed, home):
    """The node writes beside its program, which the tests' user may not."""
    for name in ("lib", "modules", "agent", "bin"):
        (home / name).symlink_to(installed / name)
    for name in ("plugins", "logs", "data", "tmp"):
        (home / name).mkdir()
    shutil.copytree(installed / "config", home / "config")
    if os.geteuid() == 0:
        for path in (home, *home.iterdir(), *(home / "config").iterdir()):
            if not path.is_symlink():
                shutil.chown(path, "nobody", "nogroup")
