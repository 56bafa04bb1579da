"""Series that began or stopped while the others went on."""

from collections.abc import Iterator

import numpy as np

from planner.analysis.shifts.model import MIN_HISTORY, MIN_LASTING, Series, Shift, Span, median

SCORE = 4.0
"""There is no size to measure, so it ranks like a move of fifteen times the noise."""


def extent_of(many: list[Series]) -> Span | None:
    """The time that there is data for. A server that is new does not make everything appear."""
    ranges = [(one.span, one.window) for one in many if one.span and one.span[0] < one.span[1]]
    if len(ranges) == 1 and ranges[0][1]:
        return ranges[0][1]
    spans = [span for span, _ in ranges]
    return (min(span[0] for span in spans), max(span[1] for span in spans)) if spans else None


def presence_shifts(series: Series, extent: Span) -> Iterator[Shift]:
    times, values = series.times, series.values
    if len(times) < MIN_LASTING:
        return
    start, end = extent
    if series.window:
        start, end = max(start, series.window[0]), min(end, series.window[1])
    late, early = times[0] - start, end - times[-1]
    if max(late, early) < MIN_LASTING * series.step or not (level := median(values)):
        return
    # A series with gaps must be away for much longer than it usually is.
    gaps = np.diff(times)
    absence = max(MIN_LASTING * float(gaps.max()), 24 * (float(gaps.mean()) - series.step))
    stopped = float(times[-1] + series.step) if early >= absence else None
    score = SCORE * len(times) / (len(times) + 1)
    if late >= max(absence, MIN_HISTORY * series.step):
        lasting = 0.5 if stopped else 1
        yield Shift(series, "appeared", float(times[0]), stopped, None, level, score * lasting)
    elif stopped and len(times) >= MIN_HISTORY:
        yield Shift(series, "vanished", stopped, None, level, None, score)
