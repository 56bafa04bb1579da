import pytest

from tests.support.calling import fail, make_source, succeed
from tests.support.servers.jaeger import jaeger, span
from tests.support.web_server import Reply, WebServer


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with jaeger(tmp_path_factory.mktemp("jaeger")) as server:
        yield server


@pytest.fixture(scope="module")
def failing(server):
    """The root of a slow trace that failed, stored among healthy ones."""
    root = span("checkout", "pay", 2000, tags={"error": "true", "http.status_code": "500"})
    charge = span("payments", "charge", 1500, parent=root, after=100, tags={"error": "true"})
    tags = {"error": "pool exhausted", "db.url": "postgres://app:s3cr3tvalue@db/shop"}
    healthy = span("checkout", "pay", 40, tags={"note": 'say "hi" & go'})
    server.send(
        span("checkout", "render", 5, parent=root, after=1700),
        span("postgres", "connect", 3, parent=charge, after=20, tags=tags),
        charge,
        root,
        healthy,
        span("payments", "charge", 10, parent=healthy),
        span("checkout", "browse", 700),
        span("checkout", "pay", 9000, minutes_ago=120),
    )
    return root


@pytest.fixture
async def tracing(server, failing):
    source = make_source("jaeger", url=server.url)
    yield source
    await source.close()


@pytest.fixture
async def stand_in():
    with WebServer() as server:
        source = make_source("jaeger", url=server.url)
        yield server, source
        await source.close()


def column(outcome, name):
    return [row[name] for row in outcome.data["items"]]


@pytest.mark.parametrize(
    ("args", "durations"),
    [
        ({}, [2000, 700, 40]),
        ({"limit": 3}, [2000, 700, 40]),
        ({"operation": "pay"}, [2000, 40]),
        ({"min_duration": "500ms"}, [2000, 700]),
        ({"min_duration": 1.5}, [2000]),
        ({"min_duration": "1m"}, []),
        ({"failed": True}, [2000]),
        ({"tags": {"http.status_code": 500, "error": True}}, [2000]),
        ({"tags": {"note": 'say "hi" & go'}}, [40]),
    ],
)
async def test_traces_in_the_window_slowest_first(tracing, args, durations):
    outcome = await succeed(tracing, "traces", {"service": "checkout", **args})
    assert column(outcome, "duration_ms") == durations and not outcome.truncated


async def test_a_row_names_the_root_and_the_deepest_failure(tracing, failing):
    outcome = await succeed(tracing, "traces", {"service": "payments", "failed": True})
    (row,) = outcome.data["items"]
    assert (row["trace_id"], row["service"]) == (failing["traceId"], "checkout")
    assert [error["service"] for error in row["errors"]] == ["postgres", "payments", "checkout"]
    assert "postgres connect failed (pool exhausted)" in outcome.summary
    assert {f"items[].{name}" for name in row} | {"items[]"} == set(
        tracing.tools()["traces"].output
    )


async def test_the_slowest_are_found_behind_many_newer_ones(tracing, server):
    server.send(*(span("busy", "get", 900 + n, minutes_ago=50) for n in range(3)))
    server.send(*(span("busy", "get", 1 + n * 37 % 300) for n in range(300)))
    outcome = await succeed(tracing, "traces", {"service": "busy", "limit": 3})
    assert column(outcome, "duration_ms") == [902, 901, 900]
    assert outcome.truncated and "may be slower" not in outcome.summary


@pytest.mark.parametrize(
    ("args", "meant"),
    [
        ({"service": "chekout"}, "checkout"),
        ({"service": "checkout", "operation": "brows"}, "browse"),
    ],
)
async def test_a_misspelt_name_is_not_good_news(tracing, args, meant):
    outcome = await fail(tracing, "traces", args)
    assert outcome.category == "not_found" and f"'{meant}'" in outcome.message


async def test_a_trace_reads_as_a_waterfall(tracing, server, failing):
    outcome = await succeed(tracing, "trace", {"trace_id": failing["traceId"]})
    assert column(outcome, "operation") == ["pay", "charge", "connect", "render"]
    assert column(outcome, "depth") == [0, 1, 2, 1]
    assert column(outcome, "offset_ms") == [0, 100, 120, 1700]
    assert column(outcome, "error") == [True, True, True, False]
    assert column(outcome, "parent_id")[:2] == [None, failing["id"]]
    assert "db.url" in column(outcome, "tags")[2] and "s3cr3tvalue" not in repr(outcome.data)
    assert outcome.link == f"{server.url}/trace/{failing['traceId']}"
    fields = {f"items[].{name}" for name in outcome.data["items"][0]}
    assert fields | {"items[]"} == set(tracing.tools()["trace"].output)


async def test_a_cut_trace_keeps_its_failures(tracing, failing):
    outcome = await succeed(tracing, "trace", {"trace_id": failing["traceId"], "limit": 3})
    assert column(outcome, "operation") == ["pay", "charge", "connect"] and outcome.truncated


async def test_a_deep_trace_that_lost_its_root(tracing, server):
    spans = [span("deep", "call", 5)]
    for _ in range(1100):
        spans.append(span("deep", "call", 5, parent=spans[-1]))
    server.send(*spans[1:])
    outcome = await succeed(tracing, "trace", {"trace_id": spans[0]["traceId"], "limit": 1100})
    assert column(outcome, "depth") == list(range(1100)) and not outcome.truncated


@pytest.mark.parametrize(
    ("trace_id", "category"), [("abc123", "not_found"), ("../services", "invalid_arguments")]
)
async def test_an_unknown_trace(tracing, trace_id, category):
    assert (await fail(tracing, "trace", {"trace_id": trace_id})).category == category


async def test_services_and_their_dependencies(tracing):
    assert {"checkout", "postgres"} <= set(column(await succeed(tracing, "services"), "name"))
    assert "checkout" in await tracing.check()
    assert (await succeed(tracing, "dependencies")).data["items"] == [
        {"caller": "checkout", "callee": "payments", "calls": 2},
        {"caller": "payments", "callee": "postgres", "calls": 1},
    ]


def stored(trace_id, span_id="1", parent=None, **fields):
    references = [{"refType": "CHILD_OF", "traceID": trace_id, "spanID": parent}] if parent else []
    one = {"traceID": trace_id, "spanID": span_id, "references": references, "processID": "p"}
    one |= {"operationName": "get", "startTime": 1_700_000_000_000_000, "duration": 10, **fields}
    return {"traceID": trace_id, "spans": [one], "processes": {"p": {"serviceName": "shop"}}}


async def test_an_opentelemetry_failure_in_a_circle_of_parents(stand_in):
    server, source = stand_in
    logs = [{"fields": [{"key": "exception.message", "value": "no stock"}]}]
    trace = stored("a", "1", "2", tags=[{"key": "otel.status_code", "value": "ERROR"}], logs=logs)
    trace["spans"] += stored("a", "2", "1")["spans"]
    server.routes["/api/traces/a"] = Reply({"data": [trace]})
    outcome = await succeed(source, "trace", {"trace_id": "a"})
    assert column(outcome, "message") == ["no stock", None]


async def test_a_store_that_cannot_narrow_the_search_gives_what_it_has(stand_in):
    server, source = stand_in
    full = Reply(
        {"data": [stored(f"{n:x}") for n in range(20)], "errors": [{"msg": "one is lost"}]}
    )
    refusal = Reply({"errors": [{"msg": "cannot query for duration and tags"}]}, 500)
    server.routes["/api/traces"] = lambda asked: refusal if "minDuration" in asked.query else full
    outcome = await succeed(source, "traces", {"service": "shop", "failed": True, "limit": 2})
    assert "may be slower" in outcome.summary and "one is lost" in outcome.summary


async def test_another_kind_of_server_is_named(stand_in):
    server, source = stand_in
    server.routes["/api/services"] = Reply({"status": "ok"})
    assert (await fail(source, "services")).category == "source_error"
    server.routes["/api/services"] = Reply("<!DOCTYPE html><title>Sign in</title>")
    assert (await fail(source, "services")).category == "auth"


async def test_a_silent_server_holds_nothing(stand_in):
    server, source = stand_in
    server.routes["/api/traces"] = lambda _: server.closing.wait() and b""
    server.routes["/api/services"] = Reply({"data": None})
    for _ in range(5):
        assert (await fail(source, "traces", {"service": "a"}, timeout=0.2)).category == "timeout"
    assert (await succeed(source, "services")).data == {"items": []}
