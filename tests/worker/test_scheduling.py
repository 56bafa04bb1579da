"""Limits, order and dependencies, seen from the tools' side."""

import itertools

import pytest

from planner.engine.problems import Refused
from planner.models import Turn
from tests.support import turns
from tests.support.plans import PROBES, branch, by_id, each, plan, statuses
from tests.support.programs import eventually

pytestmark = pytest.mark.usefixtures("worker")


def test_four_reads_under_a_limit_of_two_run_two_at_a_time(probe):
    turn = turns.submit(plan(*map(branch, "abcd"), max_parallel=2))
    probe.wait_for("a", "b")
    waiting = by_id(turns.now(turn))["c"]["waiting_for"]
    assert waiting == "a slot in the plan (max_parallel 2), held by a, b"
    probe.open("b")
    probe.wait_for("c")
    probe.open(*"acd")

    document = turns.ended(turn)
    assert document["status"] == "succeeded"
    assert probe.peak() == document["scorecard"]["peak_concurrency"] == 2


@pytest.mark.parametrize("operation", ["block", "stubborn"])
def test_a_call_that_times_out_is_reported_at_once_but_keeps_its_slot(probe, operation):
    branches = [branch(name, operation, timeout=0.2) for name in "abcd"]
    turn = turns.submit(plan(*branches, max_parallel=2))
    turns.until(turn, "c", waiting_for="a, b to stop, after it was told to")
    assert list(statuses(turns.now(turn)).values()) == ["timed_out"] * 2 + ["pending"] * 2

    probe.open("a", "b")
    document = turns.ended(turn)
    assert probe.peak() == 2
    assert set(statuses(document).values()) == {"timed_out"}
    assert [found["data"] for found in document["branches"]] == [None] * 4
    assert document["status"] == "failed"


def test_a_source_filled_by_calls_that_never_stop_fails_further_calls(configure, probe):
    configure({"probe": PROBES | {"max_concurrency": 1}, "other": PROBES})
    turns.run(plan(branch("stuck", "block", timeout=0.1)))
    later = by_id(turns.run(plan(branch("a", "echo"), branch("b", "echo", source="other"))))
    assert later["a"]["error"]["category"] == "circuit_open"
    assert later["b"]["status"] == "succeeded"

    probe.open("stuck")
    eventually(lambda: turns.run(plan(branch("a", "echo")))["status"] == "succeeded")


def test_a_dependant_waits_for_all_its_prerequisites(probe):
    turn = turns.submit(plan(branch("c", depends_on=["a", "b"]), branch("a"), branch("b")))
    probe.open("a")
    turns.until(turn, "c", waiting_for="b")
    assert "c" not in probe.started()
    probe.open("b")
    probe.wait_for("c")
    assert statuses(turns.now(turn)) == {"c": "running", "a": "succeeded", "b": "succeeded"}


def test_a_dependant_does_not_start_while_its_prerequisite_is_uncommitted(probe, stalled_commits):
    turn = turns.submit(plan(branch("a"), branch("b", "echo", depends_on="a")))
    probe.wait_for("a")
    with stalled_commits() as stalled:
        probe.open("a")
        assert stalled.wait(20)
        assert probe.ended() == probe.started() == ["a"]
        assert statuses(turns.now(turn)) == {"a": "running", "b": "pending"}
    assert turns.ended(turn)["status"] == "succeeded"


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        ([branch("x", depends_on="y"), branch("y", depends_on="x")], "cycle"),
        ([branch("x", depends_on="nobody")], "unknown_dependency"),
        ([branch("fine")], "duplicate_id"),
        ([branch(f"b{n}") for n in range(1024)], "too_many_branches"),
        ([branch("x", "nothing")], "unknown_tool"),
        ([{"id": "x", "tool": "probe.restart"}], "unsafe_tool"),
        ([{"id": "x", "tool": "probe.undeclared"}], "unsafe_tool"),
    ],
)
def test_a_refused_plan_stores_and_runs_nothing(probe, bad, code):
    with pytest.raises(Refused) as refused:
        turns.submit(plan(branch("fine", "echo"), *bad))
    assert [problem.code for problem in refused.value.problems] == [code]
    assert not Turn.objects.exists()
    turns.run(plan(branch("later", "echo")))
    assert probe.started() == ["later"]


def test_a_sequential_call_overlaps_nothing_and_is_not_overtaken(probe):
    turn = turns.submit(plan(branch("a"), branch("alone", "hold_alone"), branch("b"), branch("c")))
    turns.until(turn, "b", waiting_for="alone, which is next and runs alone")
    probe.open("a")
    turns.until(turn, "b", waiting_for="alone, which runs alone")
    probe.open("alone")
    probe.wait_for("b", "c")
    assert probe.overlaps() == [["a"], ["alone"], ["b"], ["b", "c"]]


def test_a_sequential_tool_runs_once_at_a_time_in_the_worker(probe):
    first = turns.submit(plan(branch("one", "hold_alone")))
    probe.wait_for("one")
    second = turns.submit(plan(branch("two", "hold_alone")))
    reason = "another turn's call of probe.hold_alone, which runs one at a time"
    turns.until(second, "two", waiting_for=reason)
    probe.open("one", "two")
    assert turns.ended(first)["status"] == turns.ended(second)["status"] == "succeeded"
    assert probe.peak() == 1


def test_one_timeout_keeps_its_siblings_and_skips_its_dependants():
    document = turns.run(
        plan(
            branch("slow", timeout=0.2),
            branch("quick", "echo", {"value": 7}),
            branch("child", "echo", depends_on="slow"),
            branch("grandchild", "echo", depends_on=["quick", "child"]),
            branch("anyway", "echo", {"value": "${{ slow.status }}"}, after="slow"),
        )
    )
    found = by_id(document)
    assert document["status"] == "partial"
    assert (found["quick"]["data"], found["anyway"]["data"]) == (7, "timed_out")
    assert found["grandchild"]["error"] == {
        "category": "dependency",
        "message": "Needs 'child', which was skipped because 'slow' timed out: "
        "No answer within 200ms",
    }
    assert [(m["branch"], m["status"]) for m in document["missing"]] == [
        ("slow", "timed_out"),
        ("child", "skipped"),
        ("grandchild", "skipped"),
    ]
    assert document["scorecard"]["completion_rate"] == 0.4


def test_the_turns_timeout_ends_running_and_pending_branches():
    branches = [branch("done", "echo"), branch("a"), branch("b", depends_on="a")]
    document = turns.run(plan(*branches, timeout=1.5))
    assert statuses(document) == {"done": "succeeded", "a": "timed_out", "b": "skipped"}


@pytest.mark.parametrize("schedule", ["eager", "waves"])
@pytest.mark.parametrize("order", list(itertools.permutations("abc"))[::2])
def test_results_merge_in_declared_order(probe, schedule, order):
    last = branch("all", "echo", {"value": ["${{ c.data.name }}", "${{ a.data.name }}"]})
    turn = turns.submit(plan(last, *map(branch, "abc"), schedule=schedule))
    for name in order:
        probe.open(name)
        turns.until(turn, name, status="succeeded")
    merged = [(found["id"], found["data"]) for found in turns.ended(turn)["branches"]]
    assert merged == [("all", ["c", "a"]), *((name, {"name": name}) for name in "abc")]


def test_waves_records_a_whole_level_before_the_next_and_eager_does_not(probe):
    branches = [branch("slow"), branch("a", "echo"), branch("b", "echo", depends_on="a")]
    eager, waves = (turns.submit(plan(*branches, schedule=name)) for name in ("eager", "waves"))
    turns.until(eager, "b", status="succeeded")
    turns.until(waves, "b", waiting_for="the end of wave 1")
    probe.open("slow")
    assert turns.ended(waves)["status"] == "succeeded"


def test_the_longest_chain_goes_first(probe):
    chain = [branch("head", "echo"), branch("tail", "echo", depends_on="head")]
    turns.run(plan(branch("lone", "echo"), *chain, max_parallel=1))
    assert probe.started() == ["head", "lone", "tail"]


def test_two_workspaces_share_the_budget_and_nothing_else(configure, probe):
    own = {name: PROBES | {"workspaces": name, "max_concurrency": 9} for name in ("red", "blue")}
    configure(own, limits={"max_concurrency": 3})
    names = {team: [f"{team}{n}" for n in range(4)] for team in own}
    submitted = {
        team: turns.submit(
            plan(
                each("all", names[team], source="python"),
                {"id": "seen", "tool": "python.context", "after": "all"},
            ),
            workspace=team,
            actor=f"{team}-user",
        )
        for team in own
    }
    reason = "a slot in the worker (max_concurrency 3), held by"
    eventually(lambda: reason in str(turns.now(submitted["blue"])))
    assert submitted["red"] not in str(turns.now(submitted["blue"]))
    probe.open(*names["red"], *names["blue"])

    for team, turn in submitted.items():
        seen = by_id(turns.ended(turn))["seen"]
        assert (seen["source"], seen["data"]["workspace"]) == (team, team)
        assert seen["data"]["inputs"]["all"]["data"] == [{"name": name} for name in names[team]]
    assert probe.peak() == 3
    with pytest.raises(Refused, match="no source 'red'"):
        turns.submit(plan(branch("a", source="red")), workspace="blue")


def test_a_small_turn_gets_the_next_slots_beside_a_large_one(configure, probe):
    configure(limits={"max_concurrency": 2})
    turns.submit(plan(each("large", [f"n{n}" for n in range(50)])))
    probe.wait_for("n0")
    small = turns.submit(plan(branch("small", "echo")))
    reason = "a slot in the source probe (max_concurrency 1), held by 1 other turn"
    turns.until(small, "small", waiting_for=reason)
    probe.open("n0")
    turns.ended(small)
    assert probe.started()[:2] == ["n0", "small"]


def test_turns_past_the_active_limit_wait_in_the_queue(configure, probe):
    configure(limits={"max_active_turns": 1})
    turns.submit(plan(branch("a")))
    probe.wait_for("a")
    second = turns.submit(plan(branch("b", "echo")))
    turns.until(second, "b", waiting_for="a worker")
    probe.open("a")
    turns.ended(second)
    assert probe.overlaps() == [["a"], ["b"]]


def test_a_sequential_call_that_never_stops_does_not_starve_later_turns():
    turns.run(plan(branch("stuck", "block_alone", timeout=0.1)))
    later = turns.run(plan(branch("again", "block_alone"), branch("other", "echo")))
    assert by_id(later)["again"]["error"]["category"] == "circuit_open"
    assert by_id(later)["other"]["status"] == "succeeded"
