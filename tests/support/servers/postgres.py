"""A real PostgreSQL server on loopback. Every role needs a password."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psycopg

from tests.support.programs import free_port, require_program, restartable, serving

PASSWORD = "c0rrect/horse@battery"


@dataclass
class PostgresServer:
    port: int
    stopped: Callable | None = None
    """A context manager, for which the server is down as after a power cut."""

    def url(self, role="postgres", database="postgres", password=PASSWORD):
        return f"postgresql://{role}:{quote(password, safe='')}@127.0.0.1:{self.port}/{database}"

    def connect(self, role="postgres", database="postgres"):
        return psycopg.connect(self.url(role, database), autocommit=True)

    def run(self, sql, database="postgres"):
        """As the superuser. Returns the rows, if there are any."""
        with self.connect(database=database) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def add_database(self):
        """Returns the URL of a new, empty one."""
        self.run(f"CREATE DATABASE {(name := f'd{secrets.token_hex(6)}')}")
        return self.url(database=name)

    def add_role(self, name, options=""):
        """Returns its URL."""
        self.run(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}' {options}")
        return self.url(name)


@contextlib.contextmanager
def postgres_server(*settings):
    initdb, postgres = (require_program(name, "postgresql") for name in ("initdb", "postgres"))
    with tempfile.TemporaryDirectory() as name:
        folder, owner = Path(name), {}
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            owner = {"user": "nobody", "group": "nogroup", "extra_groups": []}
            for path in (folder, folder / "password"):
                shutil.chown(path, "nobody", "nogroup")
        options = "-D data -U postgres -A scram-sha-256 --pwfile password -E UTF8 --locale C -N"
        subprocess.run(
            [initdb, *options.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL, **owner
        )
        server = PostgresServer(free_port())
        arguments = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", server.port, "-k", "", "-F"]
        arguments += [f"--{setting}" for setting in settings]

        @contextlib.contextmanager
        def running():
            with serving(arguments, lambda: server.run("SELECT 1"), folder, **owner) as process:
                try:
                    yield
                finally:
                    # Unlike a kill, this takes the backends and the shared memory with it.
                    process.send_signal(signal.SIGQUIT)
                    process.wait(30)

        with restartable(running) as server.stopped:
            yield server
