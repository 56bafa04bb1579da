"""Kubeconfigs, plug-ins and replies that a real API server would not give."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.calling import call, fail, make_source, succeed
from tests.support.programs import eventually, free_port
from tests.support.web_server import Reply, WebServer

NODES = "/api/v1/nodes"
PLUGIN = """
import json, os, sys, time
runs = os.environ["RUNS"]
with open(runs, "a") as file:
    print(os.getpid(), file=file)
assert not json.loads(os.environ["KUBERNETES_EXEC_INFO"])["spec"]["interactive"]
if sys.argv[1] == "hang":
    time.sleep(600)
if sys.argv[1] == "fail":
    sys.exit("the sign-in has expired")
token = f"issued-token-{len(open(runs).readlines())}"
print(json.dumps({"status": {"token": token, "expirationTimestamp": sys.argv[1]}}))
"""


@pytest.fixture(autouse=True)
def no_ambient_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    with WebServer({NODES: Reply({"items": []})}) as server:
        yield server


def config(url, user=None, name="a"):
    return {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": url}}],
        "users": [{"name": name, "user": user or {"token": f"token-of-{name}"}}],
    }


@pytest.fixture
async def connect(tmp_path, server):
    sources = []

    def connect(user=None, url=server.url, **settings):
        (tmp_path / ".kube").mkdir(exist_ok=True)
        (tmp_path / ".kube/config").write_text(json.dumps(config(url, user)))
        sources.append(make_source("kubernetes", **settings))
        return sources[-1]

    yield connect
    for source in sources:
        await source.close()


@pytest.fixture
def plugin(tmp_path):
    def user(argument):
        return {
            "exec": {
                "apiVersion": "client.authentication.k8s.io/v1",
                "command": sys.executable,
                "args": ["-c", PLUGIN, argument],
                "env": [{"name": "RUNS", "value": str(tmp_path / "runs")}],
            }
        }

    return user


def tokens(server):
    return [each.headers["Authorization"].removeprefix("Bearer ") for each in server.requests]


async def test_files_merge_and_the_context_stays_put(connect, server, tmp_path, monkeypatch):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text(json.dumps(config(server.url, name="b")), encoding="utf-16")
    second.write_text(json.dumps(config(server.url, name="c")), encoding="utf-8-sig")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'absent'}:{first}:{second}")
    source = connect()
    await succeed(source, "nodes")
    await succeed(connect(context="c"), "nodes")
    first.write_text(json.dumps(config(server.url, name="b") | {"current-context": "c"}))
    await succeed(source, "nodes")
    assert tokens(server) == ["token-of-b", "token-of-c", "token-of-b"]


async def test_a_rotated_token_file_takes_effect(connect, server, tmp_path):
    source = connect({"tokenFile": "../token"})
    for token in ("first-token", "second-token"):
        (tmp_path / "token").write_text(f"{token}\n")
        await succeed(source, "nodes")
    assert tokens(server) == ["first-token", "second-token"]


@pytest.mark.parametrize(
    ("user", "settings", "words"),
    [
        (None, {"context": "prod"}, "no context 'prod'. It has: a"),
        ({"auth-provider": {"name": "gcp"}}, {}, "'auth-provider', which is not supported"),
        ({"client-certificate-data": "AAAA"}, {}, "unencrypted PEM key"),
        ({"client-certificate": "gone.pem"}, {}, "gone.pem: No such file"),
        ({"exec": {"command": "x"}}, {}, "user.exec.apiVersion"),
        ({"exec": {"apiVersion": "v1", "command": "./x", "installHint": "Get x"}}, {}, "Get x"),
    ],
)
async def test_a_faulty_kubeconfig_is_explained(connect, user, settings, words):
    assert words in (await fail(connect(user, **settings), "nodes")).message


async def test_a_missing_or_garbled_kubeconfig_is_explained(tmp_path):
    assert "no kubeconfig" in (await fail(make_source("kubernetes"), "nodes")).message
    (tmp_path / "bad").write_text("users: [\n plum-tree: : :")
    failure = await fail(make_source("kubernetes", kubeconfig=tmp_path / "bad"), "nodes")
    assert failure.message.endswith("is not a valid kubeconfig (line 2)")


async def test_parallel_calls_share_one_run_of_the_plugin(connect, server, plugin):
    source = connect(plugin("2999-01-01T00:00:00Z"))
    await asyncio.gather(*(succeed(source, "nodes") for _ in range(5)))
    assert tokens(server) == ["issued-token-1"] * 5


async def test_an_expired_credential_is_renewed(connect, server, plugin):
    source = connect(plugin("2001-01-01T00:00:00Z"))
    for _ in range(2):
        await succeed(source, "nodes")
    assert tokens(server) == ["issued-token-1", "issued-token-2"]


async def test_a_revoked_credential_is_renewed(connect, server, plugin):
    replies = iter([Reply("Unauthorized", 401), Reply({"items": []})])
    server.routes[NODES] = lambda request: next(replies)
    await succeed(connect(plugin("")), "nodes")
    assert tokens(server) == ["issued-token-1", "issued-token-2"]


async def test_a_failing_plugin_is_quoted(connect, plugin):
    failure = await fail(connect(plugin("fail")), "nodes")
    assert failure.category == "auth"
    assert failure.message.endswith("exited with 1: the sign-in has expired")


async def test_a_cancel_kills_the_plugin(connect, plugin, tmp_path):
    runs = tmp_path / "runs"
    checking = asyncio.create_task(connect(plugin("hang")).check())
    pid = int(await asyncio.to_thread(eventually, lambda: runs.exists() and runs.read_text()))
    os.kill(pid, 0)
    checking.cancel()
    await asyncio.wait([checking])
    assert not Path(f"/proc/{pid}").exists()


async def test_a_silent_server_holds_nothing(connect, server):
    source = connect()
    server.routes[NODES] = lambda request: server.closing.wait() and b""
    outcomes = await asyncio.gather(*(call(source, "nodes", timeout=2) for _ in range(40)))
    assert {outcome.category for outcome in outcomes} <= {"timeout", "unreachable"}
    server.routes[NODES] = Reply({"items": []})
    await succeed(source, "nodes")


@pytest.mark.parametrize(
    ("body", "category"), [("<html>Sign in</html>", "auth"), ({"ok": True}, "source_error")]
)
async def test_another_service_is_not_an_empty_cluster(connect, server, body, category):
    server.routes[NODES] = Reply(body)
    assert (await fail(connect(), "nodes")).category == category


async def test_a_cluster_that_is_down_is_unreachable(connect):
    failure = await fail(connect(url=f"https://127.0.0.1:{free_port()}"), "nodes")
    assert failure.category == "unreachable"


async def test_an_oversized_page_shrinks_and_a_lost_page_is_stated(connect, server):
    def pages(request):
        if "continue" in request.query:
            return Reply({"message": "the continue token is too old"}, 410)
        if request.query["limit"] == "250":
            return Reply(b" " * 2**20 for _ in range(33))
        return Reply({"items": [{"metadata": {"name": "a"}}], "metadata": {"continue": "next"}})

    server.routes[NODES] = pages
    found = await succeed(connect(), "nodes")
    assert [row["name"] for row in found.data["items"]] == ["a"]
    assert found.truncated
    assert "too old" in found.summary
