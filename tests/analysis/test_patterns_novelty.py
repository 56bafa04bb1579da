"""What is new or surging, and which prerequisites are compared."""

import random
from datetime import timedelta

import pytest

from planner.analysis.patterns import patterns
from planner.tools import ToolError, Window
from tests.analysis.test_patterns import HOUR, START, context, line, rows

AT = START + timedelta(minutes=40)
DAY = timedelta(days=1)
YESTERDAY = Window(HOUR.start - DAY, HOUR.end - DAY)


def steady(text, start=0, end=60, each_minute=1):
    return [line(n / each_minute, text) for n in range(start * each_minute, end * each_minute)]


def log(*parts):
    return sorted((line for part in parts for line in part), key=lambda line: line["time"])


def branch(id_, lines, window=HOUR, **fields):
    return {
        "id": id_,
        "status": "succeeded",
        "evidence_type": "logs",
        "window": window.to_json(),
        "data": {"lines": lines},
        "truncated": False,
        "children": [],
    } | fields


def changes(found):
    return {r["template"]: kind for r in found for kind in ("new", "surging") if r[kind]}


INCIDENT = log(
    steady("served", each_minute=5),
    steady("retrying"),
    steady("retrying", 50, 60, 20),
    [line(55, "ERROR pool is empty")],
)


@pytest.mark.parametrize("at", [AT, None])
def test_new_and_surging_come_first(at):
    found = rows(INCIDENT, at=at)
    assert [row["template"] for row in found] == ["ERROR pool is empty", "retrying", "served"]
    assert changes(found) == {"ERROR pool is empty": "new", "retrying": "surging"}


@pytest.mark.parametrize("at", [AT, None])
def test_a_quiet_log_has_no_change(at):
    chance = random.Random(1)
    rates = {"served": 900, "cached": 200, "slow query": 40, "compacting": 12}
    lines = log(*([line(chance.uniform(0, 60), t) for _ in range(n)] for t, n in rates.items()))
    assert changes(rows(lines, at=at)) == {}


def test_plain_strings_bring_their_own_times():
    found = rows([f"{line['time']} {line['text']}" for line in INCIDENT], at=AT)
    assert changes(found) == {"ERROR pool is empty": "new", "retrying": "surging"}


def test_without_times_late_means_late_in_the_list():
    assert changes(rows(["served"] * 50 + ["draining", "served"] * 5)) == {"draining": "new"}


def test_nothing_before_at_makes_nothing_new():
    result = patterns(context(), log(steady("served", 45), steady("cached", 50)), at=AT)
    assert changes(result.data["items"]) == {}
    assert "too few earlier lines in the input" in result.summary


def test_a_sliver_before_at_does_not_make_rare_lines_new():
    lines = log(steady("served", 39, 60, 10), [line(45, "compacting"), line(55, "compacting")])
    assert changes(rows(lines, at=AT)) == {}


def test_a_cut_log_is_not_judged_by_another_service():
    whole, cut = branch("web", steady("served")), branch("db", steady("vacuum", 50), truncated=True)
    assert changes(rows(None, whole, cut, at=AT)) == {}


def test_cut_logs_do_not_add_up_to_a_surge():
    cut = [branch(f"pod-{n}", steady("served", 41), truncated=True) for n in range(9)]
    assert changes(rows(None, branch("whole", steady("served")), *cut, at=AT)) == {}


def test_a_new_pod_is_judged_by_the_one_that_it_replaced():
    old = branch("pods/0", steady("served", 0, 40))
    new = branch("pods/1", log(steady("served", 41), [line(42, "ERROR no such column")]))
    found = rows(None, branch("pods", [], evidence_type="other", children=[old, new]), at=AT)
    assert changes(found) == {"ERROR no such column": "new"}
    assert [row["branches"] for row in found] == [["pods/1"], ["pods/0", "pods/1"]]
    assert found[0]["lines"] == [42]


def test_a_baseline_of_plain_strings():
    found = rows(["user 1 left", "cache is cold"], baseline=["user 2 left", "gone since"])
    assert changes(found) == {"cache is cold": "new"}
    assert [row["lines"] for row in found] == [[1], [0]]


def test_an_empty_baseline_makes_nothing_new():
    result = patterns(context(), steady("served"), baseline={"lines": []})
    assert changes(result.data["items"]) == {}
    assert "the baseline is empty" in result.summary


USUAL = log(steady("served", -1440, -1380, 5), steady("retrying", -1440, -1380))


@pytest.mark.parametrize(
    ("window", "baseline"),
    [
        (YESTERDAY, None),
        (HOUR, {"lines": USUAL}),
        (HOUR, USUAL[1:]),
        (HOUR, [line["text"] for line in USUAL]),
    ],
)
def test_a_baseline_is_not_merged_into_the_lines(window, baseline):
    found = rows(None, branch("usual", USUAL, window), branch("now", INCIDENT), baseline=baseline)
    assert [row["template"] for row in found if row["new"]] == ["ERROR pool is empty"]
    assert {id_ for row in found for id_ in row["branches"]} == {"now"}
    assert sum(row["count"] for row in found) == len(INCIDENT)


def test_a_surge_against_the_baseline():
    assert changes(rows(INCIDENT, baseline=USUAL))["retrying"] == "surging"
    usual = ["served"] * 100 + ["retrying"] * 5
    assert changes(rows(usual + ["retrying"] * 60, baseline=usual)) == {"retrying": "surging"}


def test_what_also_happened_yesterday_is_no_change():
    today = log(steady("served"), steady("nightly export", 45, 55))
    usual = log(steady("served", -1440, -1380), steady("nightly export", -1395, -1385))
    assert changes(rows(today, at=AT)) == {"nightly export": "new"}
    assert changes(rows(today, baseline=usual, at=AT)) == {}


def test_given_lines_name_their_branch():
    assert rows({"lines": INCIDENT}, branch("now", INCIDENT))[0]["branches"] == ["now"]


def test_yesterday_does_not_stand_in_for_a_failed_today():
    failed = branch("now", [], status="failed", data=None)
    with pytest.raises(ToolError, match="now did not succeed"):
        rows(None, branch("usual", USUAL, YESTERDAY), failed)


def test_no_lines_says_where_it_looked():
    assert patterns(context(branch("now", []))).summary == "No lines to group in now"


@pytest.mark.parametrize("at", [AT, None])
def test_a_change_is_dated_by_its_start(at):
    onsets = {row["template"]: row["onset"] for row in rows(INCIDENT, at=at)}
    assert onsets == {
        "ERROR pool is empty": line(55, "")["time"],
        "retrying": line(50, "")["time"],
        "served": None,
    }


def test_a_surge_older_than_the_lines_has_no_onset():
    now = branch("now", steady("retrying", each_minute=20))
    then = branch("then", steady("retrying", -1440, -1380), YESTERDAY)
    [row] = patterns(context(now, then)).data["items"]
    assert (row["surging"], row["onset"]) == (True, None)
