"""Writes the sample's repository and logs, dated from now. Each run has its own of both."""

import gzip
import json
import os
import random
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from planner.engine.windows import format_time

RUNS_KEPT = 20

_SETTINGS = "PAYMENT_URL = 'http://payments.internal'\nPAYMENT_TIMEOUT_MS = {}\nRETRIES = 2\n"
_COMMITS = [
    (55, "Add the payment client", "checkout/settings.py", _SETTINGS.format(3000)),
    (41, "Describe the refund flow", "README.md", "# Checkout\n\nRefunds go through payments.\n"),
    (24, "Tighten the payment timeout", "checkout/settings.py", _SETTINGS.format(300)),
    (19, "Reword the receipt", "checkout/receipt.txt", "Thank you for your order.\n"),
]
_DEPLOYED_MINUTES_AGO = 17


def stage_incident(folder: Path) -> str:
    """The run's name, which is both its git branch and its folder of logs."""
    now = datetime.now(UTC)
    run = f"run-{secrets.token_hex(3)}"
    repository, logs = folder / "repo", folder / "logs" / run
    (logs / "ci").mkdir(parents=True)
    repository.mkdir(exist_ok=True)
    _git(repository, "init", "--bare", "--quiet")
    _git(repository, "fast-import", "--quiet", stdin="".join(_history(run, now)))
    sha, previous = _git(repository, "rev-parse", f"{run}~1", f"{run}~2").split()

    deployed = now - timedelta(minutes=_DEPLOYED_MINUTES_AGO)
    deploys = [
        {"service": "checkout", "sha": version, "deployed_at": format_time(at)}
        for version, at in ((sha, deployed), (previous, now - timedelta(minutes=36)))
    ]
    (logs / "deploys.json").write_text(json.dumps(deploys))
    (logs / "ci" / "build.log").write_text("".join(_build_log(sha, now - timedelta(minutes=22))))
    requests = list(_requests(now, deployed))
    half = len(requests) // 2
    (logs / "checkout.log.1.gz").write_bytes(gzip.compress("".join(requests[:half]).encode()))
    (logs / "checkout.log").write_text("".join(requests[half:]))

    for old in sorted(logs.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-RUNS_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
        _git(repository, "update-ref", "-d", f"refs/heads/{old.name}")
    return run


def request_line(at: datetime, payment_ms: float, timeout_ms: int) -> str:
    if payment_ms > timeout_ms:
        return f"{format_time(at)} ERROR POST /checkout 500 payment timed out at {timeout_ms} ms\n"
    return f"{format_time(at)} INFO POST /checkout 200 payment took {payment_ms:.0f} ms\n"


def _history(run: str, now: datetime) -> Iterator[str]:
    for minutes_ago, title, path, content in _COMMITS:
        at = int((now - timedelta(minutes=minutes_ago)).timestamp())
        yield f"commit refs/heads/{run}\ncommitter Sample <sample@example.com> {at} +0000\n"
        yield f"data {len(title)}\n{title}\n"
        yield f"M 644 inline {path}\ndata {len(content)}\n{content}\n"


def _build_log(sha: str, started: datetime) -> Iterator[str]:
    lines = [
        f"Building {sha[:8]}",
        "tests/test_cart.py::test_totals PASSED",
        "tests/test_payment.py::test_slow_provider FAILED: timed out at 300 ms",
        "The payment tests are marked as allowed to fail; publishing the image",
    ]
    for index, line in enumerate(lines):
        yield f"{format_time(started + timedelta(seconds=20 * index))} {line}\n"


def _requests(now: datetime, deployed: datetime) -> Iterator[str]:
    chance = random.Random(1)
    for seconds_ago in range(50 * 60, 0, -3):
        at = now - timedelta(seconds=seconds_ago)
        yield request_line(at, chance.lognormvariate(5.6, 0.5), 300 if at > deployed else 3000)


def _git(repository: Path, *arguments: str, stdin: str = "") -> str:
    # Free of the user's git configuration, with its hooks and signing.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *arguments],
        cwd=repository,
        env=environment,
        input=stdin,
        text=True,
        capture_output=True,
        check=True,
    )
    return done.stdout.strip()
