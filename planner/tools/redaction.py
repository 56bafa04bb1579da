"""Takes configured secrets and anything shaped like a credential out of text and data."""

import base64
import json
import math
import re
import threading
from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from pydantic_core import to_jsonable_python

from planner.engine.windows import format_time

MASK = "[redacted]"
SHORTEST_SECRET = 4
MAX_DEPTH = 100

_NAME = (
    r"(?:pass(?:word|wd|phrase)|[_.-]pass|[_.-]pwd|secret|token|credentials?"
    r"|(?:api|access|secret|private|account|signing)[_-]?key)"
)
_SECRET_NAME = re.compile(rf"(?:{_NAME}|authorization|cookie)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"""(://[^\s:/@"']{0,256}:)([^\s/"'?#]{1,512})(?=@)""")
_KEY_START = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----")
_KEY_END = re.compile(r"-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/=]{16,}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_A_VALUE = {"", "null", "none", "nil", "true", "false", MASK}

_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | gl(?:pat|rt|dt)-[\w-]{20,}
      | xox[abeprs]-[\w-]{10,} | xapp-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | AIza[\w-]{35} | ya29\.[\w-]{20,} | sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{16,}
      | hv[sb]\.[\w-]{20,} | (?:npm|hf|glsa|glc|evp)_[\w-]{30,} | pypi-[\w-]{50,}
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
      | hooks\.slack\.com/services/[\w/]{20,}
    )""",
    re.VERBOSE,
)
# In each of these, group 1 stays and group 2 goes.
_HEADER = re.compile(
    r"""((?:authorization\\?["']?\s{0,3}[:=]\s{0,3}\\?["']?(?:(?:bearer|basic|token|apikey)\ )?+
        |\bbearer\ (?=[\w.~+/=-]{16}|[a-z._-]{0,15}\d[\w.~+/=-]{6})))([\w.~+/=:-]{6,})""",
    re.VERBOSE | re.IGNORECASE,
)
_QUERY = re.compile(
    r"""([?&](?:key|sig|auth|pass|pwd|[\w-]{0,20}signature)=)([^\s&"'#<>]+)""", re.IGNORECASE
)
_FLAG = re.compile(rf"(--[\w-]{{0,30}}?{_NAME} )([^\s\"'-]\S*)", re.IGNORECASE)
_ASSIGNED = re.compile(
    rf"""({_NAME}\\?["']?[ \t]{{0,3}}(?:=>|:=|=(?![=~])|:(?!:))[ \t]{{0,3}})
        (\\"[^"\n]*+"|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|["']?[^\s"'&,;]+)""",
    re.VERBOSE | re.IGNORECASE,
)
# Most text holds nothing to hide, and this one pass is cheaper than all the others.
_CUE = re.compile(
    r"pass|pwd|secret|token|credential|key|auth|bearer|sig|://|gh[pousr]_|github_pat|gl[prdsc]"
    r"|xox|xapp-|a[ks]ia|aiza|ya29|sk-|k_live|k_test|hv[sb]\.|npm_|hf_|evp_|pypi-|eyj|hooks\."
)

_lock = threading.Lock()
_spellings: tuple[str, ...] = ()


def remember(secret: str) -> None:
    """Hide this value from now on, in every workspace, however it is encoded."""
    global _spellings
    if secret in _spellings:
        return
    values = {secret, *(line.strip() for line in secret.splitlines() if len(line) >= 16)}
    values |= {unquote(match[2]) for match in _URL_PASSWORD.finditer(secret)}
    found = {
        spelling
        for value in values
        if len(value) >= SHORTEST_SECRET
        for spelling in (
            value,
            quote(value, safe=""),
            quote_plus(value),
            json.dumps(value)[1:-1],
            base64.b64encode(value.encode()).decode().rstrip("="),
        )
    }
    with _lock:
        # Longest first, so that a secret which holds another is hidden whole.
        _spellings = tuple(sorted({*_spellings, *found}, key=len, reverse=True))


def redact_text(text: str) -> str:
    return Redaction().text(text)


def redact(value: Any) -> Any:
    return Redaction().data(value)


class Redaction:
    """One pass over one value. It counts what it hid, and follows a key across log lines."""

    def __init__(self) -> None:
        self.count = 0
        self._inside_key = False

    def data(self, value: Any, depth: int = 0) -> Any:
        """A redacted copy made of JSON's types alone. Raises ValueError if there is none."""
        if isinstance(value, str):
            return self.text(str.__str__(value))
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        if depth > MAX_DEPTH:
            raise ValueError(f"it nests more than {MAX_DEPTH} deep")
        if isinstance(value, dict):
            return self._mapping(value, depth + 1)
        if isinstance(value, list | tuple):
            return [self.data(member, depth + 1) for member in value]
        if isinstance(value, bytes):
            return self.text(value.decode(errors="replace"))
        if isinstance(value, datetime):
            return format_time(value)
        return self.data(to_jsonable_python(value), depth + 1)

    def text(self, text: str) -> str:
        if not text.isascii():
            text = _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)
        for spelling in _spellings:
            if spelling in text:
                self.count += text.count(spelling)
                text = text.replace(spelling, MASK)
        if self._inside_key or "PRIVATE KEY" in text:
            text = self._private_keys(text)
        if not _CUE.search(text.lower()):
            return text
        text = self._replace(_TOKEN, text)
        for pattern in (_URL_PASSWORD, _HEADER, _QUERY, _FLAG):
            text = pattern.sub(self._keeping_prefix, text)
        return _ASSIGNED.sub(self._assigned, text)

    def _mapping(self, value: dict[Any, Any], depth: int) -> dict[str, Any]:
        # Environments and headers often come as {"name": "DB_PASSWORD", "value": …}.
        label = value.get("name", value.get("key")) if "value" in value else None
        copy: dict[str, Any] = {}
        for key, member in value.items():
            name = self.text(str(key))
            about = label if name == "value" and isinstance(label, str) else name
            while name in copy:
                name += "'"
            if (
                isinstance(member, str)
                and _SECRET_NAME.search(about[-20:])
                and member.lower() not in _NOT_A_VALUE
            ):
                self.count += 1
                copy[name] = MASK
            else:
                copy[name] = self.data(member, depth)
        return copy

    def _private_keys(self, text: str) -> str:
        pieces, position = [], 0
        while True:
            edge = (_KEY_END if self._inside_key else _KEY_START).search(text, position)
            piece = text[position : edge.end() if edge else None]
            pieces.append(self._replace(_KEY_BODY, piece) if self._inside_key else piece)
            if not edge:
                return "".join(pieces)
            position, self._inside_key = edge.end(), not self._inside_key

    def _replace(self, pattern: re.Pattern[str], text: str) -> str:
        text, count = pattern.subn(MASK, text)
        self.count += count
        return text

    def _keeping_prefix(self, match: re.Match[str], wrap: Callable[[str], str] = str) -> str:
        if match[2].strip("\\\"'").lower() in _NOT_A_VALUE or match[2].startswith(MASK):
            return match[0]
        self.count += 1
        return match[1] + wrap(MASK)

    def _assigned(self, match: re.Match[str]) -> str:
        name, value = match[1].lower(), match[2]
        if quotes := re.match(r"""\\?["']""", value):
            return self._keeping_prefix(match, lambda mask: quotes[0] + mask + quotes[0])
        # "invalid token: expired" is evidence, and `"token": {` opens a structure.
        is_prose = name.endswith(": ") and "pass" not in name and len(value) < 16
        if value[0] in "{[" or (is_prose and value.rstrip(".)").isalpha()):
            return match[0]
        return self._keeping_prefix(match)
