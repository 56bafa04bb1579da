import asyncio
import itertools
import json

import pytest
import trustme

from planner.sources.mcp import server
from planner.tools import ToolError
from tests.support.calling import call, fail, make_source, succeed
from tests.support.programs import free_port
from tests.support.servers.mcp_http import mcp_over_http
from tests.support.web_server import Reply, WebServer, redirect


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(server, "PATIENCE", 50)
    monkeypatch.setattr(server, "SECONDS_BETWEEN_TRIES", 0)


@pytest.mark.timeout(240)
async def test_a_server_built_with_the_sdk_through_its_death_and_return(tmp_path):
    port = free_port()
    with mcp_over_http(tmp_path, port) as url:
        source = make_source("mcp", url=url)
        assert await source.check() == "sample 2 has 4 tools, 4 read-only."
        assert list(source.tools()["add"].output) == ["result"]
        met = await asyncio.gather(*(succeed(source, "meet") for _ in range(8)))
        assert {outcome.data["result"] for outcome in met} == set(range(8))
        assert (await fail(source, "flood", timeout=60)).category == "too_large"
        assert (await succeed(source, "add", {"a": "2"})).data == {"result": 3}
        assert (await fail(source, "die")).category == "unreachable"
    assert (await fail(source, "add", {"a": 1})).category == "unreachable"
    with mcp_over_http(tmp_path, port):
        assert (await succeed(source, "add", {"a": 1})).data == {"result": 2}
        await source.close()


class OlderServer:
    """Speaks the protocol with sessions. `calling` answers tools/call in its place."""

    def __init__(self, calling=None):
        self.session = "first"
        self.calling = calling

    def __call__(self, request):
        if request.method != "POST":
            return Reply(status=405)
        message = json.loads(request.body)
        headers = {"Mcp-Session-Id": self.session}
        if message["method"] == "initialize":
            about = {"capabilities": {}, "serverInfo": {"name": "older", "version": "1"}}
            result = {"protocolVersion": "2025-06-18", **about}
        elif (session := request.headers.get("Mcp-Session-Id")) != self.session:
            return Reply("no such session", 404 if session else 400)
        elif "id" not in message:
            return Reply(status=202)
        elif message["method"] == "tools/list":
            result = {"tools": [{"name": "look", "annotations": {"readOnlyHint": True}}]}
        elif self.calling:
            return self.calling(request)
        else:
            result = {"content": [{"type": "text", "text": self.session}]}
        return Reply({"jsonrpc": "2.0", "id": message["id"], "result": result}, headers=headers)


async def test_a_private_authority_a_rotated_token_and_a_forgotten_session(tmp_path):
    authority, older, token = trustme.CA(), OlderServer(), tmp_path / "token"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    token.write_text("the-first-token\n")
    with WebServer({"/mcp": older}, certificate=authority.issue_cert("127.0.0.1")) as web:
        url = f"{web.url}/mcp"
        with pytest.raises(ToolError, match=r"certificate of .* is not valid"):
            make_source("mcp", url=url).tools()
        source = make_source("mcp", url=url, ca_file=tmp_path / "ca.pem", token_file=token)
        assert (await succeed(source, "look")).data == {"text": "first"}
        assert {r.headers["Authorization"] for r in web.requests} == {"Bearer the-first-token"}
        token.write_text("the-second-token\n")
        older.session = "second"
        assert (await succeed(source, "look")).data == {"text": "second"}
        assert web.requests[-1].headers["Authorization"] == "Bearer the-second-token"
        await source.close()


def endless(media_type, start):
    chunks = itertools.chain([start], itertools.repeat(b"x" * 2**20))
    return Reply(chunks, headers={"Content-Type": media_type})


@pytest.mark.parametrize(
    ("reply", "category", "said"),
    [
        (lambda: Reply({"message": "expired"}, 401), "auth", "401 Unauthorized: expired"),
        (lambda: Reply("slow down", 429), "rate_limited", "429"),
        (lambda: Reply("oops", 500), "source_error", "500 Internal Server Error: oops"),
        (lambda: Reply("<html>", headers={"Content-Type": "text/html"}), "auth", "sign-in"),
        (lambda: b"", "unreachable", "closed the connection"),
        (lambda: endless("application/json", b'"'), "too_large", "over 32 MiB"),
        (lambda: endless("text/event-stream", b"data: "), "too_large", "over 32 MiB"),
        (lambda: Reply({}, headers={"Content-Encoding": "gzip"}), "source_error", "compressed"),
    ],
)
async def test_a_bad_reply_fails_its_call_alone(reply, category, said):
    older = OlderServer(lambda _: reply())
    with WebServer({"/mcp": older}) as web:
        source = make_source("mcp", url=f"{web.url}/mcp")
        outcome = await fail(source, "look", timeout=60)
        assert (outcome.category, said in outcome.message) == (category, True), outcome
        older.calling = None
        await succeed(source, "look")
        await source.close()


@pytest.mark.parametrize(
    ("reply", "category", "said"),
    [
        (Reply("who are you", 401), "auth", "401"),
        (Reply("nothing here", 404), "not_found", "404"),
        (Reply("<html>", headers={"Content-Type": "text/html"}), "auth", "sign-in"),
        (Reply({"status": "ok"}), "source_error", "Failed to parse"),
    ],
)
async def test_an_address_that_is_no_open_server_says_why(reply, category, said):
    with WebServer({"/mcp": reply}) as web:
        outcome = await fail(make_source("mcp", url=f"{web.url}/mcp"), "look")
    assert (outcome.category, said in outcome.message) == (category, True), outcome


async def test_credentials_never_follow_a_redirect_to_another_origin(monkeypatch):
    monkeypatch.setenv("TOKEN", "only-for-the-server")
    with WebServer() as other, WebServer({"/mcp": redirect(f"{other.url}/mcp", 307)}) as web:
        outcome = await fail(make_source("mcp", url=f"{web.url}/mcp", token_env="TOKEN"), "look")
        assert ("not followed" in outcome.message, other.requests) == (True, [])


async def test_calls_that_are_never_answered_do_not_stop_later_ones():
    with WebServer() as web:
        older = web.routes["/mcp"] = OlderServer(lambda _: web.closing.wait() and b"")
        source = make_source("mcp", url=f"{web.url}/mcp")
        await source.check()
        outcomes = await asyncio.gather(*(call(source, "look", timeout=1) for _ in range(70)))
        assert {outcome.category for outcome in outcomes} == {"timeout"}
        older.calling = None
        await succeed(source, "look", timeout=60)
        await source.close()
