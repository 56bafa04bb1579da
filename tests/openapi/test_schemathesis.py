import json
import os
import subprocess
import sys
from pathlib import Path

# `make fuzz` sets it, for a long run with a new seed.
SECONDS = os.environ.get("FUZZ_SECONDS")
# Walking every boundary of the plan format takes longer than all the rest, so only that run does.
QUICK = """
seed = 1
generation.max-examples = 5

[[operations]]
include-operation-id = "start_turn"
phases.coverage.enabled = false
"""


def test_the_api_keeps_to_its_document(site, turns, tmp_path):
    by_operation = {
        "any": turns.partial,
        "export_turn": turns.reported,
        "accept_proposal": turns.proposed,
        "approve_call": turns.to_approve,
        "deny_call": turns.to_deny,
        "cancel_turn": turns.to_cancel,
    }
    token = site.command("token", "fuzzer", "--role", "admin").stdout.strip()
    (tmp_path / "schemathesis.toml").write_text("" if SECONDS else QUICK)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/openapi.json"),
        f"--header=Authorization: Bearer {token}",
        "--generation-database=none",
        "--suppress-health-check=all",  # they judge the speed of generating, not the API
        *([f"--max-time={SECONDS}", "--continue-on-failure"] if SECONDS else []),
    ]
    env = os.environ | {
        "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("hooks.py")),
        "TURNS_BY_OPERATION": json.dumps(by_operation),
        "NO_PROXY": "*",
    }
    assert subprocess.run(command, cwd=tmp_path, env=env).returncode == 0
