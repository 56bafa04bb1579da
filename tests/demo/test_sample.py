import socket

import pytest

from planner.demo import service, staging
from planner.intake.sample import start_sample
from planner.store import accounts
from tests.support import turns


def test_the_sample_finds_the_bad_commit_through_the_real_tools(worker):
    turn = start_sample(accounts.first_admin())
    timeline = turns.until(turn, "timeline", status="succeeded")["data"]
    deploy, commit = timeline["suspects"][:2]
    assert (deploy["kind"], commit["title"]) == ("deploy", "Tighten the payment timeout")
    symptoms = {item["kind"]: item for item in timeline["items"] if item["role"] == "symptom"}
    assert symptoms["shift"]["title"].startswith("checkout_error_rate went from 0 to ")
    assert "payment timed out" in symptoms["pattern"]["title"]
    gaps = {gap["branch"]: gap["status"] for gap in timeline["missing"]}
    assert gaps == {"traces": "timed_out", "flags": "failed"}
    assert "test_slow_provider" in turns.until(turn, "ci-logs")["data"]["lines"][0]["text"]
    assert turns.until(turn, "deploy")["data"]["json"]["sha"] == commit["sha"]
    change = turns.until(turn, "change", status="succeeded")
    assert "+PAYMENT_TIMEOUT_MS = 300\n" in change["data"]["text"]
    assert turns.now(turn)["workspace"] == "demo"


@pytest.mark.parametrize("taken", [False, True])
def test_the_service_keeps_its_last_port_unless_that_is_taken(tmp_path, taken):
    with socket.create_server(("127.0.0.1", 0)) as other:
        last = other.getsockname()[1]
        (tmp_path / "port").write_text(str(last))
        if not taken:
            other.close()
        url = service.service_url(tmp_path)
    assert url.endswith(f":{last}") != taken
    assert url == f"http://127.0.0.1:{(tmp_path / 'port').read_text()}"


def test_old_runs_are_cleared_away(tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "RUNS_KEPT", 2)
    runs = [staging.stage_incident(tmp_path) for _ in range(3)]
    for folder in ("logs", "repo/refs/heads"):
        assert {path.name for path in (tmp_path / folder).iterdir()} == set(runs[1:])
