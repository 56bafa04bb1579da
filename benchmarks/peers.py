"""Time one DAG workload on one engine and print the result as JSON.

    python -m benchmarks.workloads incident | python -m benchmarks.peers langgraph - --runs 5

Workload: {"limit": N, "branches": [{"id": .., "sleep": seconds, "depends_on": [..]}]}

Install only the peer you run: langgraph + langgraph-checkpoint-sqlite, dbos, or
prefect. Imports, start-up, graph compilation and one warm-up are not timed. Every
run is checked: each branch once, after its dependencies, within the limit. State
lives in a temporary directory (set TMPDIR to choose the disk); telemetry is off.
"""

import argparse
import asyncio
import atexit
import json
import operator
import os
import shutil
import sqlite3
import statistics
import tempfile
import threading
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, chdir, closing
from dataclasses import dataclass, replace
from functools import partial
from graphlib import TopologicalSorter
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, TypedDict

WARM_UP_BRANCHES = 32
PEER_ENV_PREFIXES = ("PREFECT_", "DBOS_", "LANGSMITH_", "LANGCHAIN_", "OTEL_", "EVIDENCE_")
QUIET_ENV = {
    "DATABASE_URL": "",
    "REDIS_URL": "",
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_LOGGING_LEVEL": "ERROR",
    "PREFECT_LOGGING_TO_API_ENABLED": "false",
}


@dataclass(frozen=True)
class Branch:
    id: str
    sleep: float
    depends_on: tuple[str, ...]


@dataclass(frozen=True)
class Workload:
    limit: int
    branches: dict[str, Branch]  # dependencies come before their dependants

    @classmethod
    def parse(cls, text: str) -> "Workload":
        raw = json.loads(text)
        found = {
            str(b["id"]): Branch(str(b["id"]), float(b["sleep"]), tuple(map(str, b["depends_on"])))
            for b in raw["branches"]
        }
        if raw["limit"] < 1 or not found or len(found) != len(raw["branches"]):
            raise ValueError("need limit >= 1 and one or more branches with unique ids")
        order = TopologicalSorter({b.id: b.depends_on for b in found.values()})
        return cls(raw["limit"], {name: found[name] for name in order.static_order()})

    def levels(self) -> list[list[str]]:
        depth: dict[str, int] = {}
        levels: dict[int, list[str]] = {}
        for b in self.branches.values():
            depth[b.id] = 1 + max((depth[d] for d in b.depends_on), default=0)
            levels.setdefault(depth[b.id], []).append(b.id)
        return list(levels.values())

    def critical_path(self) -> float:
        end: dict[str, float] = {}
        for b in self.branches.values():
            end[b.id] = b.sleep + max((end[d] for d in b.depends_on), default=0.0)
        return max(end.values())

    def total_work(self) -> float:
        return sum(b.sleep for b in self.branches.values())

    def warm_up(self) -> "Workload":
        head = list(self.branches.values())[:WARM_UP_BRANCHES]
        return Workload(self.limit, {b.id: replace(b, sleep=0.0) for b in head})


class Probe:
    """The branch body that every engine calls, and the check on how it was called."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # some engines run branches on several threads
        self.reset(Workload(1, {}))

    def reset(self, workload: Workload) -> None:
        self.workload = workload
        self.peak = self._running = self._calls = 0
        self._done: set[str] = set()

    async def call(self, name: str) -> str:
        branch = self.workload.branches[name]
        with self._lock:
            if not self._done.issuperset(branch.depends_on):
                raise RuntimeError(f"{name} started before its dependencies ended")
            self._calls += 1
            self._running += 1
            self.peak = max(self.peak, self._running)
        await asyncio.sleep(branch.sleep)
        with self._lock:
            self._running -= 1
            self._done.add(name)
        return name

    @property
    def all_done(self) -> bool:
        return len(self._done) == len(self.workload.branches)

    def verify(self) -> None:
        if not self._calls == len(self._done) == len(self.workload.branches):
            raise RuntimeError("a branch was skipped or run twice")
        if self.peak > self.workload.limit:
            raise RuntimeError(f"peak concurrency {self.peak} is over the limit")


# An engine starts up, then yields a function that prepares a workload (not timed)
# and returns the run itself (timed).
Run = Callable[[], Awaitable[object]]
Prepare = Callable[[Workload], Run]
Engine = Callable[[Probe, Path], AbstractAsyncContextManager[Prepare]]
Call = Callable[[str], Awaitable[object]]


async def run_eager(call: Call, workload: Workload) -> None:
    """Start each branch as soon as its dependencies are done and a slot is free."""
    slots = asyncio.Semaphore(workload.limit)
    tasks: dict[str, asyncio.Task[None]] = {}

    async def one(branch: Branch) -> None:
        for name in branch.depends_on:
            await tasks[name]
        async with slots:
            await call(branch.id)

    for branch in workload.branches.values():
        tasks[branch.id] = asyncio.create_task(one(branch))
    await asyncio.gather(*tasks.values())


async def run_waves(call: Call, workload: Workload) -> None:
    """Run level by level, with a barrier between levels."""
    slots = asyncio.Semaphore(workload.limit)

    async def one(name: str) -> None:
        async with slots:
            await call(name)

    for level in workload.levels():
        await asyncio.gather(*map(one, level))


async def run_serial(call: Call, workload: Workload) -> None:
    for name in workload.branches:
        await call(name)


@asynccontextmanager
async def bare(
    schedule: Callable[[Call, Workload], Awaitable[None]], probe: Probe, _home: Path
) -> AsyncIterator[Prepare]:
    yield lambda workload: partial(schedule, probe.call, workload)


class GraphState(TypedDict):
    done: Annotated[list[str], operator.add]


def invoke_langgraph(graph: Any, workload: Workload, slots: int) -> Awaitable[object]:
    config = {
        "configurable": {"thread_id": uuid.uuid4().hex},
        "max_concurrency": slots,
        "recursion_limit": 2 * len(workload.branches) + 10,
    }
    run: Awaitable[object] = graph.ainvoke({"done": []}, config, durability="sync")
    return run


def langgraph_nodes(probe: Probe, saver: Any, workload: Workload) -> Run:
    """One node per branch. Supersteps put a barrier between levels."""
    from langgraph.graph import START, StateGraph

    async def node(name: str, _state: GraphState) -> GraphState:
        return {"done": [await probe.call(name)]}

    builder = StateGraph(GraphState)
    for b in workload.branches.values():
        builder.add_node(b.id, partial(node, b.id))
        parents = list(b.depends_on) or [START]
        builder.add_edge(parents if len(parents) > 1 else parents[0], b.id)
    graph = builder.compile(checkpointer=saver)
    return partial(invoke_langgraph, graph, workload, workload.limit)


def langgraph_send(probe: Probe, saver: Any, workload: Workload) -> Run:
    """Map-reduce: one worker node, sent one level at a time."""
    from langgraph.graph import START, StateGraph
    from langgraph.types import Send

    level_after: dict[int, list[str]] = {}
    count = 0
    for level in workload.levels():
        level_after[count] = level
        count += len(level)

    async def work(name: str) -> GraphState:
        return {"done": [await probe.call(name)]}

    async def join(_state: GraphState) -> None:
        return None

    async def route(state: GraphState) -> list[Send]:
        return [Send("work", name) for name in level_after.get(len(state["done"]), [])]

    builder: Any = StateGraph(GraphState)
    builder.add_node("work", work).add_node("join", join)
    builder.add_edge(START, "join").add_edge("work", "join")
    builder.add_conditional_edges("join", route, ["work"])
    graph = builder.compile(checkpointer=saver)
    return partial(invoke_langgraph, graph, workload, workload.limit)


def langgraph_tasks(probe: Probe, saver: Any, workload: Workload) -> Run:
    """Functional API: no barrier, but task results are saved in the background."""
    from langgraph.func import entrypoint, task

    @task
    async def work(name: str) -> str:
        return await probe.call(name)

    @entrypoint(checkpointer=saver)
    async def plan(_state: GraphState) -> None:
        await run_eager(work, workload)

    # The entrypoint holds one max_concurrency slot itself.
    return partial(invoke_langgraph, plan, workload, workload.limit + 1)


@asynccontextmanager
async def langgraph_engine(
    build: Callable[[Probe, Any, Workload], Run], probe: Probe, home: Path
) -> AsyncIterator[Prepare]:
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async with AsyncSqliteSaver.from_conn_string(str(home / "graph.sqlite")) as saver:
        yield partial(build, probe, saver)


@asynccontextmanager
async def dbos_engine(
    probe: Probe, home: Path, *, wal: bool = True, wait: bool = False
) -> AsyncIterator[Prepare]:
    """One workflow with one async step, and so one commit, per branch.

    Replay needs steps to start in a fixed order, so all start at once and each waits
    inside its body until its dependencies are checkpointed and a slot is free. With
    `wait`, steps start on demand and DBOS.asyncio_wait checkpoints the order instead.
    """
    from dbos import DBOS

    path = home / "dbos.sqlite"
    if wal:  # DBOS leaves the journal mode alone; WAL persists in the file
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
    DBOS(
        config={
            "name": "peers",
            "system_database_url": f"sqlite:///{path}",
            "enable_otlp": False,
            "log_level": "ERROR",
        }
    )

    @DBOS.step()
    async def work(name: str, after: list[Any], slots: asyncio.Semaphore) -> str:
        for step in after:
            await step
        async with slots:
            return await probe.call(name)

    @DBOS.workflow()
    async def plan() -> None:
        slots = asyncio.Semaphore(probe.workload.limit)
        steps: dict[str, asyncio.Future[str]] = {}
        for b in probe.workload.branches.values():
            after = [steps[name] for name in b.depends_on]
            steps[b.id] = asyncio.ensure_future(work(b.id, after, slots))
        await asyncio.gather(*steps.values())

    @DBOS.step()
    async def plain(name: str) -> str:
        return await probe.call(name)

    @DBOS.workflow()
    async def plan_on_demand() -> None:
        branches = probe.workload.branches.values()
        order = TopologicalSorter({b.id: b.depends_on for b in branches})
        order.prepare()
        ready: list[str] = []
        running: list[Awaitable[str]] = []
        while order.is_active():
            ready.extend(order.get_ready())
            while ready and len(running) < probe.workload.limit:
                running.append(asyncio.ensure_future(plain(ready.pop(0))))
            done, _ = await DBOS.asyncio_wait(running, return_when="FIRST_COMPLETED")
            running = [step for step in running if step not in done]
            order.done(*sorted(step.result() for step in done))

    DBOS.launch()
    try:
        yield lambda _workload: plan_on_demand if wait else plan
    finally:
        DBOS.destroy()


@asynccontextmanager
async def prefect_engine(
    probe: Probe, home: Path, *, submit: bool = False
) -> AsyncIterator[Prepare]:
    """Async tasks with persisted results, against the ephemeral loopback server.

    Task states reach the server in the background; that tail is not timed. The
    backlog slows later runs, so for big workloads use --runs 1 in fresh processes.
    """
    os.environ["PREFECT_HOME"] = str(home)
    from prefect import flow, task
    from prefect.task_runners import ThreadPoolTaskRunner

    @task(persist_result=True)
    async def work(name: str) -> str:
        return await probe.call(name)

    @flow
    async def awaited() -> None:
        await run_eager(work, probe.workload)

    @flow
    def submitted() -> None:
        futures: dict[str, Any] = {}
        for b in probe.workload.branches.values():
            after = [futures[name] for name in b.depends_on]
            futures[b.id] = work.submit(b.id, wait_for=after)
        for future in futures.values():
            future.result()

    def prepare(workload: Workload) -> Run:
        if not submit:
            return partial(awaited)
        runner = ThreadPoolTaskRunner(max_workers=workload.limit)
        return partial(asyncio.to_thread, submitted.with_options(task_runner=runner))

    yield prepare


def planner_engine(probe: Probe, home: Path) -> AbstractAsyncContextManager[Prepare]:
    from benchmarks.planner_engine import serving  # the peers' environment cannot import it

    return serving(probe, home)


ENGINES: dict[str, Engine] = {
    "planner": planner_engine,
    "asyncio": partial(bare, run_eager),
    "waves": partial(bare, run_waves),
    "serial": partial(bare, run_serial),
    "langgraph": partial(langgraph_engine, langgraph_nodes),
    "langgraph-send": partial(langgraph_engine, langgraph_send),
    "langgraph-tasks": partial(langgraph_engine, langgraph_tasks),
    "dbos": dbos_engine,
    "dbos-wait": partial(dbos_engine, wait=True),
    "dbos-nowal": partial(dbos_engine, wal=False),
    "prefect": prefect_engine,
    "prefect-submit": partial(prefect_engine, submit=True),
}
PACKAGES = {
    "planner": ["evidence-planner"],
    "langgraph": ["langgraph", "langgraph-checkpoint-sqlite"],
    "dbos": ["dbos"],
    "prefect": ["prefect"],
}


async def measure(
    engine: str, workload: Workload, runs: int, pause: float, home: Path
) -> dict[str, object]:
    probe = Probe()
    walls: list[float] = []
    peaks: list[int] = []
    async with ENGINES[engine](probe, home) as prepare:
        for current in [workload.warm_up(), *[workload] * runs]:
            probe.reset(current)
            run = prepare(current)
            started = time.perf_counter()
            await run()
            walls.append(time.perf_counter() - started)
            probe.verify()
            peaks.append(probe.peak)
            await asyncio.sleep(pause)
    wall = statistics.median(walls[1:])
    bound = max(workload.critical_path(), workload.total_work() / workload.limit)
    return {
        "engine": engine,
        "versions": {p: version(p) for p in PACKAGES.get(engine.split("-")[0], [])},
        "branches": len(workload.branches),
        "limit": workload.limit,
        "wall_s": round(wall, 4),
        "runs_s": [round(w, 4) for w in walls[1:]],
        "peak_concurrency": max(peaks[1:]),
        "lower_bound_s": round(bound, 4),
        "ratio_to_bound": round(wall / bound, 3) if bound else None,
        "excess_ms_per_branch": round(1e3 * (wall - bound) / len(workload.branches), 4),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("workload", type=argparse.FileType(), help="JSON file, or -")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--pause", type=float, default=0.1, help="seconds between runs")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    try:
        workload = Workload.parse(args.workload.read())
    except (KeyError, TypeError, ValueError) as error:
        parser.error(f"bad workload: {error!r}")

    # Keep the caller's settings and config files from pointing a peer at a real server.
    for name in [n for n in os.environ if n.startswith(PEER_ENV_PREFIXES)]:
        del os.environ[name]
    os.environ.update(QUIET_ENV)
    # Exit handlers run last-in first-out, so this one follows Prefect's own shutdown.
    home = tempfile.mkdtemp(prefix="peers-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    with chdir(home):
        job = measure(args.engine, workload, args.runs, args.pause, Path(home))
        print(json.dumps(asyncio.run(job)), flush=True)


if __name__ == "__main__":
    main()
