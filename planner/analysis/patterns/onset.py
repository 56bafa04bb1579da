"""When a template that was always there began to come faster."""

import math
from collections.abc import Iterable

from planner.analysis.patterns.novelty import Span

_SURPRISE = 6.0
"""The log of how much likelier two rates must be than one."""


def surge_onset(times: list[float], spans: Iterable[Span]) -> float | None:
    """The line that best splits `times` into a slow rate and a fast one, if any does."""
    timed = [span for span in spans if span.is_timed]
    if not timed:
        return None
    # Where a log was cut, its first lines would look like a rise.
    cuts = [span.start for span in timed if span.is_cut]
    start = max(cuts, default=min(span.start for span in timed))
    times = sorted(time for time in times if time >= start)
    onset, best = None, _SURPRISE
    for earlier, time in enumerate(times):
        later = len(times) - earlier
        # Many logs round to the second, so a burst may seem to take no time.
        before, after = time - start, times[-1] - time + 1
        if before <= 0 or later / after <= 2 * earlier / before:
            continue
        gain = _fit(earlier, before) + _fit(later, after) - _fit(len(times), before + after)
        if gain > best:
            onset, best = time, gain
    return onset


def _fit(count: int, seconds: float) -> float:
    """The part of a steady rate's log-likelihood that differs between splits."""
    return count * math.log(count / seconds) if count else 0.0
