"""Trouble of our own is never a tool's failure."""

import resource

import pytest
from django.db import OperationalError

from planner.store import journal, trouble, writes
from planner.tools import gate
from planner.worker import runs
from tests.support import turns
from tests.support.plans import branch, by_id, plan, statuses
from tests.support.programs import eventually


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_turn_waits_out_a_disk_that_takes_no_more(installation, probe):
    installation.configure()
    server = installation.serve()
    browser = installation.signed_in()
    turn = installation.submit(plan(branch("a"), branch("b", "echo", depends_on="a"), timeout=20))
    probe.wait_for("a")

    usual = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (4000, usual[1]))
    probe.open("a")
    eventually(lambda: "the database cannot be used" in browser.get(f"/turns/{turn}").text.lower())
    assert probe.started() == ["a"]

    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, usual)
    assert statuses(installation.turn(turn, wait=30)) == {"a": "succeeded", "b": "succeeded"}
    assert probe.started() == ["a", "b"]


def test_an_outage_longer_than_the_turns_timeout_loses_nothing(worker, probe, monkeypatch):
    turn = turns.submit(plan(branch("a"), branch("b", "echo", depends_on="a"), timeout=3))
    probe.wait_for("a")
    refusals = []

    def lost(_):
        refusals.append(1)
        raise OperationalError("the server has gone away")

    with monkeypatch.context() as patch:
        patch.setattr(writes, "commit", lost)
        probe.open("a")
        eventually(lambda: len(refusals) > 7)
        assert "the server has gone away" in trouble.notice_for(turn)
        assert statuses(turns.now(turn)) == {"a": "running", "b": "pending"}
    assert turns.ended(turn)["status"] == "succeeded"
    assert probe.started() == ["a", "b"]
    assert journal.state_of(turn).outages[0].seconds > 3


def test_a_write_that_landed_without_confirmation_is_not_made_twice(worker, probe, monkeypatch):
    turn = turns.submit(plan(branch("a"), branch("b", "echo", depends_on="a")))
    probe.wait_for("a")
    commit = writes.commit

    def unconfirmed(batch):
        monkeypatch.setattr(writes, "commit", commit)
        commit(batch)
        raise OperationalError("the connection broke")

    monkeypatch.setattr(writes, "commit", unconfirmed)
    probe.open("a")
    document = turns.ended(turn)
    assert document["status"] == "succeeded"
    assert document["scorecard"]["partial_result_retention"] == 1
    assert probe.started() == ["a", "b"]


def test_a_fault_in_the_workers_own_code_holds_up_only_its_turn(worker, monkeypatch):
    pack = gate.pack

    def faulty(result, *rest):
        return 1 / 0 if result.data == "trigger" else pack(result, *rest)

    monkeypatch.setattr(runs, "SECONDS_AFTER_FAULT", 1)
    monkeypatch.setattr(gate, "pack", faulty)
    turn = turns.submit(plan(branch("a", "echo", {"value": "trigger"})))
    eventually(lambda: "ZeroDivisionError" in (trouble.notice_for(turn) or ""))
    assert turns.run(plan(branch("other", "echo")))["status"] == "succeeded"
    assert by_id(turns.now(turn))["a"]["error"] is None

    monkeypatch.setattr(gate, "pack", pack)
    assert turns.ended(turn)["status"] == "succeeded"
