"""Whether a message looks like an error."""

import re
import string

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

_PHRASES = ("could not", "out of memory", "no space left", "connection reset", "broken pipe")
_CUES = frozenset(word.split()[-1].encode() for word in (*TROUBLE, *_PHRASES))
_SPACED = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_TROUBLE = re.compile(
    rf"(?<!no )(?<!without )\b(?:{'|'.join((*sorted(TROUBLE), *_PHRASES))})\b"
    r"(?!\"?=[\"<]?(?:\0|nil|null|none|false|\"|\s|$))"
)
_EXCEPTION = re.compile(r"[\w\0](?:Error|Exception)\b")


def looks_like_error(level: str, masked: str) -> bool:
    """A level that the program gave is believed, except over a server error's status."""
    if level in ("ERROR", "FATAL") or "5xx" in masked:
        return True
    if level in ("DEBUG", "INFO"):
        return False
    if ("Error" in masked or "Exception" in masked) and _EXCEPTION.search(masked):
        return True
    lowered = masked.lower()
    # The expression is slow, and most lines hold none of its words.
    has_cue = not _CUES.isdisjoint(lowered.encode().translate(_SPACED).split())
    return has_cue and bool(_TROUBLE.search(lowered))
