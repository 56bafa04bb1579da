from datetime import UTC, datetime

import pytest

from planner.engine.windows import Window, parse_time, resolve_window


def at(hour, day=2):
    return datetime(2026, 3, day, hour, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-02T14:00:00Z",
        "2026-03-02 14:00",
        "2026-03-02 14:00:00 UTC",
        "2026-03-02 15:00:00 +0100",
        "2026-03-02t09:00:00.000000000-05:00",
        1772460000,
        "1772460000000",
    ],
)
def test_spellings_of_one_time(written):
    assert parse_time(written) == at(14)


@pytest.mark.parametrize(
    ("written", "start", "end"),
    [
        ("2h", at(10), at(12)),
        ({"offset": "1d"}, at(11, day=1), at(12, day=1)),
        ({"start": "2026-03-02 08:00", "end": None}, at(8), at(12)),
        ({"start": "2026-03-02", "length": "3h"}, at(0), at(3)),
        ({"end": "2026-03-02 08:00"}, at(7), at(8)),
    ],
)
def test_what_a_window_leaves_out_comes_from_the_one_around_it(written, start, end):
    assert resolve_window(written, Window(at(11), at(12))) == Window(start, end)


@pytest.mark.parametrize(
    ("written", "says"),
    [
        ({"ofset": "1d"}, "Did you mean 'offset'"),
        ({"start": "01/02/2026"}, "year first"),
        ({"start": "9" * 400}, "year first"),
        ({"start": "2026-03-03"}, "must come before"),
        ({"end": "0001-01-01"}, "outside the calendar"),
    ],
)
def test_mistakes(written, says):
    with pytest.raises(ValueError, match=says):
        resolve_window(written, Window(at(11), at(12)))
