"""The product as its users run it: real processes over a home folder of their own."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import httpx2
import psycopg

from tests.support.environment import POSTGRES
from tests.support.plans import PROBES
from tests.support.programs import eventually

ROOT = Path(__file__).parents[2]


class Installation:
    def __init__(self, home, **variables):
        self.home = home
        self.url = None
        self.processes = []
        self.env = {**os.environ, "EVIDENCE_HOME": str(home), **variables}
        if POSTGRES and "DATABASE_URL" not in variables:
            self.env["DATABASE_URL"] = POSTGRES.add_database()

    def configure(self, sources=None, **keys):
        self.home.mkdir(exist_ok=True)
        written = {"sources": {"probe": PROBES} if sources is None else sources, **keys}
        (self.home / "config.yaml").write_text(json.dumps(written, default=str))

    def command(self, *args, stdin=None, **options):
        """Runs to its end."""
        options = {"env": self.env, "text": True, "capture_output": True, "timeout": 60} | options
        return subprocess.run(self._argv(args), input=stdin, **options)

    def start(self, *args, **options):
        """Runs in the background. `process.output()` is what it has printed so far."""
        log = self.home.with_name(f"{self.home.name}-{len(self.processes)}.log")
        with log.open("w") as file:
            options = {"env": self.env, "stdout": file, "stderr": file} | options
            process = subprocess.Popen(self._argv(args), **options)
        process.output = log.read_text
        self.processes.append(process)
        return process

    def serve(self, *args):
        """A restart keeps the address."""
        port = self.url.rpartition(":")[2] if self.url else "0"
        process = self.start("serve", "--port", port, *args)
        self.url = self._printed(process, r"is at (\S+)\n")[1]
        return process

    def worker(self):
        process = self.start("worker")
        self._printed(process, "is running")
        return process

    def sign_in_link(self, *user):
        return self.command("login", *user).stdout.strip()

    def signed_in(self):
        client = httpx2.Client(base_url=self.url, follow_redirects=True, trust_env=False)
        client.get(self.sign_in_link()).raise_for_status()
        return client

    def sql(self, statement):
        with closing(self._connect()) as database:
            cursor = database.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
            database.commit()
        return rows

    @contextmanager
    def writes_held(self):
        """No process is in the middle of a commit to a turn, and none can begin one."""
        lock = "LOCK planner_turn" if self.env.get("DATABASE_URL") else "BEGIN IMMEDIATE"
        with closing(self._connect()) as database:
            database.execute(lock)
            yield

    def expire_leases(self):
        """Spares a test the ten seconds after a kill."""
        self.sql("UPDATE planner_turn SET lease_until = 0")
        if self.env.get("DATABASE_URL"):
            self.sql("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '1 min'")

    def is_paused(self, process):
        return os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None

    @cached_property
    def api(self):
        token = self.command("token", "tester").stdout.strip()
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=70, trust_env=False)

    def submit(self, plan, **body):
        reply = self.api.post("/api/turns", json={"plan": plan, **body})
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def turn(self, turn, wait=0):
        return self.api.get(f"/api/turns/{turn}", params={"wait": wait}).raise_for_status().json()

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        if "api" in vars(self):
            self.api.close()

    def _connect(self):
        if url := self.env.get("DATABASE_URL"):
            return psycopg.connect(url)
        return sqlite3.connect(self.home / "evidence.sqlite3", timeout=20)

    def _argv(self, args):
        return [sys.executable, str(ROOT / "manage.py"), *map(str, args)]

    def _printed(self, process, pattern):
        def look():
            assert process.poll() is None, process.output()
            return re.search(pattern, process.output())

        return eventually(look, timeout=60)
