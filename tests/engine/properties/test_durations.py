from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.engine.durations import LONGEST, format_duration, parse_duration
from planner.engine.windows import Window, format_time, parse_time, resolve_window
from tests.engine.properties.making import damaged_text, randoms, value
from tests.engine.properties.seeding import seeded

UNITS = {"ms": 0.001, "s": 1, "Sec": 1, "m": 60, "minutes": 60, "H": 3600, "d": 86400, "w": 604800}
HOUR = Window(datetime(2026, 3, 1, tzinfo=UTC), datetime(2026, 3, 1, 1, tzinfo=UTC))


@seeded(100)
@given(
    st.lists(st.tuples(st.integers(1, 99), st.sampled_from(list(UNITS))), min_size=1, max_size=4),
    st.sampled_from(["", " "]),
)
def test_parts_add_up(parts, gap):
    written = gap.join(f"{count}{gap}{unit}" for count, unit in parts)
    assert parse_duration(written) == pytest.approx(sum(n * UNITS[unit] for n, unit in parts))


@seeded(150)
@given(st.floats(0.001, LONGEST) | st.floats(0.001, 4000))
def test_a_duration_as_shown_reads_back_as_nearly_the_same(seconds):
    shown = format_duration(seconds)
    assert parse_duration(shown) == pytest.approx(seconds, rel=0.05, abs=0.00051)
    assert format_duration(parse_duration(shown)) == shown


@seeded(200)
@given(randoms)
def test_any_value_is_a_duration_or_a_clear_error(random):
    for written in (value(random), damaged_text(random, "1h 30.5m")):
        try:
            assert 0 < parse_duration(written) <= LONGEST
        except ValueError as error:
            assert "not a duration" in str(error) or "above zero" in str(error)


@seeded(100)
@given(st.datetimes(timezones=st.just(UTC)))
def test_a_time_reads_back_as_the_same(moment):
    assert parse_time(format_time(moment)) == moment


@seeded(200)
@given(randoms)
def test_any_value_is_a_window_or_a_clear_error(random):
    usual = {"start": "2026-02-01 14:00+01", "end": "1772323200", "length": "9m", "offset": "7d"}
    written = {
        key: random.choice([usual[key], damaged_text(random, usual[key]), value(random, 0)])
        for key in random.sample(list(usual), random.randint(1, 3))
    }
    try:
        window = resolve_window(written, HOUR)
    except ValueError as error:
        clear = ("not a time", "not a duration", "above zero", "calendar", "before", "at most two")
        assert any(words in str(error) for words in clear)
    else:
        assert window.start < window.end
        assert Window.from_json(window.to_json()) == window
