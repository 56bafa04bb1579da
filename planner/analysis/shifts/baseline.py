"""Compares series with themselves at another time."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planner.analysis.shifts import presence
from planner.analysis.shifts.levels import level_shifts, strength
from planner.analysis.shifts.model import MIN_LASTING, Series, Shift, Span, median
from planner.analysis.shifts.reading import Evidence
from planner.analysis.shifts.significance import judge

_SAME_TIME = 600.0
"""Seconds by which a daily event may be early or late."""
_UNDATED = 0.5
"""The weight of a difference that began before the window."""


class Baseline:
    def __init__(self, evidence: Evidence, extent: Span) -> None:
        self._evidence, self._extent = evidence, extent
        earlier, current = evidence.baseline, evidence.current
        self._asked = {series.query for series in current}
        if not any(series.query in self._asked for series in earlier):
            # The baseline was asked for in other words, so only labels can pair them.
            earlier = [replace(series, query=None) for series in earlier]
        self._earlier, self._current = _by_labels(earlier), _by_labels(current)
        by_window: dict[Span | None, list[Series]] = {}
        for series in earlier:
            by_window.setdefault(series.window, []).append(series)
        self._extents = {window: presence.extent_of(many) for window, many in by_window.items()}

    def explains(self, shift: Shift) -> bool:
        """Whether the series did at least half as much at the same time in a baseline."""
        return any(self._repeats(shift, twin) for twin in _twins(shift.series, self._earlier))

    def differences(self) -> Iterator[Shift]:
        """What was already different when the window began."""
        for series in self._evidence.current:
            yield from self._other_level(series)
        if not any(_twins(series, self._earlier) for series in self._evidence.current):
            return  # the baseline is of other metrics
        new = [
            series
            for series in _unmatched(self._current, self._earlier)
            if series.query is None or series.query in self._evidence.repeated
        ]
        gone = [one for one in _unmatched(self._earlier, self._current) if one.query in self._asked]
        # When some came and others of their kind went, they were renamed, as pods are.
        renamed = {_kind(series) for series in new} & {_kind(series) for series in gone}
        for many in (new, gone):
            for series in many:
                if _kind(series) not in renamed and (level := median(series.values)):
                    before, after = (None, level) if many is new else (level, None)
                    score = presence.SCORE * _UNDATED
                    yield Shift(series, "differs", self._extent[0], None, before, after, score)

    def _other_level(self, series: Series) -> Iterator[Shift]:
        twins = [
            twin
            for twin in _twins(series, self._earlier)
            if twin.can_be_judged and twin.per_second == series.per_second
        ]
        if not twins or len(series.values) < MIN_LASTING:
            return
        if len(_twins(twins[0], self._current)) > 1:
            return  # it may be the twin of another
        # No two days are alike, so it takes twice or half the level, from start to end.
        third = max(len(series.values) // 3, MIN_LASTING)
        for now in (median(series.values[:third]), median(series.values[-third:])):
            for twin in twins:
                then = median(twin.values)
                if abs(now - then) <= min(abs(now), abs(then)):
                    return
        both = np.concatenate((twins[0].values, series.values))
        if move := judge(both, len(twins[0].values), len(both)):
            onset, score = float(series.times[0]), strength(move) * _UNDATED
            yield Shift(series, "differs", onset, None, move.before, move.after, score)

    def _repeats(self, shift: Shift, twin: Series) -> bool:
        extent = self._extents[twin.window]
        if extent is None:
            return False
        if twin.window and shift.series.window:
            offset = shift.series.window[1] - twin.window[1]
        else:
            offset = self._extent[1] - extent[1]
        onset, slack = shift.onset - offset, max(_SAME_TIME, 2 * twin.step)
        size = _size(shift)
        for other in (*level_shifts(twin), *presence.presence_shifts(twin, extent)):
            alike = other.change == shift.change and _size(other) / size >= 0.5
            if alike and abs(other.onset - onset) <= slack and _as_long(other, shift, slack):
                return True
        # The baseline's move may be too noisy or gradual to count as a shift of its own.
        before = twin.values[twin.times < onset]
        end = (shift.ended or self._extent[1]) - offset
        during = twin.values[(twin.times >= onset) & (twin.times <= end)]
        if shift.change not in ("rose", "fell") or min(len(before), len(during)) < MIN_LASTING:
            return False
        return (median(during) - median(before)) / size >= 0.5


def _size(shift: Shift) -> float:
    return (shift.after or 0) - (shift.before or 0)


def _as_long(earlier: Shift, shift: Shift, slack: float) -> bool:
    end = shift.ended or float(shift.series.times[-1])
    return not earlier.ended or 2 * (earlier.ended - earlier.onset) + slack >= end - shift.onset


def _key(series: Series) -> str:
    return json.dumps(series.labels, sort_keys=True)


def _kind(series: Series) -> tuple[str, ...]:
    return (str(series.labels.get("__name__", series.query)), *sorted(series.labels))


def _by_labels(many: list[Series]) -> dict[str, list[Series]]:
    index: dict[str, list[Series]] = {}
    for series in many:
        index.setdefault(_key(series), []).append(series)
    return index


def _twins(series: Series, others: dict[str, list[Series]]) -> list[Series]:
    """Queries often return the same labels, so the query must match too where it is known."""
    alike = others.get(_key(series), [])
    return [one for one in alike if None in (one.query, series.query) or one.query == series.query]


def _unmatched(these: dict[str, list[Series]], others: dict[str, list[Series]]) -> list[Series]:
    return [
        series
        for many in these.values()
        for series in many
        if series.can_be_judged and not _twins(series, others)
    ]
