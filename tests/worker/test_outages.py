"""Trouble of our own is never a tool's failure."""

import resource
import time
from contextlib import contextmanager

import pytest
from django.db import OperationalError, connection, transaction

from planner.store import journal, leases, trouble
from planner.store.committing import Committer
from planner.tools import gate
from planner.worker import heartbeat, runs
from tests.support import turns
from tests.support.environment import POSTGRES
from tests.support.plans import branch, by_id, plan, statuses
from tests.support.programs import eventually


@contextmanager
def writes_held():
    with transaction.atomic():  # which on SQLite is enough
        if POSTGRES:
            connection.cursor().execute(
                "LOCK planner_turn, procrastinate_workers IN EXCLUSIVE MODE"
            )
        yield


@pytest.mark.skipif(bool(POSTGRES), reason="the server's disk is not this process's")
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

    async def lost(*_):
        refusals.append(1)
        raise OperationalError("the server has gone away")

    with monkeypatch.context() as patch:
        patch.setattr(Committer, "commit", lost)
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
    commit = Committer.commit

    async def unconfirmed(*given):
        monkeypatch.setattr(Committer, "commit", commit)
        await commit(*given)
        raise OperationalError("the connection broke")

    monkeypatch.setattr(Committer, "commit", unconfirmed)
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


def test_a_commit_that_waits_for_the_lock_is_not_the_next_calls_timeout(worker, probe):
    turn = turns.submit(plan(branch("a"), branch("b", "echo", depends_on="a", timeout=1.5)))
    probe.wait_for("a")
    with writes_held():
        probe.open("a")
        eventually(probe.ended)
        time.sleep(2.5)
    assert statuses(turns.ended(turn)) == {"a": "succeeded", "b": "succeeded"}


def test_a_lease_that_ran_out_while_nobody_could_write_stays_with_its_holder(
    start_worker, probe, monkeypatch
):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 3)
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.5)
    start_worker()
    turn = turns.submit(plan(branch("a")))
    probe.wait_for("a")
    for _ in range(3):
        start_worker()
    with writes_held():
        time.sleep(4)
    probe.open("a")
    assert by_id(turns.ended(turn))["a"]["attempts"] == 1


def test_a_worker_whose_loop_is_blocked_says_where_and_lets_another_take_over(
    start_worker, probe, monkeypatch, caplog
):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 2)
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.3)
    monkeypatch.setattr(heartbeat, "SECONDS_TO_BE_STUCK", 1)
    start_worker()
    turn = turns.submit(plan(branch("a", "block_the_loop")))
    probe.wait_for("a")
    start_worker()
    probe.wait_for("a", times=2)
    probe.open("a")
    assert turns.ended(turn)["status"] == "succeeded"
    assert "in block_the_loop" in caplog.text
