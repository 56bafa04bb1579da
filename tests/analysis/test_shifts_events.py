"""Rare events, which `rate()` spreads over many points and a counter keeps for good."""

import numpy as np
import pytest

from tests.analysis.test_shifts import STEP, branch, rows, series, when

MANY = 200


def events(chances, width):
    """For each of many series, the events among the last `width` points."""
    chances = [chances[0]] * (width - 1) + chances
    drawn = np.random.default_rng(0).poisson(chances, (MANY, len(chances)))
    return [np.convolve(row, np.ones(width), "valid") for row in drawn]


def as_rate(chances, width=10):
    return [row / (width * STEP) for row in events(chances, width)], {}, "sum(rate(errors[5m]))"


def as_recorded_rate(chances):
    return as_rate(chances, 4)[0], {}, "job:errors:rate2m"


def as_share(chances):
    requests = np.random.default_rng(1).normal(900, 30, len(chances))
    return [row / requests for row in events(chances, 4)], {}, "rate(bad[2m]) / rate(all[2m])"


def as_named_counter(chances):
    return [row.cumsum() for row in events(chances, 1)], {"__name__": "errors_total"}, "q"


def as_counter(chances):
    return [5 + row.cumsum() for row in events(chances, 1)], {}, "q"


def share_reported(form, chances):
    many, labels, query = form(chances)
    written = [series(row.tolist(), str(n), **labels) for n, row in enumerate(many)]
    return len(rows(after=[branch("errors", *written, query=query)], limit=MANY)) / MANY


FORMS = [as_rate, as_recorded_rate, as_share, as_named_counter, as_counter]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("points", "chance"), [(34, 0.1), (60, 0.03), (120, 0.01)])
def test_a_steady_trickle_is_quiet(form, points, chance):
    assert share_reported(form, [chance] * points) <= (0.1 if form is as_counter else 0.02)


@pytest.mark.parametrize("form", FORMS)
def test_a_trickle_that_becomes_a_stream_is_found(form):
    assert share_reported(form, [0.02] * 45 + [5] * 15) >= 0.9


@pytest.mark.parametrize("query", ["pods_down", "rate(errors[5m])"])
@pytest.mark.parametrize("level", [0.01, 0.3, 1, 40])
def test_a_level_that_lasts_is_not_taken_for_one_event(level, query):
    [row] = rows(after=[branch("b", series([0] * 90 + [level] * 30), query=query)])
    assert row["onset"] == when(90)
