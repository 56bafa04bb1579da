"""A real Gitea on loopback. Its routes for commits and pull requests follow GitHub's."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.support.programs import answers, free_port, require_program, serving

OWNER, PASSWORD = "deploy-bot", secrets.token_hex(12)

_CONFIGURATION = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DOMAIN = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[api]
DEFAULT_PAGING_NUM = 2
[git]
COMMITS_RANGE_SIZE = 2
[cron.update_checker]
ENABLED = false
"""


@contextmanager
def gitea():
    """Yields a client of its API, signed in with a token. Its pages hold two entries."""
    program = require_program("gitea", "gitea")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "app.ini").write_text(_CONFIGURATION.format(port=port))
        user = {}
        if os.geteuid() == 0:
            user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
            for path in (home, home / "app.ini"):
                shutil.chown(path, "nobody", "nogroup")
        command = [program, "--work-path", folder, "--config", str(home / "app.ini")]
        options = {"env": {"PATH": os.environ["PATH"], "HOME": folder}, **user}
        with serving([*command, "web"], answers(f"{url}/api/healthz"), home, **options):
            create = ["admin", "user", "create", "--must-change-password=false", "--access-token"]
            create += ["--username", OWNER, "--email", f"{OWNER}@example.com"]
            create += ["--password", PASSWORD]
            printed = subprocess.check_output([*command, *create], cwd=home, text=True, **options)
            token = printed.partition("created...")[2].split()[0]
            headers = {"Authorization": f"Bearer {token}"}
            with httpx2.Client(
                base_url=f"{url}/api/v1", headers=headers, trust_env=False, timeout=60
            ) as client:
                yield client
