"""What can be checked of deploy/ with no running systemd or Docker engine."""

import json
import shutil
import subprocess
import sys

from tests.installing.conftest import run
from tests.support.installation import ROOT
from tests.support.programs import require_program


def test_systemd_has_nothing_to_say_about_the_units(tmp_path):
    folder = shutil.copytree(ROOT / "deploy" / "systemd", tmp_path / "units")
    for unit in folder.glob("*.service"):  # it checks that each program exists
        unit.write_text(unit.read_text().replace("/opt/evidence-planner/", f"{sys.prefix}/"))
    analyze = require_program("systemd-analyze", "systemd")
    units = [str(unit).replace("@.", "@1.") for unit in folder.iterdir() if unit.is_file()]
    done = subprocess.run([analyze, "verify", *units], capture_output=True, text=True)
    about_ours = [line for line in done.stderr.splitlines() if "evidence-planner" in line]
    assert (done.returncode, about_ours) == (0, [])
    for service in (unit for unit in units if unit.endswith(".service")):
        # Exposure is out of 100. Without the shared drop-in it is about 90.
        run(analyze, "security", "--offline=true", "--threshold=20", service)


def test_compose_gives_every_process_the_same_database_and_key(tmp_path):
    folder = shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    config = [require_program("docker-compose", "docker-compose"), "config", "--format=json"]
    (folder / ".env").write_text("POSTGRES_PASSWORD=one\n")
    refused = subprocess.run(config, cwd=folder, capture_output=True, text=True)
    assert refused.returncode and "EVIDENCE_SECRET_KEY" in refused.stderr

    (folder / ".env").write_text("POSTGRES_PASSWORD=one\nEVIDENCE_SECRET_KEY=two\n")
    services = json.loads(run(*config, cwd=folder))["services"]
    shared = services["web"]["environment"]
    assert services["worker"]["environment"] == shared
    assert shared["EVIDENCE_SECRET_KEY"] == "two"
    assert shared["DATABASE_URL"] == "postgresql://evidence:one@postgres/evidence"
    assert services["postgres"]["environment"]["POSTGRES_PASSWORD"] == "one"
    assert [name for name, service in services.items() if "ports" in service] == ["web"]


def test_the_first_configuration_is_accepted(installation):
    written = (ROOT / "deploy" / "config" / "config.yaml").read_text()
    (installation.home / "playbooks").mkdir(parents=True)  # as the units and the image do
    moved = written.replace("/var/lib/evidence-planner", str(installation.home))
    (installation.home / "config.yaml").write_text(moved)
    done = installation.command("tools")
    assert done.returncode == 0 and "analyze.timeline" in done.stdout, done.stderr
