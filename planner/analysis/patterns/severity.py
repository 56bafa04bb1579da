"""Whether a message looks like an error."""

import re

_SPELLINGS = {
    "DEBUG": "trace debug dbg verbose",
    "INFO": "info information inf notice",
    "WARN": "warn warning wrn",
    "ERROR": "error err severe",
    "FATAL": "fatal crit critical emerg",
}
LEVELS = {word: level for level, words in _SPELLINGS.items() for word in words.split()}

TROUBLE = frozenset(
    {
        "error", "err", "exception", "fatal", "panic", "fail", "fails", "failed", "failure",
        "failing", "refused", "denied", "timeout", "timed", "unreachable", "unavailable",
        "unable", "cannot", "crash", "crashed", "killed", "oomkilled", "segfault", "deadlock",
        "exceeded", "exhausted", "corrupt", "corrupted", "aborted", "unhealthy", "5xx",
    }
)  # fmt: skip

_TROUBLE = re.compile(
    rf"(?<!no )(?<!without )\b(?:{'|'.join(sorted(TROUBLE))}|could not|out of memory|no space left"
    r"|connection reset|broken pipe)\b(?!\"?=[\"<]?(?:\0|nil|null|none|false|\"|\s|$))"
)
_EXCEPTION = re.compile(r"[\w\0](?:Error|Exception)\b")


def looks_like_error(level: str, masked: str) -> bool:
    """A level that the program gave is believed, except over a server error's status."""
    if level in ("ERROR", "FATAL") or "5xx" in masked:
        return True
    if level in ("DEBUG", "INFO"):
        return False
    return bool(_TROUBLE.search(masked.lower()) or _EXCEPTION.search(masked))
