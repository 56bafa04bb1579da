import pytest
from django.template.loader import render_to_string

from planner.render.evidence import evidence_view
from planner.render.terminal import plain

MARKUP = "<b>x</b>"


def shown(evidence_type, data):
    view = evidence_view(evidence_type, data)
    return render_to_string(f"evidence/{view['kind']}.html", {"evidence": view})


@pytest.mark.parametrize(
    ("evidence_type", "data"),
    [
        ("logs", {"lines": [{"time": MARKUP, "text": MARKUP, "labels": {MARKUP: MARKUP}}, {}]}),
        ("events", {"items": [{"time": MARKUP, MARKUP: [MARKUP]}, {"time": 1e300}]}),
        ("metrics", {"series": [{"labels": {"a": MARKUP}, "points": [[1, MARKUP], 3]}, {}]}),
        ("text", {"text": f"diff --git a b\n+{MARKUP}"}),
        ("other", {MARKUP: None}),
    ],
)
def test_markup_and_loose_shapes_are_shown_as_text(evidence_type, data):
    html = shown(evidence_type, data)
    assert MARKUP not in html
    assert "&lt;b&gt;x" in html


def test_a_long_log_shows_its_end_and_says_so():
    view = evidence_view("logs", {"lines": [{"text": str(n)} for n in range(2000)]})
    assert (view["lines"][-1]["text"], view["part"]) == ("1999", "the newest 500 of 2,000 lines")


def test_a_gap_in_a_series_breaks_its_line():
    view = evidence_view("metrics", {"series": [{"points": [[0, 1], [1, None], [2, 3], [3, 2]]}]})
    assert view["series"][0]["path"] == "M2,34h0M159,2h0L238,18h0"
    assert view["series"][0]["numbers"] == ["1", "3", "2"]


def test_a_tools_text_cannot_steer_a_terminal():
    assert plain("\x1b[2J[bold]a\r").plain == "\ufffd[2J[bold]a\ufffd"
