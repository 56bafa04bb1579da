"""Finds where one series left its level, and where it came back."""

import math
from collections.abc import Iterator

import numpy as np

from planner.analysis.shifts.events import events_in, is_rarely_raised
from planner.analysis.shifts.model import (
    MIN_HISTORY,
    MIN_LASTING,
    Series,
    Shift,
    Values,
    median,
    running_median,
    spread,
)
from planner.analysis.shifts.significance import Move, judge

_MIN_RECOVERED = 5
"""Points that a shift must have lasted if it is over."""
_EDGES_PER_WIDTH = 6


def level_shifts(series: Series) -> list[Shift]:
    """Every shift that stands out from what came before it, oldest first."""
    values, times, count = series.values, series.times, len(series.values)
    if not series.can_be_judged or values.min() == values.max():
        return []
    if not series.per_second and is_rarely_raised(values):
        return []
    smooth, events = running_median(values), events_in(series)
    history = max(MIN_HISTORY, count // 20)
    found: dict[int, Shift] = {}
    tried: set[tuple[int, int]] = set()
    recoveries: list[tuple[int, float, float]] = []
    for edge, width in sorted(_edges(values, smooth)):
        start, end = _extent(values, smooth, edge, width)
        if (start, end) in tried or end - start < MIN_LASTING or start < history:
            continue
        tried.add((start, end))
        if events and events.could_be_chance(start, end):
            continue
        move = judge(values, start, end)
        if move is None or any(_undoes(move, start, width, *each) for each in recoveries):
            continue
        ended = None
        if end < count:
            recoveries.append((end, move.before, move.after))
            if end - start < _MIN_RECOVERED:
                continue
            ended = float(times[end])
        moved = (values[start:end] - move.before) / (move.after - move.before) > 0.25
        score = strength(move) * _lasting(int(np.count_nonzero(moved)), count - start)
        if start not in found or score > found[start].score:
            found[start] = Shift(
                series,
                "rose" if move.after > move.before else "fell",
                float(times[start]),
                ended,
                move.before,
                move.after,
                score,
            )
    return [found[start] for start in sorted(found)]


def strength(move: Move) -> float:
    """Doublings of the move over the noise. A very steady series must also move in proportion."""
    size = abs(move.after - move.before)
    smaller = min(abs(move.before), abs(move.after))
    return math.log2(1 + size / (move.noise + 0.05 * smaller + 0.01 * size))


def _lasting(points: int, since_onset: int) -> float:
    return points / (points + 1) * (0.5 + 0.5 * points / since_onset)


def _undoes(move: Move, start: int, width: int, end: int, before: float, after: float) -> bool:
    """Whether the move is only the end of an earlier shift."""
    return abs(start - end) <= width and abs(move.after - before) < abs(after - before) / 2


def _edges(values: Values, smooth: Values) -> Iterator[tuple[int, int]]:
    """Places worth testing, where neighbouring stretches of some width differ most."""
    count = len(values)
    jitter = spread(values[1:] - values[:-1]) / math.sqrt(2)
    sums = np.concatenate(([0.0], np.cumsum(smooth - smooth[0])))
    level = median(values)
    width = MIN_LASTING
    while 2 * width <= count:
        contrast = np.abs(sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]) / width
        floor = max(4 * jitter * math.sqrt(2 / width), 0.005 * abs(level))
        if count >= 10 * width:
            # The lower quartile, since a few incidents can fill half of a short series.
            floor = max(floor, 9 * float(np.sort(contrast)[len(contrast) // 4]))
        elif width > MIN_LASTING:
            floor = max(floor, 1.5 * min(spread(values - level), float(values.std())))
        for _ in range(_EDGES_PER_WIDTH):
            # From the end, so that among equals the latest are kept.
            peak = len(contrast) - 1 - int(contrast[::-1].argmax())
            if contrast[peak] <= floor:
                break
            yield peak + width, width
            contrast[max(peak - width, 0) : peak + width + 1] = 0
        width *= 4


def _extent(values: Values, smooth: Values, edge: int, width: int) -> tuple[int, int]:
    """The stretch around `edge` that is nearer to the level after it than to the one before."""
    old, new = median(smooth[max(edge - 2 * width, 0) : edge]), median(smooth[edge : edge + width])
    if old == new:
        return edge, edge
    votes = np.minimum(np.maximum((smooth - old) / (new - old), 0), 1) - 0.5
    middle = edge + width // 2
    first = max(edge - width, 0)
    start = middle - int(np.cumsum(votes[first : middle + 1][::-1]).argmax())
    tally = np.cumsum(votes[start:])
    # A lead that is clearly lost is a recovery, even if a later incident wins it back.
    lost = np.flatnonzero(np.maximum.accumulate(tally) - tally >= max(width / 3, 1.4))
    end = start + int(tally[: lost[0]].argmax()) + 1 if len(lost) else len(values)
    if start < MIN_HISTORY:
        return start, end
    # A ramp began where it left the noise, which is earlier than halfway up.
    usual = median(values[:start])
    outside = math.copysign(1, new - old) * (values[:start] - usual)
    inside = np.flatnonzero(outside <= max(3 * spread(outside), 0.02 * abs(new - old)))
    foot = int(inside[-1]) + 1
    if foot < start and median(outside[foot:]) < abs(new - usual) and _climbs(outside[foot:]):
        start = foot
    return start, end


def _climbs(stretch: Values) -> bool:
    """Tells the foot of a ramp from the plateau of an earlier step."""
    third = len(stretch) // 3
    return third < 2 or median(stretch[-third:]) > 1.25 * median(stretch[:third])
