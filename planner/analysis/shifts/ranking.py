"""Picks each series' shift that belongs to this incident, and orders them."""

import threading
from dataclasses import replace

from planner.analysis.shifts.baseline import Baseline
from planner.analysis.shifts.levels import level_shifts
from planner.analysis.shifts.model import Series, Shift
from planner.analysis.shifts.presence import extent_of, presence_shifts
from planner.analysis.shifts.reading import Evidence
from planner.tools import ToolError

_ALERT_DELAY = 600.0
"""A shift that began this many seconds from `at` counts half; three times as early, not at all."""
_LEAST_SCORE = 0.5


def rank(evidence: Evidence, at: float | None, cancelled: threading.Event) -> list[Shift]:
    extent = extent_of(evidence.current)
    if extent is None:
        return []
    baseline = Baseline(evidence, extent)
    found: list[Shift] = []
    for series in evidence.current:
        if cancelled.is_set():
            raise ToolError("cancelled", "The analysis was stopped")
        own = (*level_shifts(series), *presence_shifts(series, extent))
        found.extend(shift for shift in own if not baseline.explains(shift))
    found = _latest_incident(found) if at is None else _around(found, at)
    best: dict[Series, Shift] = {}
    for shift in sorted(found, key=lambda shift: -shift.score):
        best.setdefault(shift.series, shift)
    if evidence.baseline:
        for shift in baseline.differences():
            best.setdefault(shift.series, shift)
    notable = (shift for shift in best.values() if shift.score >= _LEAST_SCORE)
    return sorted(notable, key=lambda shift: (-shift.score, shift.onset))


def _around(found: list[Shift], at: float) -> list[Shift]:
    near = []
    for shift in found:
        delay = max(_ALERT_DELAY, 5 * shift.series.step)
        distance = (shift.onset - at) / delay
        if distance >= -3 and (shift.ended is None or shift.ended - shift.series.step >= at):
            near.append(replace(shift, score=shift.score / (1 + distance**2)))
    return near


def _latest_incident(found: list[Shift]) -> list[Shift]:
    """Drops what was over before the strongest lasting shift began, if anything still lasts."""
    lasting = [shift for shift in found if shift.ended is None]
    if not lasting:
        return found
    onset = max(lasting, key=lambda shift: shift.score).onset
    return [shift for shift in found if shift.ended is None or shift.ended > onset]
