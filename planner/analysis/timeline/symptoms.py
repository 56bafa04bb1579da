"""Decides which symptom was the first of this incident, and not of some other trouble."""

import math

from planner.analysis.timeline.items import Item

# Symptoms of one incident begin close together, and overlap or nearly so.
_SPREAD, _LULL = 10 * 60, 2 * 60
# An alert waits for its rule's `for`, so it can come long after what it is about.
_ALERT_DELAY = 30 * 60
_WEIGHTS = {"shift": 3, "pattern": 2, "alert": 2, "cluster": 2}


def set_aside(items: list[Item], window_start: float) -> list[Item]:
    """Makes context of what is no symptom of this incident. Returns what began too early.

    `items` is oldest first.
    """
    last_pass = {item.pipeline: item.time for item in items if item.passed}
    earlier = []
    for item in _symptoms(items):
        if item.kind == "run" and last_pass.get(item.pipeline, 0) > item.time:
            item.role = "context"
        elif item.began_earlier or (item.time < window_start and item.kind != "run"):
            item.role = "context"
            earlier.append(item)
    # A failed build breaks nothing that is running, so it counts only where it is the trouble.
    if any(item.kind != "run" for item in _symptoms(items)):
        for item in items:
            if item.kind == "run":
                item.role = "context"
    return earlier


def first_symptom(items: list[Item], at: float | None) -> Item | None:
    """The start of the episode nearest to `at`, or else of the best attested one."""
    episodes = _episodes(_symptoms(items))
    if at is not None:
        near = [episode for episode in episodes if _distance(episode, at) <= _ALERT_DELAY]
        chosen = min(near, key=lambda episode: _distance(episode, at), default=None)
    else:
        chosen = max(episodes, key=_weight, default=None)
    return chosen[0] if chosen else None


def _symptoms(items: list[Item]) -> list[Item]:
    return [item for item in items if item.role == "symptom"]


def _episodes(symptoms: list[Item]) -> list[list[Item]]:
    if symptoms and symptoms[0].kind == "run":
        by_pipeline: dict[str | None, list[Item]] = {}
        for run in symptoms:
            by_pipeline.setdefault(run.pipeline, []).append(run)
        return list(by_pipeline.values())
    episodes: list[list[Item]] = []
    seen_until = -math.inf
    for item in symptoms:
        if not episodes or not _continues(episodes[-1][-1], seen_until, item):
            episodes.append([])
            seen_until = -math.inf
        episodes[-1].append(item)
        seen_until = max(seen_until, item.until or math.inf)
    return episodes


def _continues(previous: Item, seen_until: float, item: Item) -> bool:
    is_late_alert = item.kind == "alert" and previous.kind != "alert"
    spread = _ALERT_DELAY if is_late_alert else _SPREAD
    return item.time - previous.time <= spread and item.time - seen_until <= _LULL


def _distance(episode: list[Item], at: float) -> float:
    return max(episode[0].time - at, at - episode[-1].time, 0)


def _weight(episode: list[Item]) -> tuple[float, float]:
    """Each kind counts once, so that many lines of one noisy source prove no more than one."""
    kinds: dict[str, float] = {}
    for item in episode:
        was_brief = item.until is not None and item.until - item.time < _LULL
        weight = _WEIGHTS.get(item.kind, 1) * (0.5 if was_brief else 1)
        kinds[item.kind] = max(kinds.get(item.kind, 0), weight)
    return sum(kinds.values()), episode[-1].time
