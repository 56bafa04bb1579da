"""Reads a SQLite file that may be in use, without changing it."""

import asyncio
import json
import math
import sqlite3
import stat
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from planner.engine.limits import MAX_REPLY_BYTES
from planner.sources.sql.rows import MAX_ROW_BYTES, Rows
from planner.sources.sql.statement import SQLITE, Params, Statement, read_statement
from planner.sources.sql.stopping import finish_or_stop
from planner.tools import ToolError
from planner.tools.threads import run_blocking

# The read-only file refuses writes when they run. They have to compile, since virtual tables
# such as json_each and R*Tree prepare some as they open.
_ACTIONS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_RECURSIVE,
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_UPDATE,
    sqlite3.SQLITE_DELETE,
}
_REFUSED_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_PRAGMAS_THAT_REPORT = {
    *("table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo"),
    *("foreign_key_list", "foreign_key_check", "integrity_check", "quick_check"),
    *("compile_options", "database_list", "page_count", "freelist_count", "data_version"),
}
_PRAGMAS_THAT_SET_A_GIVEN_VALUE = {
    *("application_id", "auto_vacuum", "encoding", "journal_mode", "page_size"),
    *("schema_version", "user_version"),
}

# A view over a dropped table makes table_xinfo fail, so `table` is applied first.
_SCHEMA = r"""
WITH t AS MATERIALIZED (
  SELECT name FROM sqlite_master
  WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
    AND (:table IS NULL OR lower(:table) IN (lower(name), 'main.' || lower(name)))
)
SELECT 'main' AS schema, t.name AS "table", c.name AS "column", c.type,
  NOT c."notnull" AS nullable, c.pk > 0 AS primary_key
FROM t, pragma_table_xinfo(t.name) AS c WHERE c.hidden <> 1 ORDER BY t.name, c.cid
"""


class Sqlite:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.label = path.name

    async def query(self, sql: str, params: Params, limit: int, seconds: float) -> Rows:
        reading = _Reading(self._path)
        work = asyncio.create_task(run_blocking(reading.run, sql, params, limit))
        try:
            return await finish_or_stop(work, seconds, reading.interrupt, every=0.05)
        except ToolError as error:
            if error.category == "timeout" and reading.is_locked_out:
                raise ToolError("timeout", f"{self._path} stayed locked by a writer") from None
            raise

    async def schema(self, table: str | None, limit: int, seconds: float) -> Rows:
        rows = await self.query(_SCHEMA, {"table": table}, limit, seconds)
        for row in rows.items:
            row.update(nullable=bool(row["nullable"]), primary_key=bool(row["primary_key"]))
        return rows

    async def describe(self, seconds: float) -> str:
        await self.query("SELECT count(*) FROM sqlite_master", {}, 1, seconds)
        return f"SQLite {sqlite3.sqlite_version}, reading {self._path}"


class _Reading:
    """One statement on a connection of its own. Only `interrupt` is for another thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._closing = threading.Lock()
        self._stopped = threading.Event()
        self._refused = "It"
        self.is_locked_out = False

    def interrupt(self) -> None:
        self._stopped.set()
        with self._closing, suppress(sqlite3.ProgrammingError):  # it is closed already
            if self._connection:
                self._connection.interrupt()

    def run(self, sql: str, params: Params, limit: int) -> Rows:
        statement = read_statement(sql, params, SQLITE)
        try:
            connection = self._connection = self._open()
            while True:
                try:
                    return _fetch(connection, statement, Rows(limit))
                except sqlite3.OperationalError as error:
                    # SQLite's own wait for a lock cannot be interrupted.
                    self.is_locked_out = _code(error) == sqlite3.SQLITE_BUSY
                    if not self.is_locked_out or self._stopped.wait(0.02):
                        raise
        except sqlite3.Error as error:
            raise self._explain(error) from None
        except (OverflowError, UnicodeError) as error:
            raise ToolError("bad_request", f"SQLite cannot take a value: {error}") from None
        finally:
            with self._closing:
                if self._connection:
                    self._connection.close()

    def _open(self) -> sqlite3.Connection:
        try:
            # The file is not opened to find out: closing it would drop this process's locks on it.
            if not stat.S_ISREG(self._path.stat().st_mode):
                raise ToolError("unreachable", f"Cannot open {self._path}: it is not a file")
        except OSError as error:
            raise ToolError("unreachable", f"Cannot open {self._path}: {error.strerror}") from None
        uri = f"{self._path.as_uri()}?mode=ro"
        connection = sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None)
        connection.text_factory = lambda text: text.decode(errors="replace")
        connection.execute("PRAGMA query_only = ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.set_authorizer(self._authorize)
        return connection

    def _authorize(self, action: int, first: str | None, second: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_PRAGMA:
            name = str(first).lower()
            only_asks = second is None and name in _PRAGMAS_THAT_SET_A_GIVEN_VALUE
            is_allowed, subject = only_asks or name in _PRAGMAS_THAT_REPORT, f"This PRAGMA {name}"
        elif action == sqlite3.SQLITE_FUNCTION:
            is_allowed, subject = str(second).lower() not in _REFUSED_FUNCTIONS, f"{second}()"
        else:
            is_allowed, subject = action in _ACTIONS, "The statement"
        if is_allowed:
            return sqlite3.SQLITE_OK
        self._refused = subject
        return sqlite3.SQLITE_DENY

    def _explain(self, error: sqlite3.Error) -> ToolError:
        code = _code(error)
        if code == sqlite3.SQLITE_AUTH or str(error).startswith("not authorized"):
            return ToolError("denied", f"{self._refused} is refused: the source is read-only")
        if getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY":
            return ToolError("denied", f"The source is read-only: {error}")
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            advice = "check the permissions on it, its -wal and -shm files and its folder"
            return ToolError("unreachable", f"Cannot open {self._path}: {error}; {advice}")
        if code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_RANGE):
            return ToolError("bad_request", f"SQLite refused the statement: {error}")
        return ToolError("source_error", f"Cannot read {self._path}: {error}")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF


def _fetch(connection: sqlite3.Connection, statement: Statement, rows: Rows) -> Rows:
    values = [json.dumps(v) if isinstance(v, dict | list) else v for v in statement.values]
    longest = min(MAX_ROW_BYTES, MAX_REPLY_BYTES // _width(connection, statement, values))
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
    try:
        cursor = connection.execute(statement.text, values)
        rows.name_columns([column[0] for column in cursor.description or ()])
        for row in cursor:
            if not rows.add([_as_json(value) for value in row]):
                break
    except sqlite3.DataError:
        rows.stop_for_size(f"a value is longer than {longest:,} bytes")
    return rows


def _width(connection: sqlite3.Connection, statement: Statement, values: list[Any]) -> int:
    """How many columns it returns. Running it to find out would already build a whole row."""
    if statement.verb in ("explain", "pragma"):
        return 1
    program = connection.execute(f"EXPLAIN {statement.text}", values)
    return max((step[3] for step in program if step[1] == "ResultRow"), default=1)


def _as_json(value: Any) -> Any:
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value
