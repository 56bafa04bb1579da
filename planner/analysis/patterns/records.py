"""Reduces a JSON or logfmt record to what it says: its level, message and outcome."""

import json
import re
from typing import Any

_MESSAGE = ("msg", "message", "log", "event", "body", "@m", "@mt", "@message")
_LEVEL = ("level", "lvl", "severity", "levelname", "log.level", "severity_text", "loglevel", "@l")
_OUTCOME = (
    "status", "status_code", "statuscode", "http.status_code", "outcome", "result", "reason",
    "err", "error", "error.message",
)  # fmt: skip
_TRACE = ("stack", "stacktrace", "stack_trace", "exception", "exc_info", "traceback", "@x")
_NOTHING = (None, "", False, "nil", "<nil>", "null")
_NUMBERED_LEVELS = {10: "TRACE", 20: "DEBUG", 30: "INFO", 40: "WARN", 50: "ERROR", 60: "FATAL"}

_PAIR = re.compile(r'(?<!\S)([\w.@-]++)=(?:"((?:[^"\\]++|\\.)*+)"|(\S*+))')
_LOGFMT = re.compile(r"(?:[^\s=]++ ++){0,6}?(?=[\w.@-]++=)")


def unwrap(text: str) -> str:
    """A record as the plain line that says the same. Any other text is returned as it is."""
    if (start := text.find('{"', 0, 120)) >= 0 and text.rstrip().endswith("}"):
        try:
            record = json.loads(text[start:])
        except (ValueError, RecursionError):
            return text
        fields = {name.lower(): value for name, value in record.items()}
        if (said := _said(fields)) is not None:
            # A container runtime wraps the program's own record in one of its own.
            return text[:start] + (unwrap(said) if "log" in fields else said)
        if start == 0:
            return " ".join(f"{name}={_plain(fields[name])}" for name in sorted(fields))
    elif ("msg=" in text or "message=" in text or "event=" in text) and (
        lead := _LOGFMT.match(text)
    ):
        fields = {name: in_quotes or bare for name, in_quotes, bare in _PAIR.findall(text)}
        if (said := _said(fields)) is not None:
            return lead[0] + said.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"')
    return text


def _said(fields: dict[str, Any]) -> str | None:
    for name in _MESSAGE:
        if isinstance(said := fields.get(name), str):
            break
    else:
        return None
    said = said.rstrip("\n")
    for name in _LEVEL:
        if level := fields.get(name):
            named = _NUMBERED_LEVELS.get(level) if isinstance(level, int) else level
            said = f"{str(named or level).upper()} {said}"
            break
    for name in _OUTCOME:
        if name in fields and fields[name] not in _NOTHING:
            said += f" {name}={_plain(fields[name])}"
    for name in _TRACE:
        if name in fields and isinstance(fields[name], str):
            said += f"\n{fields[name]}"
    return said


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("message", value)
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)
