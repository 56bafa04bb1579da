"""Replaces what is plainly a value in a message, and drops its header."""

import re

from planner.analysis.patterns.severity import LEVELS

VALUE = "\0"
"""Stands for a value. No log text holds it, so no text can be mistaken for it."""

_MAX_CHARACTERS = 2000
_MOST_REMEMBERED = 20_000

_BREAKS = r"\s=,;:()\[\]{}<>\"'`|#"
SIGNS = "=\"'"
WORD = re.compile(rf"[{SIGNS}]?[\w\0][^{_BREAKS}]*+")
"""A word, with the sign before it if that marks it as a field's value."""

_STATUS = re.compile(
    r"(?:HTTP/[\d.]++\"? ++|HTTP |[sS]tatus(?:[_ ]?[cC]ode)?\"?[=: ] ?\"?"
    r"|(?:GET|POST|PUT|PATCH|DELETE|HEAD) /\S*+\"? (?:-> )?)(?=[45]\d\d\b(?!\.\d))"
)
_STATUS_CLASSES = {"4": "\1", "5": "\2"}
_ZEROED = bytes.maketrans(b"123456789", b"000000000")

_PIECE = re.compile(
    r"[a-z][a-z0+.-]{0,20}://[^\s\"'<>)\]]*+"  # a URL
    r"|(?:[A-Za-z]:\\|\.{0,2}/(?=[\w.]))[^\s\"'<>()\[\],;]*+"  # a path
    rf"|[^{_BREAKS}\u2e80-\uffef]++"  # Chinese and Japanese put no space around a number
)
_IS_VALUE = re.compile(
    r"://|^\.{0,2}/[\w.]|^[A-Za-z]:\\|/.*/|\w@\w"
    r"|\.(?:com|net|org|io|edu|gov|local|internal|svc)\.?$"
    r"|^(?=[a-f]{6})[a-f]++$|^[a-f]{2}$(?<!be)(?<!ad)"
)
_DAY_OR_MONTH = re.compile(
    "Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
)
_DATE = re.compile(rf"\b(?:(?:{_DAY_OR_MONTH.pattern}),? ){{1,2}}(?=\0)")
_UNIT = r"(?:[KMGT]i?B|kB|B|bytes?|[nuµm]?s|secs?|seconds?|minutes?|UTC|GMT|[A-Z]{1,2}[SD]T|[AP]M)"
_RUN = re.compile(rf"\0(?:[ ,:;=#|-]*+\0| {_UNIT}\b(?!=)| ?\(\0?\)| ?\[\0?\])++")
_HEADER = re.compile(
    rf"(?:\[?(?:level=)?(?P<level>(?i:{'|'.join(LEVELS)}))(?: ?\]|(?=[ :|]))"
    r"|\[[^\]]{0,120}\]|\0|[ :|,\]-]"
    r"|(?:[a-z]\w*+\.)++(?!\w*(?:Error|Exception))[\w$]++(?=:| [-:\[])"
    r"|[\w.]++(?= - [A-Z]{4,8} - ))"
)
_DATED = re.compile(r"\[?(?:0000[-/]00[-/]00|00:00:00|00/00/00|[IWEF]0000 00:)")
_KLOG_LEVELS = {"I": "INFO", "W": "WARN", "E": "ERROR", "F": "FATAL"}


class _Tokens(dict[str, str]):
    def __missing__(self, token: str) -> str:
        masked = _PIECE.sub(_mask_piece, token)
        if len(self) < _MOST_REMEMBERED:
            self[token] = masked
        return masked


class Masker:
    """Remembers lines and words, so it should last for one call of the tool."""

    def __init__(self) -> None:
        self._tokens = _Tokens()
        self._known: dict[bytes, tuple[str, str]] = {}

    def __call__(self, message: str) -> tuple[str, str]:
        """The level, which may be empty, and the rest with its values masked."""
        message = _mark_status(message[:_MAX_CHARACTERS])
        # With every digit the same, most lines and nearly all words have been seen before.
        zeroed = message.encode(errors="replace").translate(_ZEROED, b"\0")
        if (known := self._known.get(zeroed)) is None:
            known = self._mask(zeroed.decode())
            if len(self._known) < _MOST_REMEMBERED:
                self._known[zeroed] = known
        return known

    def _mask(self, text: str) -> tuple[str, str]:
        tokens = self._tokens
        masked = " ".join([token if token.isalpha() else tokens[token] for token in text.split()])
        if VALUE in masked and _DAY_OR_MONTH.search(masked):
            masked = _DATE.sub("", masked)
        level, masked = _without_header(masked, is_dated=bool(_DATED.match(text)))
        if text[1:8] == "0000 00":
            level = _KLOG_LEVELS.get(text[0], level)
        return level, collapse(masked.replace("\1", "4xx").replace("\2", "5xx"))


def collapse(masked: str) -> str:
    """A list of values, or a number with its unit, is one value."""
    return _RUN.sub(VALUE, masked) if VALUE in masked else masked


def _mark_status(message: str) -> str:
    """A failed request is not the same event as a served one, though only a number differs."""
    if ("tatus" in message or "HTTP" in message or " /" in message) and (
        match := _STATUS.search(message)
    ):
        at = match.end()
        return message[:at] + _STATUS_CLASSES[message[at]] + message[at + 3 :]
    return message


def _mask_piece(match: re.Match[str]) -> str:
    piece = match[0]
    if "0" in piece and piece.endswith(("Error", "Exception")):
        return piece.replace("0", VALUE)
    return VALUE if "0" in piece or _IS_VALUE.search(piece) else piece


def _without_header(masked: str, *, is_dated: bool) -> tuple[str, str]:
    """Times, threads and loggers come before the message, in any order around the level."""
    level, end = "", 0
    while (part := _HEADER.match(masked, end)) and not (level and part["level"]):
        level = level or LEVELS.get((part["level"] or "").lower(), "")
        end = part.end()
    if not (level or is_dated):
        return "", masked
    # In "Error reading the file", the level is also the first word of the message.
    if masked.startswith(("Error ", "error ", "Warning ", "Fatal ", "fatal ", "Trace ", "Alert ")):
        return "", masked
    return level, masked[end:] or masked
