"""Real processes, killed, stopped and paused."""

import json
import signal
import time

import pytest

from tests.support.plans import branch, by_id, each, plan
from tests.support.programs import eventually

NAMES = ["done", "one", "two", "queued"]


def four_calls(prefix, first):
    calls = [branch(prefix + name, first if name == "done" else "hold") for name in NAMES]
    return plan(*calls, max_parallel=2)


def test_after_a_kill_only_the_running_calls_run_again(installation, probe):
    (books := installation.home / "books").mkdir(parents=True)
    nested = plan(each("all", [f"nested-{name}" for name in NAMES], max_parallel=2))
    (books / "nested.yaml").write_text(json.dumps(nested))
    installation.configure(playbooks=books)
    server = installation.serve()
    probe.open("nested-done")
    submitted = {
        "flat-": installation.submit(four_calls("flat-", "echo")),
        "failed-": installation.submit(four_calls("failed-", "fail")),
        "nested-": installation.submit(plan({"id": "book", "playbook": "nested"})),
    }
    probe.wait_for(*(prefix + name for prefix in submitted for name in ("one", "two")))
    before = {prefix: by_id(installation.turn(turn)) for prefix, turn in submitted.items()}

    server.kill()
    killed_at = time.time()
    server.wait()
    probe.open(*(prefix + name for prefix in submitted for name in NAMES))
    installation.serve()

    for prefix, turn in submitted.items():
        after = by_id(installation.turn(turn, wait=60))
        calls = [found for found in after.values() if not found["children"]]
        starts = [probe.starts(prefix + name) for name in NAMES]
        assert list(map(len, starts)) == [call["attempts"] for call in calls] == [1, 2, 2, 1]
        assert [{s["call_id"] for s in own} for own in starts] == [{c["call_id"]} for c in calls]
        assert [call["data"] for call in calls[1:]] == [{"name": prefix + n} for n in NAMES[1:]]
        assert calls[0] == before[prefix][calls[0]["id"]]
        assert calls[0]["status"] == ("failed" if prefix == "failed-" else "succeeded")
        assert starts[1][1]["at"] <= starts[2][1]["at"] <= starts[3][0]["at"]
        assert starts[1][1]["at"] - killed_at < 15


def test_sigterm_hands_turns_back_at_once(installation, probe):
    installation.configure()
    installation.serve("--no-worker")
    first = installation.worker()
    turn = installation.submit(plan(branch("done", "echo"), branch("a"), branch("b", "block")))
    probe.wait_for("a", "b")

    first.terminate()
    assert first.wait(10) == 0
    assert installation.turn(turn)["status"] == "queued"
    assert installation.sql("SELECT lease_until FROM planner_turn") == [(0,)]
    probe.open("a", "b")
    installation.worker()
    found = by_id(installation.turn(turn, wait=30))
    assert [(call["status"], call["attempts"]) for call in found.values()] == [
        ("succeeded", 1),
        ("succeeded", 2),
        ("succeeded", 2),
    ]


def test_a_worker_that_wakes_after_a_takeover_writes_nothing(installation, probe):
    installation.configure()
    installation.serve("--no-worker")
    sleeper = installation.worker()
    turn = installation.submit(plan(branch("a", timeout=99), branch("b", "hold", depends_on="a")))
    probe.wait_for("a")
    # Holding the write lock makes sure that the pause falls between commits.
    with installation.writes_held():
        sleeper.send_signal(signal.SIGSTOP)
        eventually(lambda: installation.is_paused(sleeper))

    successor = installation.worker()
    probe.open("a")
    probe.wait_for("b")
    written = installation.sql("SELECT * FROM planner_journalentry ORDER BY id")
    sleeper.send_signal(signal.SIGCONT)
    eventually(lambda: probe.ended().count("a") == 2)
    sleeper.terminate()
    assert sleeper.wait(10) == 0
    assert installation.sql("SELECT * FROM planner_journalentry ORDER BY id") == written

    probe.open("b")
    assert installation.turn(turn, wait=30)["status"] == "succeeded"
    assert [start["pid"] for start in probe.starts("b")] == [successor.pid]


@pytest.mark.parametrize("bystander_first", [True, False])
def test_a_call_that_keeps_killing_its_worker_is_given_up_only_once_alone(
    installation, probe, bystander_first
):
    installation.configure()
    installation.serve("--no-worker")
    plans = [plan(branch("bystander")), plan(branch("killer", "kill_worker"), branch("sibling"))]
    submitted = [installation.submit(one) for one in plans[:: 1 if bystander_first else -1]]

    for deaths in range(1, 4):
        assert installation.start("worker").wait(60) == -signal.SIGKILL
        installation.expire_leases()
        if deaths == 2:
            probe.open("bystander", "sibling")
    installation.worker()

    found = {}
    for turn in submitted:
        found |= by_id(installation.turn(turn, wait=30))
    assert (found["killer"]["error"]["category"], found["killer"]["attempts"]) == ("interrupted", 3)
    assert found["sibling"]["status"] == found["bystander"]["status"] == "succeeded"
    last = [event for event in probe.events() if event["pid"] == probe.starts("killer")[-1]["pid"]]
    assert [event["event"] for event in last] == ["start", "end"] * (len(last) // 2) + ["start"]
