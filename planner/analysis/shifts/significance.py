"""Decides whether a stretch of a series is more than its history would do anyway."""

import math
from dataclasses import dataclass

import numpy as np

from planner.analysis.shifts.model import MIN_HISTORY, MIN_LASTING, Values, median, spread

_SURPRISE = 20.0
"""The negative log of a chance. It is high because every point of every series gets a try."""
_LEAST_CHANGE = 0.02
_INCIDENTS = 2
"""Excursions that a history may hold before they count as its habit."""


@dataclass(frozen=True)
class Move:
    before: float
    after: float
    noise: float


def judge(history: Values, stretch: Values) -> Move | None:
    usual, after = median(history), median(stretch)
    recent = median(history[-max(MIN_HISTORY, min(len(stretch), len(history) // 4)) :])
    size = after - usual
    if abs(size) <= _LEAST_CHANGE * abs(usual) or (after - recent) / size < 0.1:
        return None
    past, present = (history - usual) / size, (stretch - usual) / size
    if np.count_nonzero(present > 0.25) < MIN_LASTING or _is_habit(past, present):
        return None
    calm = _without_incidents(past)
    if _level_surprise(calm, present) >= _SURPRISE and not _is_drift(past, present):
        return Move(usual, after, float(calm.std()) * abs(size))
    return _jump(history, stretch, after)


def _without_incidents(past: Values) -> Values:
    """Leaves out the largest excursions, which would pass for noise and hide the next one."""
    distance = np.abs(past)
    typical = spread(past)
    calm = np.ones(len(past), dtype=bool)
    for _ in range(min(_INCIDENTS, len(past) // 8)):
        peak = int((distance * calm).argmax())
        if distance[peak] <= 6 * typical:
            break
        normal = np.concatenate(([-1], np.flatnonzero(distance <= 3 * typical), [len(past)]))
        following = int(np.searchsorted(normal, peak))
        if normal[following] == len(past):  # it has not ended, so it is not an earlier one
            break
        calm[normal[following - 1] + 1 : normal[following]] = False
    return past[calm]


def _level_surprise(calm: Values, present: Values) -> float:
    """Student's test of a move of 1, counting points that follow each other as fewer."""
    count = len(calm)
    centred = calm - calm.sum() / count
    squares = float(centred @ centred)
    if squares < 1e-18:
        return math.inf
    memory = float(centred[1:] @ centred[:-1]) / squares
    memory = min(max(memory + (1 + 4 * memory) / count, 0.0), 0.99)  # short samples understate it
    worth = (1 - memory) / (1 + memory)
    error = 1 / max(count * worth, 1) + 1.5 / max(len(present) * worth, 1.5)
    freedom = max((count - 1) * (1 - memory**2) / (1 + memory**2), 2)
    return _student((count - 1) / (squares * error), freedom)


def _student(t_squared: float, freedom: float) -> float:
    return freedom / 2 * math.log1p(t_squared / freedom)


def _is_habit(past: Values, present: Values) -> bool:
    """Whether the history gets halfway there so often that this could be one more time."""
    out = past > 0.5
    visits = int(np.count_nonzero(out[1:] > out[:-1]) + out[0])
    if visits <= _INCIDENTS:
        return False
    points = int(np.count_nonzero(out))
    then, now = points / len(past), np.count_nonzero(present > 0.5) / len(present)
    if now <= then:
        return True
    divergence = now * math.log(now / then)
    if now < 1:
        divergence += (1 - now) * math.log((1 - now) / (1 - then))
    return bool(divergence * len(present) * visits / points < _SURPRISE)


def _is_drift(past: Values, present: Values) -> bool:
    """Whether the history was already heading there, and the onset is no step."""
    half = len(past) // 2
    slope = (median(past[half:]) - median(past[:half])) / (len(past) / 2)
    near = max(MIN_LASTING, min(len(past), len(present)) // 6)
    step = median(present[:near]) - median(past[-near:])
    return slope * (len(past) + len(present)) / 2 > 0.25 and step < 0.6


def _jump(history: Values, stretch: Values, after: float) -> Move | None:
    """A series that wanders has no level to leave, but it can still leap."""
    before = median(history[-MIN_LASTING:])
    leap = median(stretch[:MIN_HISTORY]) - before
    if abs(leap) <= _LEAST_CHANGE * abs(before) or (after - before) / leap < 0.5:
        return None
    strides = (history[4:] - history[:-4]) / leap
    if len(strides) < 2 * MIN_HISTORY:
        return None
    # The largest tenth may be earlier steps; the factor makes up for leaving them out.
    kept = np.sort(strides * strides)[: len(strides) * 9 // 10]
    variance = max(1.6 * float(kept.sum()) / len(kept), 1e-18)
    if _student(1 / variance, len(strides) / 3) < 1.5 * _SURPRISE:
        return None
    if _is_habit((history - before) / leap, (stretch - before) / leap):
        return None
    return Move(before, after, math.sqrt(variance) * abs(leap))
