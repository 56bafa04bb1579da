"""Locks that hold across processes and hosts."""

import fcntl
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection


def take_turns(name: str) -> None:
    """Until this transaction ends, others that give the same name wait. On SQLite all do."""
    if connection.vendor == "postgresql":
        _ask("pg_advisory_xact_lock", name)


@contextmanager
def alone(name: str) -> Iterator[None]:
    """For work that spans transactions. It waits for as long as it takes."""
    if connection.vendor == "postgresql":
        while not _ask("pg_try_advisory_lock", name):
            time.sleep(0.1)
        try:
            yield
        finally:
            _ask("pg_advisory_unlock", name)
    else:
        with (settings.EVIDENCE_HOME / f"{name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _ask(function: str, name: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [zlib.crc32(f"evidence {name}".encode())])
        return bool(cursor.fetchone()[0])
