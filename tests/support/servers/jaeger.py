"""A real Jaeger with its store in memory, on loopback."""

import secrets
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2

from tests.support.programs import answers, eventually, free_port, require_program, serving

_LISTENERS = (
    "query.http-server.host-port",
    "collector.zipkin.host-port",
    "admin.http.host-port",
    "collector.grpc-server.host-port",
    "collector.http-server.host-port",
    "http-server.host-port",
    "query.grpc-server.host-port",
    "processor.jaeger-binary.server-host-port",
    "processor.jaeger-compact.server-host-port",
    "processor.zipkin-compact.server-host-port",
)


def span(service, name, milliseconds, *, parent=None, after=0, minutes_ago=10, tags=None):
    """In Zipkin's JSON: the packaged Jaeger, 1.31, has no OTLP receiver. `after` is in ms."""
    start = parent["timestamp"] if parent else int((time.time() - minutes_ago * 60) * 1e6)
    return {
        "traceId": parent["traceId"] if parent else f"a{secrets.token_hex(16)[1:]}",
        "id": f"a{secrets.token_hex(8)[1:]}",
        **({"parentId": parent["id"]} if parent else {}),
        "name": name,
        "localEndpoint": {"serviceName": service},
        "timestamp": start + after * 1000,
        "duration": milliseconds * 1000,
        "tags": tags or {},
    }


@dataclass
class Jaeger:
    url: str
    collector: str

    def send(self, *spans):
        """Returns once they can be queried."""
        with httpx2.Client(trust_env=False, timeout=30) as client:
            client.post(f"{self.collector}/api/v2/spans", json=spans).raise_for_status()

            def are_stored():
                query = [("traceID", each) for each in {span["traceId"] for span in spans}]
                traces = client.get(f"{self.url}/api/traces", params=query).json()["data"] or []
                return sum(len(trace["spans"]) for trace in traces) >= len(spans)

            eventually(are_stored, pause=0.1)


@contextmanager
def jaeger(folder):
    program = require_program("jaeger-all-in-one", "jaeger-all-in-one")
    ports = set()
    while len(ports) < len(_LISTENERS):
        ports.add(free_port())
    addresses = [f"127.0.0.1:{port}" for port in ports]
    flags = [f"--{flag}={address}" for flag, address in zip(_LISTENERS, addresses, strict=True)]
    server = Jaeger(f"http://{addresses[0]}", f"http://{addresses[1]}")
    # Otherwise it traces itself, to a fixed port that may be another program's.
    environment = {"JAEGER_DISABLED": "true"}
    with serving([program, *flags], answers(f"http://{addresses[2]}/"), folder, env=environment):
        yield server
