"""Loaded before Django is, so that no test can touch the user's own data or configuration.

With TEST_DATABASE=postgresql, the tests run on a PostgreSQL server that is started here.
"""

import atexit
import os
import shutil
import tempfile
from contextlib import ExitStack

from tests.support.servers.postgres import PostgresServer, postgres_server

_home = tempfile.mkdtemp(prefix="evidence-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for name in [name for name in os.environ if name.startswith(("EVIDENCE_", "OTEL_"))]:
    del os.environ[name]
os.environ["EVIDENCE_HOME"] = _home
os.environ["DJANGO_SETTINGS_MODULE"] = "evidence_site.settings"
os.environ.pop("DATABASE_URL", None)
os.environ.pop("REDIS_URL", None)

POSTGRES = None
if os.environ.get("TEST_DATABASE") == "postgresql":
    if "PYTEST_XDIST_WORKER" not in os.environ:  # its workers share the one server
        _running = ExitStack()
        atexit.register(_running.close)
        os.environ["TEST_POSTGRES_PORT"] = str(_running.enter_context(postgres_server()).port)
    POSTGRES = PostgresServer(int(os.environ["TEST_POSTGRES_PORT"]))
    os.environ["DATABASE_URL"] = POSTGRES.url()
