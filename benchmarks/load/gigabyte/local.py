"""Sources on the worker's machine: files, programs, git, SQLite and MCP over stdio."""

import gzip
import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.load.gigabyte.case import MEGABYTE, MEGABYTES, Case, Stage, log, one_line
from tests.support.installation import ROOT

Content = Callable[[], Iterator[bytes]]

_ANALYSES = [
    {"id": "patterns", "tool": "analyze.patterns", "after": ["big"], "timeout": "5m"},
    {"id": "timeline", "tool": "analyze.timeline", "after": ["big", "patterns"], "timeout": "5m"},
]


def _write(path: Path, content: Content) -> Path:
    with (
        gzip.open(path, "wb", compresslevel=1) if path.suffix == ".gz" else path.open("wb") as file
    ):
        file.writelines(content())
    return path


def files(name: str, content: Content, outcome: str, then: Any = (), **args: Any) -> Stage:
    def stage(folder: Path, _: ExitStack) -> Case:
        _write(folder / name, content)
        source = {"kind": "files", "root": folder}
        return Case(source, "read", {"path": name, "limit": 100_000, **args}, outcome, then)

    return stage


def program(evidence_type: str, outcome: str, folder: Path, _: ExitStack) -> Case:
    command = ["cat", _write(folder / "app.log", log)]
    tool = {"command": command, "description": "Prints a log.", "side_effect_level": "read_only"}
    source = {"kind": "command", "tools": {"cat": tool | {"evidence_type": evidence_type}}}
    return Case(source, "cat", {}, outcome)


def git(count: int, tool: str, outcome: str, **args: Any) -> Stage:
    """A packed repository, whose last commit adds the gigabyte as `count` files."""

    def stage(folder: Path, _: ExitStack) -> Case:
        def run(*arguments: str) -> None:
            settings = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
            command = ["git", *settings, "-c", "core.compression=1", *arguments]
            subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, check=True)

        run("init", "--quiet", "--initial-branch=main")
        run("commit", "--quiet", "--allow-empty", "--message=Start")
        blocks = log()
        for number in range(count):
            with (folder / f"{number}.log").open("wb") as file:
                file.writelines(next(blocks) for _ in range(MEGABYTES // count))
        run("-c", "core.bigFileThreshold=1m", "add", ".")  # which streams them into a pack
        run("commit", "--quiet", "--message=Add the logs")
        return Case({"kind": "git", "path": folder}, tool, args, outcome)

    return stage


def sqlite(rows: int, outcome: str, folder: Path, _: ExitStack) -> Case:
    path, size = folder / "big.db", MEGABYTE * MEGABYTES // rows - 100
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE big (body TEXT)")
        database.executemany("INSERT INTO big VALUES (?)", [["x" * size]] * rows)
    source = {"kind": "sql", "url": f"sqlite:///{path}", "max_rows": 10_000}
    return Case(source, "query", {"sql": "SELECT * FROM big"}, outcome)


def mcp_over_stdio(folder: Path, _: ExitStack) -> Case:
    command = [sys.executable, ROOT / "tests/support/servers/mcp_scripted.py", "normal"]
    args = {"megabytes": MEGABYTES, "id_at": "end"}
    return Case({"kind": "mcp", "command": command}, "flood", args, "too_large")


STAGES: dict[str, Stage] = {
    "file-newest": files("app.log", log, "truncated"),
    "file-searched": files("app.log", log, "whole", contains="in no line"),
    "file-gzip": files("app.log.gz", log, "truncated", contains="ERROR"),
    "file-one-line": files("app.log", one_line, "truncated"),
    "file-analysed": files("app.log", log, "truncated", _ANALYSES),
    "program-text": partial(program, "text", "truncated"),
    "program-logs": partial(program, "logs", "truncated"),
    "program-json": partial(program, "table", "too_large"),
    "git-show": git(1, "show", "whole"),
    "git-show-many": git(100, "show", "truncated"),
    "git-grep": git(1, "grep", "truncated", pattern="in no line"),
    "git-grep-many": git(100, "grep", "whole", pattern="in no line"),
    "git-blame": git(1, "blame", "too_large", path="0.log"),
    "sqlite-rows": partial(sqlite, 10_000, "truncated"),
    "sqlite-value": partial(sqlite, 1, "too_large"),
    "mcp-stdio": mcp_over_stdio,
}
