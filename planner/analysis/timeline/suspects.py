"""Ranks the changes that came before the trouble. Timing is all it knows; it proves nothing."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from planner.analysis.timeline.items import CODE, Item
from planner.engine.durations import format_duration
from planner.engine.problems import shorten

LONGEST_LEAD = 2 * 3600


@dataclass(frozen=True)
class Suspect:
    item: Item
    why: str


def rank(items: list[Item], began: float, symptom: Item | None) -> Iterator[Suspect]:
    """Most likely first. `items` is oldest first."""
    changes = [item for item in items if item.role == "change"]
    code = [item for item in changes if item.kind in CODE]
    if symptom and symptom.kind == "run":
        return _before_failed_run(items, code, symptom)
    applied = [item for item in changes if item.kind not in CODE]
    return _before_trouble(applied, code, began, "the first symptom" if symptom else "the trouble")


def _before_trouble(
    applied: list[Item], code: list[Item], began: float, what: str
) -> Iterator[Suspect]:
    def lead(item: Item) -> str:
        return f"{format_duration(began - item.time)} before {what}"

    def is_recent(item: Item) -> bool:
        return 0 <= began - item.time <= LONGEST_LEAD

    tips = _tips(applied, code)
    # A commit goes out with the first deploy of it, or of any commit after it.
    deploys = list(tips)
    reached = list(accumulate((tips[deploy].time for deploy in deploys), max))
    cargo: dict[Item | None, list[Item]] = defaultdict(list)
    first_deploy = {tips[deploy].sha: deploy for deploy in reversed(deploys)}
    for item in reversed(code):
        index = bisect_left(reached, item.time)
        carrier = deploys[index] if index < len(deploys) else None
        cargo[first_deploy.get(item.sha, carrier)].append(item)

    # One release can show twice, as a pipeline's deploy and as the cluster's rollout.
    releases: dict[object, list[Item]] = defaultdict(list)
    for change in filter(is_recent, reversed(applied)):
        releases[tips[change].sha if change in tips else change].append(change)
    for sha, release in releases.items():
        for change in release:
            tip = tips.get(change)
            shipped = f"; it shipped {str(sha)[:8]} ({shorten(tip.title, 100)})" if tip else ""
            yield Suspect(change, lead(change) + shipped)
        for change in release:
            for item in sorted(cargo.get(change, []), key=lambda item: item.sha != sha):
                if item.time <= began:
                    verb = "Shipped" if item.sha == sha else "Probably shipped"
                    yield Suspect(item, f"{verb} by {shorten(change.title, 100)}, {lead(change)}")
    for item in filter(is_recent, cargo[None]):
        note = "; no deploy in the evidence names it" if applied else ""
        yield Suspect(item, lead(item) + note)


def _tips(applied: list[Item], code: list[Item]) -> dict[Item, Item]:
    """The commit that each change names, for those that name one."""
    by_prefix = {item.sha[:7]: item for item in code if item.sha}
    tips = {}
    for change in applied:
        for named in change.shipped:
            tip = by_prefix.get(named[:7])
            if tip and tip.sha and (tip.sha.startswith(named) or named.startswith(tip.sha)):
                tips[change] = tip
    return tips


def _before_failed_run(items: list[Item], code: list[Item], run: Item) -> Iterator[Suspect]:
    passes = [item for item in items if item.passed and item.pipeline == run.pipeline]
    good = {item.sha for item in passes}
    cleared = max((item.time for item in code if item.sha and item.sha in good), default=0)
    for item in sorted(code, key=lambda item: (item.sha != run.sha, -item.time)):
        if item.time > run.time or item.time <= cleared:
            continue
        if item.sha == run.sha:
            yield Suspect(item, "The first failed run was of this commit")
        elif passes or run.time - item.time <= LONGEST_LEAD:
            yield Suspect(item, f"{format_duration(run.time - item.time)} before the failed run")
