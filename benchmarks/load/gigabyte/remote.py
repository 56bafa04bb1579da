"""Sources over the network, each served from loopback by this process or one that it starts."""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from benchmarks.load.gigabyte.case import (
    MEGABYTE,
    MEGABYTES,
    Case,
    Stage,
    Unavailable,
    log,
    one_line,
)
from tests.support.servers.postgres import postgres_server
from tests.support.web_server import Reply, Request, WebServer

_JSON = {"Content-Type": "application/json"}


def _gzipped(chunks: Iterator[bytes]) -> Reply:
    packer = zlib.compressobj(wbits=31)

    def packed() -> Iterator[bytes]:
        yield from map(packer.compress, chunks)
        yield packer.flush()

    return Reply(packed(), headers={"Content-Encoding": "gzip"})


def _in_json(document: Any) -> Iterator[bytes]:
    """The document, with a gigabyte in the place of the text BIG."""
    before, after = json.dumps(document).encode().split(b"BIG")
    return chain([before], one_line(), [after])


def http(compressed: bool, folder: Path, stack: ExitStack) -> Case:
    web = stack.enter_context(
        WebServer({"/": _gzipped(one_line()) if compressed else Reply(log())})
    )
    return Case({"kind": "http", "allow": [web.address]}, "get", {"url": web.url}, "truncated")


def prometheus(compressed: bool, folder: Path, stack: ExitStack) -> Case:
    body = _in_json({"status": "success", "warnings": ["BIG"]})
    reply = _gzipped(body) if compressed else Reply(body, headers=_JSON)
    web = stack.enter_context(WebServer({"/api/v1/query_range": reply}))
    return Case({"kind": "prometheus", "url": web.url}, "range", {"query": "up"}, "too_large")


def job_log(folder: Path, stack: ExitStack) -> Case:
    job = "/repos/acme/shop/actions/jobs/1"
    about = {"id": 1, "name": "test", "status": "completed", "conclusion": "failure", "steps": []}
    web = stack.enter_context(WebServer({job: Reply(about), f"{job}/logs": Reply(log())}))
    source = {"kind": "github", "url": web.url, "repo": "acme/shop"}
    return Case(source, "job_log", {"job_id": 1}, "truncated")


def mcp_over_http(as_events: bool, folder: Path, stack: ExitStack) -> Case:
    tool = {
        "name": "flood",
        "inputSchema": {"type": "object"},
        "annotations": {"readOnlyHint": True},
    }
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "flood", "version": "1"}}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", **about},
        "tools/list": {"tools": [tool]},
        "tools/call": {"content": [{"type": "text", "text": "BIG"}]},
    }

    def answer(request: Request) -> Reply:
        asked = json.loads(request.body or "{}")
        if asked.get("method") not in results:
            return Reply(status=202 if asked and "id" not in asked else 405)
        message = {"jsonrpc": "2.0", "id": asked["id"], "result": results[asked["method"]]}
        if asked["method"] != "tools/call":
            return Reply(message)
        if as_events:
            event = chain([b"data: "], _in_json(message), [b"\n\n"])
            return Reply(event, headers={"Content-Type": "text/event-stream"})
        return Reply(_in_json(message), headers=_JSON)

    web = stack.enter_context(WebServer({"/mcp": answer}))
    return Case({"kind": "mcp", "url": f"{web.url}/mcp"}, "flood", {}, "too_large")


def postgres(rows: int, outcome: str, folder: Path, stack: ExitStack) -> Case:
    if not shutil.which("initdb"):
        raise Unavailable("initdb is not on PATH")
    url = folder / "url"
    url.write_text(stack.enter_context(postgres_server()).add_role("reader"))
    sql = f"SELECT repeat('x', {MEGABYTE * MEGABYTES // rows}) FROM generate_series(1, {rows})"
    return Case(
        {"kind": "sql", "url_file": url, "max_rows": 10_000}, "query", {"sql": sql}, outcome
    )


STAGES: dict[str, Stage] = {
    "http": partial(http, False),
    "http-gzip": partial(http, True),
    "api": partial(prometheus, False),
    "api-gzip": partial(prometheus, True),
    "api-streamed-log": job_log,
    "mcp-http": partial(mcp_over_http, False),
    "mcp-http-events": partial(mcp_over_http, True),
    "postgres-rows": partial(postgres, 10_000, "truncated"),
    "postgres-value": partial(postgres, 1, "too_large"),
}
