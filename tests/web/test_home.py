import time

from planner.models import Turn, Worker
from tests.support import turns
from tests.support.plans import branch, plan


def test_running_turns_are_shown_to_their_workspace_alone(signed_in, worker, probe):
    turn = turns.submit(plan(branch("a", "echo"), branch("b", depends_on=["a"])))
    probe.wait_for("b")
    live = signed_in("viewer").get("/live").text
    assert turn in live and "1 running" in live and "1 succeeded" in live
    assert turn not in signed_in("outsider").get("/live").text
    assert signed_in(None).get("/live").status_code == 403


def test_a_silent_worker_and_its_turn_are_pointed_out(signed_in):
    turns.submit(plan(branch("a")))
    Turn.objects.update(status="running")
    Worker.objects.create(name="w", seen_at=time.time() + 60, slots=8, slots_in_use=3)
    client = signed_in("viewer")
    live = client.get("/live").text
    assert "healthy" in live and "3 of 8 slots" in live and "No worker" not in live
    Worker.objects.update(seen_at=time.time() - 60)
    live = client.get("/live").text
    assert "not reporting" in live and "No worker" in live and "worker stopped reporting" in live
