"""Decides whether a stretch of a series is more than its history would do anyway."""

import math
from dataclasses import dataclass

import numpy as np

from planner.analysis.shifts.model import (
    MIN_HISTORY,
    MIN_LASTING,
    Values,
    median,
    running_median,
    spread,
)

_SURPRISE = 20.0
"""The negative log of a chance. It is high because every point of every series gets a try."""
_LEAST_CHANGE = 0.02
_MOST_NOISE = 0.45
"""As a share of the move."""
_INCIDENTS = 2
"""Excursions that a history may hold before they count as its habit."""


@dataclass(frozen=True)
class Move:
    before: float
    after: float
    noise: float


def judge(values: Values, start: int, end: int) -> Move | None:
    """The move of `values[start:end]`, if it is one. Below, 0 is the old level and 1 the new."""
    history, stretch = values[:start], values[start:end]
    usual, after = median(history), median(stretch)
    recent = median(history[-max(MIN_HISTORY, min(len(stretch), start // 4)) :])
    size = after - usual
    if abs(size) <= _LEAST_CHANGE * abs(usual) or (after - recent) / size < 0.1:
        return None
    scaled = (values - usual) / size
    past, present = scaled[:start], scaled[start:end]
    if np.count_nonzero(present > 0.25) < MIN_LASTING:
        return None
    outside = np.concatenate((past, scaled[end:]))
    if _is_habit(outside, present) or (start < end - start and _is_habit(1 - present, 1 - past)):
        return None
    scaled = _without_spikes(scaled)
    past, present = scaled[:start], scaled[start:end]
    calm = _without_incidents(past)
    later = _without_incidents(scaled[end:]) if end < len(values) else scaled[end:]
    noise = float(calm.std())
    if _stands_out(calm, present, later) and not _is_drift(past, present, noise):
        return Move(usual, after, noise * abs(size))
    return _jump(values, start, end)


def _without_spikes(values: Values) -> Values:
    """Replaces points far outside the noise. In a sparse series, they are the noise."""
    jitter, smooth = spread(values[1:] - values[:-1]), running_median(values)
    return np.where(np.abs(values - smooth) > 10 * jitter, smooth, values) if jitter else values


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


def _stands_out(calm: Values, present: Values, later: Values) -> bool:
    around = np.concatenate((calm, later))
    around -= around.sum() / len(around)
    if _surprise(np.concatenate((around, present - 1)), len(around), len(present)) >= _SURPRISE:
        return True
    # A fault may be far rougher than the calm around it, which then must speak for itself.
    return _surprise(around, len(around), len(present)) >= 1.5 * _SURPRISE


def _surprise(residuals: Values, outside: int, inside: int) -> float:
    """Student's test of a move of 1, counting points that follow each other as fewer."""
    count, squares = len(residuals), float(residuals @ residuals)
    if squares < 1e-18:
        return math.inf
    memory = float(residuals[1:] @ residuals[:-1]) / squares
    # Short samples understate it, and so does having looked for the best place to cut.
    memory = min(max(memory + (1 + 10 * max(memory, 0)) / count, 0.0), 0.99)
    worth = (1 - memory) / (1 + memory)
    error = 1 / max(outside * worth, 1) + 1.5 / max(inside * worth, 1.5)
    freedom = max((count - 1) * (1 - memory**2) / (1 + memory**2), 2)
    t_squared = (count - 1) / (squares * error)
    # The longer a series' memory, the further it strays by itself.
    clear = squares / count * (1 + 60 * max(memory - 0.15, 0) ** 2) < _MOST_NOISE**2
    return _student(t_squared, freedom) if clear else 0.0


def _student(t_squared: float, freedom: float) -> float:
    return freedom / 2 * math.log1p(t_squared / freedom)


def _is_habit(past: Values, present: Values) -> bool:
    """Whether the history gets halfway there so often that this could be one more time."""
    out = past > 0.5
    sides = out[out | (past < 0.35)]  # wavering at the halfway mark is one visit
    visits = int(np.count_nonzero(sides[1:] > sides[:-1]) + np.count_nonzero(sides[:1]))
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


def _is_drift(past: Values, present: Values, noise: float) -> bool:
    """With no step at the onset, it must leave a flat history far behind."""
    half = len(past) // 2
    slope = (median(past[half:]) - median(past[:half])) / (len(past) / 2)
    near = max(MIN_LASTING, min(len(past), len(present)) // 6)
    step = median(present[:near]) - median(past[-near:])
    expected = slope * (len(past) + len(present)) / 2
    return step < 0.6 and (expected > 0.25 or noise > 0.12 or len(present) > 2 * len(past))


def _jump(values: Values, start: int, end: int) -> Move | None:
    """A series that wanders has no level to leave, but it can still leap."""
    before, after = median(values[start - MIN_HISTORY : start]), median(values[start:end])
    landing = median(values[start : min(start + MIN_HISTORY, end)])
    leap = landing - before
    if abs(leap) <= _LEAST_CHANGE * abs(before) or (after - before) / leap < 0.5:
        return None
    scaled = (values - before) / leap
    for lag in (1, 2, 4):  # a rate spreads a step over several points
        strides = scaled[lag:] - scaled[:-lag]
        first = max(start - lag - 1, 0)
        stride = float(strides[first : start + lag].max())
        others = np.sort(np.abs(np.concatenate((strides[:first], strides[start + lag :]))))
        # The largest may be the edges of other shifts.
        others = others[: len(others) - min(2 * _INCIDENTS * lag, len(others) // 8)]
        if stride < 0.6 or len(others) < 2 * MIN_HISTORY or stride < 3 * others[-1]:
            continue
        variance = max(1.3 * float(others @ others) / len(others), 1e-18)
        if _student(stride**2 / variance, len(others) / lag) >= 1.25 * _SURPRISE:
            if _is_habit(scaled[:start], scaled[start:end]):
                return None
            return Move(before, after, math.sqrt(variance) * abs(leap))
    return None
