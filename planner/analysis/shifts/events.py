"""Series that count rare events. Their evidence is the number of events, not of points."""

import math
import re
from dataclasses import dataclass

import numpy as np

from planner.analysis.shifts.model import Series, Values

_SURPRISE = 9.0
"""The negative log of a chance. The shift has passed the test of its level too."""
_LONGEST_GUESS = 1000.0
"""Seconds. No longer range is read from the height of one event alone."""
_COUNTING = re.compile(r"\b(rate|increase|count_over_time)\s*\(")
_RANGE = re.compile(r"\[(\d{1,6})([smh])\]")
_SECONDS = {"s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Events:
    counts: Values
    """At each point, how many events it covers."""
    width: float
    """The points that one event is spread over."""

    def could_be_chance(self, start: int, end: int) -> bool:
        """Whether events at one steady rate could fall so unevenly in and out of the stretch."""
        arrivals = np.maximum(np.diff(self.counts, prepend=0), 0)
        inside = max(self.counts[start:end].sum() / self.width, arrivals[start:end].sum())
        outside = (self.counts[:start].sum() + self.counts[end:].sum()) / self.width
        share, total = (end - start) / len(self.counts), inside + outside
        sides = ((inside, share), (outside, 1 - share))
        surprise = sum(seen * math.log(seen / (total * due)) for seen, due in sides if seen)
        return bool(surprise < _SURPRISE)


def events_in(series: Series) -> Events | None:
    """None unless the series rests at zero at times, and moves by the height of single events."""
    values = series.values
    if values.min() != 0:
        return None
    height = float(values[values > 0].min())
    if height > 2 or values.max() > 1e6 * height:
        return None
    counts = values / height
    seconds = series.step if series.per_second else _range_of(series.query or "")
    if seconds and 0.9 < height * seconds < 2.1:
        return Events(counts, max(seconds / series.step, 1))
    if seconds is None:
        seconds = 1 / height
        is_whole = np.abs(counts - np.round(counts)).max() < 0.2
        if not is_whole or not series.step <= 1.01 * seconds <= _LONGEST_GUESS:
            return None
    # The unit is unknown, as in a ratio. A level that outlasts its events is not made of them.
    width = max(seconds / series.step, 1)
    arrivals = np.maximum(np.diff(counts, prepend=0), 0).sum()
    most = arrivals * (1.25 + 4 / width**2)  # one may arrive unseen, just as another leaves
    return Events(counts, width) if counts.sum() / width <= most else None


def is_rarely_raised(values: Values) -> bool:
    """A count that goes up by one now and then, at times no closer than chance would put them."""
    steps = values[1:] - values[:-1]
    if steps.min() < 0 or steps.max() > 2 or (steps % 1).any():
        return False
    rises = np.flatnonzero(steps)
    if len(rises) == 1:  # from 0 or 1, it may be a flag or a state
        return bool(values[0] > 1 and steps.max() == 1)
    share = float(rises[-1] - rises[0]) / len(steps)
    return len(rises) * share ** (len(rises) - 1) > 0.02


def _range_of(query: str) -> float | None:
    ranges = _RANGE.findall(query) if _COUNTING.search(query) else []
    return max((float(count) * _SECONDS[unit] for count, unit in ranges), default=None)
