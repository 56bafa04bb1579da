"""A series, and a shift in one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Span = tuple[float, float]

MIN_HISTORY = 5
"""Points needed to know what is normal."""
MIN_LASTING = 3
"""Points needed to tell a shift from a spike."""


@dataclass(frozen=True, eq=False)
class Series:
    labels: dict[str, str]
    times: Values
    """Ascending, and only of the points that have a value."""
    values: Values
    span: Span | None
    """Its first and last time, counting points without a value."""
    per_second: bool = False
    branch: str | None = None
    query: str | None = None
    """Tells apart equally labelled series that different calls returned."""
    window: Span | None = None
    """What its branch asked for."""

    @cached_property
    def step(self) -> float:
        return median(np.diff(self.times)) if len(self.times) > 1 else 0.0

    @property
    def can_be_judged(self) -> bool:
        return len(self.times) >= MIN_HISTORY + MIN_LASTING


@dataclass(frozen=True)
class Shift:
    series: Series
    change: Literal["rose", "fell", "appeared", "vanished", "differs"]
    onset: float
    ended: float | None
    before: float | None
    after: float | None
    score: float


def median(values: Values) -> float:
    """On a few hundred values this is several times faster than `numpy.median`."""
    ordered, count = np.sort(values), len(values)
    return float(ordered[count // 2] + ordered[(count - 1) // 2]) / 2


def spread(deviations: Values) -> float:
    """A standard deviation that outliers do not inflate."""
    return 1.4826 * median(np.abs(deviations))


def running_median(values: Values) -> Values:
    """Of three points, which removes single spikes and keeps steps."""
    left, middle, right = values[:-2], values[1:-1], values[2:]
    inner = np.maximum(np.minimum(left, middle), np.minimum(np.maximum(left, middle), right))
    return np.concatenate((inner[:1], inner, inner[-1:]))
