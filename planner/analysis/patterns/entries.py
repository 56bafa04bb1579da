"""Joins the lines of a stack trace into one entry."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from planner.analysis.patterns.logs import Line
from planner.analysis.patterns.records import unwrap

# Lines further apart than this were not written together.
_MAX_GAP_SECONDS = 5
_MAX_MESSAGE_LINES = 8

# What a collector puts before every line: Compose, kubectl, a runtime or CI's time, syslog.
_COLLECTOR = re.compile(
    r"(?:(?P<container>[\w.-]++) ++\| |\[(?P<pod>pod/\S+)\] )?"
    r"(?:\[?\d{4}-\d\d-\d\d[T ]\d\d:[\d:.,]++(?:Z|[+-][\d:]++| UTC)?\]?"
    r"(?: (?:std(?:out|err) [FP] )?|(?=\t)|$)"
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
    r"|(?P<indented>\s++(?!(?:INFO|WARN|DEBUG|ERROR)\b|\d\d+[-:/]\d)|$)"
)
_RAISED = re.compile(r"(?![A-Z]+:)[A-Za-z_][\w.<>]*+(?:: | \[\w+\]: |$)")
_GO_PART = re.compile(r"[\w./*()\[\]{}@%-]+\(.*\)$|created by |\[signal |exit status \d|runtime ")
_GO_FUNCTION = re.compile(r"[\w/.-]++[\w.(*)\[\]]*+$")
_TRAILER = re.compile(r"[}\]]$|Node\.js v\d")
_LOGGED = re.compile(r"\W*+(?:\d|(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b)")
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
        first, _, rest = unwrap(text[collector.end() :]).partition("\n")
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
        for more in rest.splitlines():
            _extend_within(entry, more.rstrip())
        latest[writer] = _with_its_start(entry) if entry.has_trace and entry.previous else entry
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
        else:
            entry.state = "go" if ".go:" in text else "frames"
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


def _with_its_start(trace: Entry) -> Entry:
    """Only a frame shows that the lines before it began a trace."""
    before = trace.previous
    if _part_of(trace.message) is None and not _LOGGED.match(trace.message):
        # An exception's message can run over several lines.
        between = [trace]
        while before and before.state == "line" and len(between) < _MAX_MESSAGE_LINES:
            if _LOGGED.match(before.message):
                break
            between.append(before)
            before = before.previous
        if before and before.state == "exception":
            for entry in reversed(between):
                _absorb(before, entry)
            trace = before
    before, trace.previous = trace.previous, None
    if before is None:
        return trace
    is_announced = before.state == "line" and _COMPLAINT.search(before.message)
    if is_announced and _part_of(trace.message) in ("exception", "traceback"):
        trace.cause = trace.cause or trace.message
    elif not (_is_go_function(trace) and (is_announced or before.state == "go")):
        return trace
    _absorb(before, trace)
    before.previous = None
    return before


def _is_go_function(trace: Entry) -> bool:
    """Go's loggers print each function's name on a line of its own, above its file."""
    return trace.state == "go" and bool(_GO_FUNCTION.match(trace.message))


def _absorb(entry: Entry, later: Entry) -> None:
    entry.lines += later.lines
    entry.cause, entry.state = later.cause or entry.cause, later.state
    later.lines = []
