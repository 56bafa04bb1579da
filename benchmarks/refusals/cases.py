"""Input past each stated limit, ready to send by the way that users send it."""

import json
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import yaml

from benchmarks.refusals.plans import ECHO, FULL, LAST_OF_UNLIKE, MIB, PAST_A_LIMIT, listing
from benchmarks.site import Site
from tests.support.raw_http import blanks, chunked, request, socket_message

GIB = 1024 * MIB
QUEUE = 20
SMALL = listing([ECHO])

Send = Callable[[], tuple[int, str]]


@dataclass(frozen=True)
class Case:
    name: str
    status: int
    says: str
    sends: list[Send]
    """Just past the limit, then far past it."""
    prepare: Callable[[], None] = lambda: None


class Client:
    """Each method encodes a request, and returns what sends it."""

    def __init__(self, site: Site) -> None:
        self.site, csrf = site, secrets.token_hex(16)
        self.headers = {
            "Authorization": site.api.headers["Authorization"],
            "Cookie": f"{site.cookie}; csrftoken={csrf}",
            "X-CSRFToken": csrf,
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        }

    def get(self, path: str, **query: str) -> Send:
        return partial(request, self.site.url, f"GET {path}?{urlencode(query)}", self.headers)

    def post(self, path: str, body: str, kind: str = "application/json") -> Send:
        data = body.encode()
        headers = self.headers | {"Content-Type": kind, "Content-Length": len(data)}
        return partial(request, self.site.url, f"POST {path}", headers, [data])

    def turn(self, **body: Any) -> Send:
        return self.post("/api/turns", json.dumps(body, separators=(",", ":")))

    def form(self, path: str, **fields: str) -> Send:
        return self.post(path, urlencode(fields), "application/x-www-form-urlencoded")

    def upload(self, size: int) -> Send:
        head = '--x\r\nContent-Disposition: form-data; name="file"; filename="a.yaml"\r\n\r\n'
        body = f"{head}{'#' * size}\r\n--x--\r\n"
        return self.post("/turns/new/file", body, "multipart/form-data; boundary=x")

    def mcp(self, **arguments: Any) -> Send:
        params = {"name": "run_plan", "arguments": arguments}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return self.post("/mcp", json.dumps(call))

    def alert(self, name: int) -> Send:
        delivery = {"alerts": [{"labels": {"alertname": name}}]}
        return self.post("/api/alerts/alertmanager", json.dumps(delivery))

    def body(self, path: str, size: int) -> Send:
        headers = self.headers | {"Content-Length": size}
        return lambda: request(self.site.url, f"POST {path}", headers, blanks(size))

    def chunks(self, size: int) -> Send:
        headers = self.headers | {"Transfer-Encoding": "chunked"}
        return lambda: request(self.site.url, "POST /api/turns", headers, chunked(blanks(size)))

    def command(self, *args: Any, **variables: str) -> Send:
        def send() -> tuple[int, str]:
            done = self.site.command(*args, env=self.site.env | variables)
            return done.returncode, done.stderr

        return send


def plans(client: Client) -> Iterator[Case]:
    for limit, says, texts in PAST_A_LIMIT:
        yield Case(f"Plan: {limit}", 422, says, [client.turn(plan=text) for text in texts])
    for name, text in FULL:
        yield Case(f"Full plan, YAML: {name}", 422, "0 to 10", [client.turn(plan=text)])
    for name, text in FULL:
        plan = yaml.load(text, yaml.CSafeLoader)
        yield Case(f"Full plan, JSON: {name}", 422, "0 to 10", [client.turn(plan=plan)])
    sends = [client.turn(plan=LAST_OF_UNLIKE)]
    yield Case("Full plan: the last of 30,000 unlike is wrong", 422, "copy its input", sends)
    lists = [[1] * n for n in (MIB // 2, 4_000_000)]
    yield Case("Plan as an object, 1 MiB", 422, "1 MiB", [client.turn(plan=v) for v in lists])
    sends = [client.turn(plan=SMALL, params={"a": value}) for value in lists]
    yield Case("Parameters, 1 MiB", 422, "1 MiB", sends)
    bodies = ['{"plan":' + "[" * n + "]" * n + "}" for n in (66, 4_000_000)]
    sends = [client.post("/api/turns", body) for body in bodies]
    yield Case("Plan as an object, 64 deep", 422, "64 deep", sends)


def requests(client: Client) -> Iterator[Case]:
    sizes = (8 * MIB + 1, GIB)
    for name, path, status in (
        ("API", "/api/turns", 422),
        ("webhook", "/api/alerts/alertmanager", 422),
        ("MCP", "/mcp", 413),
        ("form", "/turns/new", 400),
        ("upload", "/turns/new/file", 400),
    ):
        yield Case(f"Body, 8 MiB: {name}", status, "8 MiB", [client.body(path, n) for n in sizes])
    yield Case("Body, 8 MiB: in chunks", 422, "8 MiB", [client.chunks(n) for n in sizes])
    sends = [client.get("/turns", q="a" * n) for n in (16_385, MIB)]
    yield Case("Address and headers, 16 KiB", 431, "16,384 bytes", sends)
    path = f"/ws/turns/{client.site.submit(SMALL)}"
    message = partial(socket_message, client.site.url, path, client.site.cookie)
    sends = [partial(message, size) for size in (MIB + 1, GIB)]
    yield Case("Socket message, 1 MiB", 1009, "limit of 1048576", sends)


def fields(client: Client) -> Iterator[Case]:
    sizes, lengths = (MIB + 1, 7 * MIB), (10_001, 7 * MIB)
    sends = [client.form("/turns/new", plan="a" * n) for n in sizes]
    yield Case("Plan in the form, 1 MiB", 422, "over the limit of 1 MiB", sends)
    sends = [client.form("/turns/new", plan=FULL[2][1])]
    yield Case(f"Full plan in the form: {FULL[2][0]}", 422, "0 to 10", sends)
    yield Case("Opened file, 1 MiB", 200, "limit of 1 MiB", [client.upload(n) for n in sizes])
    sends = [client.mcp(plan="#" * n) for n in sizes]
    yield Case("Plan over MCP, 1 MiB", 200, "limit of 1 MiB", sends)
    sends = [client.turn(question="a" * n) for n in lengths]
    yield Case("Question, 10,000: API", 422, "10000 characters", sends)
    sends = [client.form("/ask", question="a" * n) for n in lengths]
    yield Case("Question, 10,000: form", 422, "10,000 characters", sends)
    sends = [client.get("/api/turns", q="a" * n) for n in (1001, 15_000)]
    yield Case("Search, 1,000 characters", 422, "1000 characters", sends)
    sends = [client.get("/api/turns", q=" ".join(map(str, range(n)))) for n in (33, 270)]
    yield Case("Search, 32 words", 422, "32 words", sends)
    name = client.site.turn(client.site.submit(SMALL))["investigation"]
    thread = f"/investigations/{name}"
    sends = [client.form(thread, text="a" * n) for n in lengths]
    yield Case("Note, 10,000 characters", 422, "may have 10,000 characters", sends)
    fill = partial(
        client.site.sql,
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 500) "
        "INSERT INTO planner_note (investigation, workspace_id, author, text, idempotency_key, "
        f"created_at) SELECT '{name}', 'default', 'a', 'a', i, datetime() FROM n",
    )
    yield Case("Notes, 500", 422, "at most 500 notes", [client.form(thread, text="a")], fill)


def files(client: Client) -> Iterator[Case]:
    """These times include starting the command."""
    folder = client.site.home.parent
    large = [_sparse(folder / f"{size}.yaml", size) for size in (MIB + 1, GIB)]
    sends = [client.command("validate", path) for path in large]
    yield Case("Command: plan file, 1 MiB", 2, "1 MiB", sends)
    sends = [client.command("sources", EVIDENCE_CONFIG=str(path)) for path in large]
    yield Case("Command: configuration, 1 MiB", 2, "1 MiB", sends)
    for name, most, text in (
        ("max_depth", 10, "limits: {max_depth: %d}"),
        ("max_rounds", 100, "model: {provider: openai, name: a, max_rounds: %d}"),
    ):
        paths = [folder / f"{name}-{n}.yaml" for n in (most + 1, 10**30)]
        for path, number in zip(paths, (most + 1, 10**30), strict=True):
            path.write_text(text % number)
        sends = [client.command("sources", EVIDENCE_CONFIG=str(path)) for path in paths]
        yield Case(f"Command: {name}, {most}", 2, f"equal to {most}", sends)


def queue(client: Client) -> Iterator[Case]:
    """No worker runs, so every turn that is accepted stays in the queue."""

    def fill(send: Callable[[int], Send]) -> None:
        for number in range(QUEUE):
            send(number)()

    sends = [client.alert(-1)]
    yield Case("Alerts' half of the queue", 429, "their half", sends, partial(fill, client.alert))
    small = client.turn(plan=SMALL)
    yield Case("Queue", 429, "queue is full", [small], partial(fill, lambda _: small))


def _sparse(path: Path, size: int) -> Path:
    with path.open("wb") as file:
        file.truncate(size)
    return path


GROUPS = {group.__name__: group for group in (plans, requests, fields, files, queue)}
