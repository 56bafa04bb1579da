"""Reads git's output. Fields end in NUL, the one byte that no name or message can hold."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from planner.engine.windows import format_time

COMMIT_FORMAT = "%x00%H%x00%P%x00%ct%x00%aN%x00%s%x00"

_COMMIT = re.compile(rb"\0([0-9a-f]+)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0")
_CHANGE = re.compile(rb"(?:R\d+\0[^\0]+|([A-Z]))\0([^\0]+)\0")
_MATCH = re.compile(rb"[0-9a-f]+:([^\0]+)\0(\d+)\0([^\n]*)\n")
_BLAMED = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+).*\n((?:[^\t].*\n)*+)\t(.*)\n", re.MULTILINE)
_SIZED = re.compile(rb"\d+ \w+ [0-9a-f]+ +(\S+)\t([^\0]+)\0")
_CHANGES = {b"A": "added", b"D": "deleted", None: "renamed"}
_END_OF_CALENDAR = 253_402_300_799


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: list[str]
    time: datetime
    author: str
    title: str

    def to_json(self) -> dict[str, str]:
        time = format_time(self.time)
        return {"time": time, "title": self.title, "sha": self.sha, "author": self.author}


def text_of(output: bytes) -> str:
    return output.decode(errors="replace")


def parse_commits(output: bytes) -> list[Commit]:
    return [
        Commit(text_of(sha), text_of(parents).split(), _time(time), text_of(author), text_of(title))
        for sha, parents, time, author, title in _COMMIT.findall(output)
    ]


def parse_changes(output: bytes) -> list[dict[str, str]]:
    return [
        {"path": text_of(match[2]), "change": _CHANGES.get(match[1], "modified")}
        for match in _CHANGE.finditer(output)
    ]


def paths_over(size: int, listing: bytes) -> list[str]:
    """Decoded so that they can be given back to git, whatever bytes they hold."""
    found = _SIZED.findall(listing)
    return [os.fsdecode(path) for its, path in found if its.isdigit() and int(its) > size]


def parse_matches(output: bytes, most: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    position = 0
    # Anchored, because searching a line that was cut short would take quadratic time.
    while len(rows) < most and (match := _MATCH.match(output, position)):
        rows.append({"path": text_of(match[1]), "line": int(match[2]), "text": _line(match[3])})
        position = match.end()
    return rows


def parse_blame(output: bytes) -> list[dict[str, Any]]:
    commits: dict[bytes, dict[str, str]] = {}
    rows = []
    for sha, number, headers, text in _BLAMED.findall(output):
        if sha not in commits:  # git describes a commit only at its first line
            about = dict(header.partition(b" ")[::2] for header in headers.split(b"\n"))
            author, title = text_of(about[b"author"]), text_of(about[b"summary"])
            time = _time(about[b"committer-time"])
            commits[sha] = Commit(text_of(sha), [], time, author, title).to_json()
        rows.append({"line": int(number), "text": _line(text), **commits[sha]})
    return rows


def _line(text: bytes) -> str:
    return text_of(text.removesuffix(b"\r"))


def _time(seconds: bytes) -> datetime:
    return datetime.fromtimestamp(min(int(seconds or 0), _END_OF_CALENDAR), UTC)
