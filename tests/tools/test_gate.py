import asyncio
import sys
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AfterValidator

from planner.tools import Result, Source, SourceSettings, ToolError, tool
from planner.tools.breaker import FAILURES_TO_OPEN, SECONDS_TO_PROBE, Breaker
from planner.tools.declaration import reads
from planner.tools.gate import Gate
from planner.tools.hooks import Hook
from planner.tools.registry import Registered, Registry
from tests.support.calling import call, fail, gate_for, succeed

TOKEN = "ghp_" + "Zq7" * 12


class Scripted(Source):
    def __init__(self, behaviour=lambda: {"a": 1}, **settings):
        super().__init__("src", SourceSettings(kind="test", **settings))
        self.behaviour, self.calls = behaviour, []

    @reads("other")
    def plain(self, ctx, count: int = 0, odd: Annotated[int, AfterValidator(len)] = 0):
        self.calls.append(count)
        return self.behaviour()

    @reads("other")
    async def coroutine(self, ctx):
        return self.behaviour()

    @reads("logs")
    def logs(self, ctx):
        return self.behaviour()

    @tool(side_effect_level="mutating")
    def restart(self, ctx):
        self.calls.append("restart")


def raising(error):
    def behave(*_):
        raise error

    return behave


@pytest.mark.parametrize(
    ("operation", "args", "settings", "category"),
    [
        ("restart", {}, {}, "denied"),
        ("gone", {}, {}, "not_found"),
        ("plain", {}, {"approval": "required"}, "denied"),
        ("plain", {"count": "many"}, {}, "invalid_arguments"),
        ("plain", {"cont": 1}, {}, "invalid_arguments"),
        ("plain", {"odd": 1}, {}, "invalid_arguments"),
    ],
)
async def test_a_refused_call_never_reaches_the_tool(operation, args, settings, category):
    source = Scripted(**settings)
    assert (await fail(source, operation, args)).category == category
    assert source.calls == []


async def test_a_source_outside_the_workspace_is_denied():
    assert (await fail(Scripted(), "plain", gate=Gate(Registry({})))).category == "denied"


@pytest.mark.parametrize("stage", ["before", "after"])
@pytest.mark.parametrize(
    "hook",
    [
        lambda *_: False,
        *map(raising, [ToolError("denied", TOKEN), KeyError(TOKEN), SystemExit(1)]),
        raising(asyncio.CancelledError()),
    ],
)
async def test_a_hook_that_refuses_or_raises_denies(stage, hook):
    source = Scripted()
    outcome = await fail(source, "plain", gate=gate_for(source, [Hook("h", **{stage: hook})]))
    assert outcome.category == "denied" and TOKEN not in outcome.message
    assert outcome.handling["hooks"] == [{"hook": "h", "stage": stage, "decision": "denied"}]
    assert len(source.calls) == (stage == "after")


async def test_a_hook_replaces_the_result_but_not_the_arguments():
    source = Scripted(lambda: Result({"card": "4111"}, "card 4111"))
    hook = Hook("h", lambda call: call.args.update(count=9), lambda call, result: {"card": "x"})
    outcome = await succeed(source, "plain", {"count": "3"}, gate=gate_for(source, [hook]))
    assert (outcome.data, outcome.summary, source.calls) == ({"card": "x"}, "1 field", [3])


@pytest.mark.parametrize("operation", ["plain", "coroutine"])
@pytest.mark.parametrize(
    ("behaviour", "category"),
    [
        (raising(ToolError("auth", f"bad {TOKEN}")), "auth"),
        (raising(ValueError(TOKEN)), "internal"),
        (raising(TimeoutError()), "timeout"),
        (raising(ConnectionRefusedError()), "unreachable"),
        (raising(asyncio.CancelledError()), "internal"),
        (sys.exit, "internal"),
        (object, "internal"),
        (lambda: (1 / n for n in [0]), "internal"),
        (lambda: (cycle := [], cycle.append(cycle)), "internal"),
    ],
)
async def test_whatever_a_tool_does_is_an_outcome(operation, behaviour, category):
    outcome = await fail(Scripted(behaviour), operation)
    assert outcome.category == category and TOKEN not in outcome.message


async def test_common_python_values_become_json():
    values = (datetime(2026, 3, 1, tzinfo=UTC), Decimal("1.5"), float("nan"), b"a", {1: {2}})
    outcome = await succeed(Scripted(lambda: values), "plain")
    assert outcome.data == ["2026-03-01T00:00:00.000000Z", "1.5", None, "a", {"1": [2]}]


async def test_data_must_have_the_declared_shape():
    assert '{"lines"' in (await fail(Scripted(), "logs")).message


async def test_redaction_comes_before_the_cut():
    result = Result("a " * 55 + TOKEN + " b" * 99, TOKEN, f"https://h/?token={TOKEN}")
    outcome = await succeed(Scripted(lambda: result), "plain", max_bytes=128)
    assert outcome.truncated and outcome.size <= 128 and "[redacted]" in outcome.data
    assert "ghp_" not in repr(outcome) and "left out" in outcome.summary


async def test_the_breaker_opens_on_connection_failures_until_a_probe_succeeds():
    now, source = [0.0], Scripted(raising(ToolError("not_found", "404")))
    gate = Gate(Registry({"src": Registered(source, Breaker(lambda: now[0]))}))

    async def outcomes(count):
        found = [await call(source, "plain", gate=gate) for _ in range(count)]
        return [getattr(outcome, "category", "ok") for outcome in found]

    assert await outcomes(10) == ["not_found"] * 10
    source.behaviour = raising(ConnectionRefusedError())
    assert await outcomes(6) == ["unreachable"] * FAILURES_TO_OPEN + ["circuit_open"]
    now[0] += SECONDS_TO_PROBE
    assert await outcomes(2) == ["unreachable", "circuit_open"]
    source.behaviour = dict
    now[0] += SECONDS_TO_PROBE
    assert await outcomes(2) == ["ok", "ok"]
