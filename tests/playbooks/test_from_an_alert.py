"""A real Prometheus rule fires through a real Alertmanager, and the turn names the change."""

import os
import subprocess
import time

import pytest

from tests.support.plans import by_id
from tests.support.programs import eventually, free_port
from tests.support.servers.prometheus import alertmanager, prometheus

RULE = {
    "alert": "HighErrorRate",
    "expr": 'sum by (service) (rate(http_requests_total{code="500"}[3m])) > 1',
}


def requests_failing_since(began, now):
    times = range(now - 3600, now, 15)
    name = 'http_requests_total{{service="checkout",code="{}"}}'.format
    return {
        name(200): [(at, 10 * (at - times[0])) for at in times],
        name(500): [(at, (at - times[0]) // 100 + 4 * max(at - began, 0)) for at in times],
    }


def repository_with(folder, commits):
    folder.mkdir()
    git = ["git", "-c", "user.name=deploy-bot", "-c", "user.email=bot@example.com", "-C", folder]
    subprocess.run([*git, "init", "-q"], check=True)
    for at, title in commits:
        dated = os.environ | {"GIT_AUTHOR_DATE": f"{at} +0000", "GIT_COMMITTER_DATE": f"{at} +0000"}
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", title], check=True, env=dated)
    return folder


@pytest.mark.timeout(240)
def test_the_turn_names_the_staged_change_as_its_first_suspect(installation, tmp_path):
    now = int(time.time())
    commits = [
        (now - 2400, "Reword the help"),
        (now - 720, "Shrink the pool"),
        (now - 120, "Add a log"),
    ]
    repo = {"kind": "git", "path": repository_with(tmp_path / "repo", commits)}
    installation.configure({})
    installation.serve()
    token = installation.api.headers["Authorization"].removeprefix("Bearer ")
    webhook = {
        "url": f"{installation.url}/api/alerts/alertmanager",
        "http_config": {"authorization": {"credentials": token}},
    }
    metrics_port = free_port()
    with alertmanager(tmp_path, webhook_configs=[webhook]) as alerts:
        sources = {
            "repo": repo,
            "am": {"kind": "alertmanager", "url": alerts},
            "prom": {"kind": "prometheus", "url": f"http://127.0.0.1:{metrics_port}"},
        }
        rule = {
            "match": {"alertname": "HighErrorRate"},
            "playbook": "service-errors",
            "params": {"service": "${{ alert.labels.service }}"},
        }
        installation.configure(sources, alerts=[rule])
        targets = {"static_configs": [{"targets": [alerts.removeprefix("http://")]}]}
        history = requests_failing_since(now - 600, now)
        with prometheus(
            tmp_path, history, [RULE], metrics_port, alerting={"alertmanagers": [targets]}
        ):
            [listed] = eventually(
                lambda: installation.api.get("/api/turns").json()["items"], 90, 0.5
            )
            turn = installation.turn(listed["id"], wait=60)

    timeline = by_id(turn)["timeline"]["data"]
    assert turn["status"] == "succeeded" and turn["question"].startswith("HighErrorRate")
    assert "Shrink the pool" in timeline["suspects"][0]["title"]
    assert not any("Add a log" in suspect["title"] for suspect in timeline["suspects"])
    assert "alert" in {item["kind"] for item in timeline["items"]}
