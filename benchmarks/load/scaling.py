"""What ten times the work costs, from the first request until the last turn's document is read.

The sizes are 1,000 and 10,000 calls. Each run has a new `serve`, warmed by a small load of the same
shape. Memory is what the run added at its peak. The sizes alternate, and medians are compared.
"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks.load.plans import Plan, groups, require_status
from benchmarks.load.tools import SOURCE
from benchmarks.site import Site, peak_mb, report, reset_peak, rss_mb, temporary_site

SMALL, LARGE = 1000, 10_000
REPEATS = 3

Load = Callable[[int], list[Plan]]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def branches(count: int) -> list[Plan]:
    return [{"branches": [{"id": f"b{n}", "tool": "load.echo"} for n in range(count)]}]


def chain(count: int) -> list[Plan]:
    (plan,) = branches(count)
    for n, branch in enumerate(plan["branches"][1:]):
        branch["depends_on"] = [f"b{n}"]
    return [plan]


def children(count: int) -> list[Plan]:
    return [groups(count, "load.echo", {"value": "${{ item }}"})]


def turns(count: int) -> list[Plan]:
    return branches(10) * (count // 10)


def measure(name: str, load: Load) -> bool:
    runs = [(_cost(load, SMALL), _cost(load, LARGE)) for _ in range(REPEATS)]
    small, large = (Cost(*map(median, zip(*own, strict=True))) for own in zip(*runs, strict=True))
    times = f"{small.seconds:.2f} s, then {large.seconds:.2f} s"
    sizes = f"{small.megabytes:.1f} MB, then {large.megabytes:.1f} MB"
    in_time = report(f"Ten times the {name}: time", large.seconds / small.seconds, 12, "x", times)
    growth = large.megabytes / small.megabytes
    return report(f"Ten times the {name}: memory", growth, 12, "x", sizes) and in_time


def _cost(load: Load, calls: int) -> Cost:
    limits = {"max_branches": LARGE, "max_queued_turns": LARGE}
    with temporary_site({"load": SOURCE}, limits=limits) as site:
        pid = site.serve().pid
        _run(site, load(20))
        plans, idle = load(calls), rss_mb(pid)
        reset_peak(pid)
        began = time.perf_counter()
        _run(site, plans)
        return Cost(time.perf_counter() - began, peak_mb(pid) - idle)


def _run(site: Site, plans: list[Plan]) -> None:
    for turn in [site.submit(plan) for plan in plans]:
        require_status(site.turn(turn, wait=60))


CASES = {
    "branches": partial(measure, "independent branches", branches),
    "chain": partial(measure, "branches in a chain", chain),
    "children": partial(measure, "children of groups", children),
    "turns": partial(measure, "turns of 10 branches", turns),
}
