"""Python tools that record each call and wait on gates, in files, so any process can watch."""

import asyncio
import contextlib
import hashlib
import json
import os
import signal
import time
from pathlib import Path
from typing import Any

from planner.tools import ToolContext, ToolError, tool
from tests.support.programs import eventually

read_only = tool(side_effect_level="read_only", parallel_safe=True)


class Probe:
    """The tools' own account of what ran."""

    def __init__(self, folder=None):
        self.folder = Path(folder or os.environ["PROBE_FOLDER"])

    def open(self, *names):
        for name in names:
            self._gate(name).touch()

    def is_open(self, name):
        return self._gate(name).exists()

    def events(self):
        log = self.folder / "calls.jsonl"
        whole_lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [json.loads(line) for line in whole_lines]

    def starts(self, name=None):
        return [e for e in self.events() if e["event"] == "start" and name in (None, e["name"])]

    def started(self):
        return [event["name"] for event in self.starts()]

    def ended(self):
        return [event["name"] for event in self.events() if event["event"] == "end"]

    def wait_for(self, *names, times=1, timeout=30):
        eventually(lambda: all(self.started().count(name) >= times for name in names), timeout)

    def overlaps(self):
        """The calls under way just after each start."""
        running, seen = [], []
        for event in self.events():
            if event["event"] == "start":
                running.append(event["name"])
                seen.append(list(running))
            else:
                running.remove(event["name"])
        return seen

    def peak(self):
        return max(map(len, self.overlaps()))

    @contextlib.contextmanager
    def recording(self, ctx, name):
        self._note("start", ctx, name)
        try:
            yield
        finally:
            self._note("end", ctx, name)

    def _gate(self, name):
        return self.folder / f"open-{hashlib.sha1(name.encode()).hexdigest()}"

    def _note(self, event, ctx, name):
        line = {"event": event, "name": name, "call_id": ctx.call_id, "pid": os.getpid()}
        with (self.folder / "calls.jsonl").open("a") as log:
            log.write(json.dumps(line | {"at": time.time()}) + "\n")


async def _hold(ctx, name, value=None):
    probe = Probe()
    with probe.recording(ctx, name):
        while not probe.is_open(name):
            await asyncio.sleep(0.005)
    return {"name": name} if value is None else value


@read_only
async def echo(ctx: ToolContext, value: Any = None, name: str = "echo") -> Any:
    """Returns its value at once."""
    with Probe().recording(ctx, name):
        return value


@read_only
async def hold(ctx: ToolContext, name: str, value: Any = None) -> Any:
    """Returns once the gate of that name is open."""
    return await _hold(ctx, name, value)


@tool(side_effect_level="read_only", parallel_safe=True, execution_mode="sequential")
async def hold_alone(ctx: ToolContext, name: str) -> Any:
    return await _hold(ctx, name)


@read_only
def block(ctx: ToolContext, name: str) -> Any:
    """Like `hold`, on a thread that ignores the deadline."""
    probe = Probe()
    with probe.recording(ctx, name):
        while probe.folder.exists() and not probe.is_open(name):
            time.sleep(0.005)
    return {"name": name}


@tool(side_effect_level="read_only")
def block_alone(ctx: ToolContext, name: str) -> Any:
    return block(ctx, name)


@read_only
async def block_the_loop(ctx: ToolContext, name: str) -> Any:
    return block(ctx, name)


@read_only
async def stubborn(ctx: ToolContext, name: str) -> Any:
    """Like `hold`, but swallows every cancel."""
    probe = Probe()
    with probe.recording(ctx, name):
        while not probe.is_open(name):
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.sleep(0.005)
    return {"late": name}


@read_only
async def fail(
    ctx: ToolContext,
    name: str = "fail",
    category: str = "not_found",
    message: str = "it is not there",
    retry_after: float | None = None,
) -> Any:
    """Fails until the gate of that name is open."""
    with Probe().recording(ctx, name):
        if not Probe().is_open(name):
            raise ToolError(category, message, retry_after=retry_after)
    return {"name": name}


@read_only
async def kill_worker(ctx: ToolContext, name: str) -> Any:
    with Probe().recording(ctx, name):
        await asyncio.sleep(0.1)
        os.kill(os.getpid(), signal.SIGKILL)


@read_only
async def context(ctx: ToolContext) -> Any:
    return {
        "workspace": ctx.workspace,
        "actor": ctx.actor,
        "call_id": ctx.call_id,
        "window": ctx.window.to_json(),
        "inputs": dict(ctx.inputs),
    }


@tool(side_effect_level="read_only", parallel_safe=True, evidence_type="logs")
async def lines(ctx: ToolContext, count: int = 1, text: str = "line") -> Any:
    return {"lines": [{"time": None, "text": f"{text} {n}", "labels": {}} for n in range(count)]}


@tool(side_effect_level="mutating", parallel_safe=True)
async def restart(ctx: ToolContext) -> Any:
    return await _hold(ctx, "restart")


@tool
async def undeclared(ctx: ToolContext) -> Any:
    return await _hold(ctx, "undeclared")
