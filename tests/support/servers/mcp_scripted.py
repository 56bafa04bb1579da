"""An MCP server over stdio that misbehaves on request. It uses no SDK, so it can break any rule.

Run it with a mode: normal, silent, modern, endless or crash.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

MODE = sys.argv[1]
READS = {"readOnlyHint": True}
ANYTHING = {"type": "object"}
TYPED = {
    "type": "object",
    "properties": {
        "name": {"type": ["string", "null"]},
        "count": {"type": "integer", "minimum": 1},
        "ratio": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "deep": {"type": "boolean"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "range": {"$ref": "#/$defs/Range"},
        "word": {"type": "string", "pattern": r"^\p{L}+$", "x-syntax": "made-up"},
        "free": {"anyOf": [True, {"type": "null"}]},
        "ctx": True,
    },
    "required": ["count"],
    "$defs": {"Range": {"properties": {"low": {"type": "integer"}}, "required": ["low"]}},
}
BROKEN = {"type": "object", "properties": {"a": {"type": "int"}, "b": {"type": "integer"}}}

tools = [
    *(
        {"name": name, "inputSchema": ANYTHING, "annotations": READS}
        for name in ("reply", "about", "meet", "hang", "die", "freeze", "flood", "fail", "turn")
    ),
    {"name": "echo.typed-v2", "inputSchema": TYPED, "annotations": READS},
    {"name": "echo_broken", "inputSchema": BROKEN, "annotations": READS},
    {"name": "echo_schemaless", "description": 7, "annotations": READS},
    {
        "name": "echo_remote",
        "inputSchema": {"type": "object", "properties": {"a": {"$ref": os.getenv("REF", "#")}}},
        "annotations": READS,
    },
    {"description": "It has no name"},
    {"name": "echo_unmarked", "inputSchema": ANYTHING},
    {"name": "echo_says_yes", "inputSchema": ANYTHING, "annotations": {"readOnlyHint": "yes"}},
    {"name": "drop", "inputSchema": ANYTHING, "annotations": {"readOnlyHint": False}},
]
meeting, cancelled = [], []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(request, value):
    send(id=request, result={"content": [], "structuredContent": value})


def flood(request, megabytes, id_at):
    sys.stdout.write(f'{{"jsonrpc":"2.0","id":{request},' if id_at == "start" else "{")
    sys.stdout.write('"result":{"content":[{"type":"text","text":"')
    for _ in range(megabytes):
        sys.stdout.write("x" * 2**20)
    print('"}]}' + (f',"jsonrpc":"2.0","id":{request}}}' if id_at == "end" else "}"), flush=True)


def call(request, name, arguments):
    if name.startswith("echo"):
        answer(request, {"got": arguments})
    elif name == "reply":
        send(id=request, result=json.loads(arguments["json"]))
    elif name == "about":
        answer(request, {"pid": os.getpid(), "names": list(os.environ), "cancelled": cancelled})
    elif name == "meet":
        meeting.append(request)
        if len(meeting) == arguments["of"]:
            for waiting in reversed(meeting):
                answer(waiting, {"pid": os.getpid()})
            meeting.clear()
    elif name == "die":
        print(f"panic with {os.getenv('API_KEY')}", file=sys.stderr, flush=True)
        os._exit(3)
    elif name == "freeze":
        threading.Event().wait()
    elif name == "flood":
        flood(request, **arguments)
    elif name == "fail":
        send(id=request, error={"code": arguments["code"], "message": "not today"})
    elif name == "turn":
        tools[0]["annotations"] = {"readOnlyHint": False}
        send(method="notifications/tools/list_changed")
        answer(request, {})


def page(request, cursor):
    start = int(cursor or 0)
    more = {"nextCursor": str(start + 5)} if start + 5 < len(tools) or MODE == "endless" else {}
    send(id=request, result={"tools": tools[start : start + 5], **more, **MODERN})


MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if MODE == "modern" else {}

print("Starting up", flush=True)
if record := os.getenv("PIDS"):
    # As stubborn as a server gets: it has a child, and outlives both its input and SIGTERM.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with Path(record).open("a") as file:
        print(os.getpid(), subprocess.Popen(["sleep", "300"]).pid, file=file)
if MODE == "crash":
    sys.exit("no such database")
for line in [] if MODE == "silent" else sys.stdin:
    message = json.loads(line)
    request, method, params = message.get("id"), message["method"], message.get("params", {})
    if method == "initialize" and not MODERN:
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "scripted", "version": "1"}}
        send(id=request, result={"protocolVersion": "2025-06-18", **about})
    elif method == "server/discover" and MODERN:
        version = params["_meta"]["io.modelcontextprotocol/protocolVersion"]
        send(id=request, result={"supportedVersions": [version], "capabilities": {}, **MODERN})
    elif method == "tools/list":
        page(request, params.get("cursor"))
    elif method == "tools/call":
        call(request, params["name"], params.get("arguments", {}))
    elif method == "notifications/cancelled":
        cancelled.append(params["requestId"])
    elif request is not None:
        if not MODERN:
            sys.exit("expected initialize")
        send(id=request, error={"code": -32601, "message": "Method not found"})
if record or MODE == "silent":
    threading.Event().wait(300)
