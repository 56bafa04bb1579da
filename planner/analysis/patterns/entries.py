"""Joins the lines of a stack trace into one entry."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from planner.analysis.patterns.logs import Line
from planner.analysis.patterns.records import unwrap

# Lines further apart than this were not written together.
_MAX_GAP_SECONDS = 5

# What a collector puts before every line: Compose, kubectl, a runtime or CI's time, syslog.
_COLLECTOR = re.compile(
    r"(?:(?P<container>[\w.-]++) ++\| |\[(?P<pod>pod/\S+)\] )?"
    r"(?:\d{4}-\d\d-\d\dT[\d:.]++(?:Z|[+-][\d:]++)(?: (?:std(?:out|err) [FP] )?|$)"
    r"|[A-Z][a-z][a-z] [ \d]\d [\d:]{8} (?P<host>\S++) (?P<program>[^\s:]++): ?)?"
)
_EXCEPTION = (
    r"(?:Exception in thread \".*?\" |Uncaught |Unhandled exception\. )?"
    r"[\w.$]*(?:Error|Exception|Throwable)(?: \[\w+\])?(?::|$)"
)
_PART = re.compile(
    r"(?P<frame>\s++at \S|at [\w.$/<>]++ ?\(.*\)|\s*+\.\.\. \d+ (?:more|common frames)"
    r"|\s++File \".*\", line \d|\s++\S+\.go:\d)"
    r"|(?P<cause>\s*+(?:Caused by|Suppressed|\[cause\]): )"
    r"|(?P<traceback>(?:\s++\+ Exception Group )?Traceback \(most recent call last\):)"
    r"|(?P<chain>During handling of the above exception|The above exception was the direct)"
    r"|(?P<panic>panic: |fatal error: )"
    r"|(?P<goroutine>goroutine \d+ .*\]:$)"
    r"|(?P<location>(?:/|file://|node:)\S+:\d+$)"
    rf"|(?P<exception>{_EXCEPTION})"
    r"|(?P<indented>\s|$)"
)
_RAISED = re.compile(r"(?![A-Z]+:)[A-Za-z_][\w.<>]*+(?:: | \[\w+\]: |$)")
_GO_PART = re.compile(r"[\w./*()\[\]{}@%-]+\(.*\)$|created by |\[signal |exit status \d|runtime ")
_TRAILER = re.compile(r"[}\]]$|Node\.js v\d")
_COMPLAINT = re.compile(r"(?i)\b(?:err|warn|fatal|severe|crit|exception|fail|panic|unhandled)")

State = Literal["line", "exception", "awaits_exception", "chained", "go", "frames"]


@dataclass(slots=True)
class Entry:
    """One thing that was logged: a line, or a line with its stack trace."""

    lines: list[int]
    time: float | None
    message: str
    cause: str = ""
    """The last exception that its trace names."""
    state: State = "line"
    previous: "Entry | None" = None
    """The entry before it in its stream."""

    @property
    def has_trace(self) -> bool:
        return self.state not in ("line", "exception")


def entries_of(lines: Iterable[Line]) -> list[Entry]:
    entries: list[Entry] = []
    latest: dict[tuple[str | None, ...], Entry] = {}
    for index, (text, time, stream) in enumerate(lines):
        collector = _COLLECTOR.match(text)
        assert collector  # every part of it is optional
        writer = (stream, *collector.groups())
        first, *rest = unwrap(text[collector.end() :]).split("\n")
        first = first.rstrip()
        entry = latest.get(writer)
        if entry and time and entry.time and abs(time - entry.time) > _MAX_GAP_SECONDS:
            entry = None
        part = _part_of(first)
        if entry and _extend(entry, first, part):
            entry.lines.append(index)
        else:
            entry = Entry([index], time, first, state=_OPENS.get(part, "line"), previous=entry)
            entries.append(entry)
        for more in rest:
            _extend_within(entry, more.rstrip())
        latest[writer] = _join_announcement(entry) if entry.has_trace else entry
    return [entry for entry in entries if entry.lines]


_OPENS: dict[str | None, State] = {
    "frame": "frames",
    "cause": "frames",
    "traceback": "awaits_exception",
    "location": "awaits_exception",
    "chain": "chained",
    "panic": "go",
    "goroutine": "go",
    "exception": "exception",
}


def _part_of(text: str) -> str | None:
    match = _PART.match(text)
    return match.lastgroup if match else None


def _extend(entry: Entry, text: str, part: str | None) -> bool:
    """Takes `text` into the entry's trace if it belongs there."""
    state = entry.state
    if part == "frame":
        if text.lstrip().startswith("File "):
            entry.state = "awaits_exception"
        elif state != "go":
            entry.state = "frames"
    elif part == "cause":
        entry.cause, entry.state = text.strip(), "frames"
    elif part == "goroutine" and (state == "go" or _COMPLAINT.search(entry.message)):
        entry.state = "go"
    elif state == "line":
        return False
    elif part == "chain":
        entry.state = "chained"
    elif part == "traceback" and state == "chained":
        entry.state = "awaits_exception"
    elif state == "awaits_exception" and part != "panic" and _RAISED.match(text):
        entry.cause, entry.state = text, "frames"
    elif part != "indented":
        return bool((_GO_PART if state == "go" else _TRAILER).match(text))
    return True


def _extend_within(entry: Entry, text: str) -> None:
    """A further line of the same text, which belongs to the entry whatever it is."""
    part = _part_of(text)
    if not entry.message:
        entry.message = text
    elif not _extend(entry, text, part):
        entry.state = _OPENS.get(part, entry.state)
        if part in ("exception", "panic"):
            entry.cause = text


def _join_announcement(trace: Entry) -> Entry:
    """A trace belongs to the error that was logged just before it."""
    before, trace.previous = trace.previous, None
    if (
        before is None
        or before.state != "line"
        or _part_of(trace.message) not in ("exception", "traceback")
        or not _COMPLAINT.search(before.message)
    ):
        return trace
    before.lines += trace.lines
    before.cause, before.state, before.previous = trace.cause or trace.message, trace.state, None
    trace.lines = []
    return before
