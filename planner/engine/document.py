"""YAML or JSON text as plain values, with the line that each one stood on."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml

from planner.engine.limits import MAX_NESTING, MAX_PLAN_BYTES
from planner.engine.plain_json import plain_json
from planner.engine.problems import Problem, ProblemCode, Refused, quoted
from planner.engine.scalars import read_scalar

Location = tuple[str | int, ...]

_TOO_LARGE = "The text is over the limit of 1 MiB"
# Escapes, and the characters that JSON takes as they are but YAML refuses or reads as line ends.
_JSON_ONLY = re.compile(
    r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\.|[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\t]"
)
_UNQUOTED_REFERENCE = re.compile(r"""(?<!["'])\$\{\{""")


@dataclass(frozen=True)
class Document:
    value: Any
    text: str
    lines: Callable[[], dict[Location, int]] = dict
    """Only an error needs them, so JSON is read for them only then."""
    size: int = 0
    """Roughly the length of the text with its aliases expanded."""

    def line(self, *location: str | int) -> int | None:
        """The line of that value, or of the nearest one around it."""
        lines = self.lines()
        while location and location not in lines:
            location = location[:-1]
        return lines.get(location)


def read_document(written: bytes | str) -> Document:
    data = written if isinstance(written, bytes) else written.encode(errors="surrogatepass")
    if len(data) > MAX_PLAN_BYTES:
        raise _refusal("too_large", f"{_TOO_LARGE}.")
    try:
        # YAML 1.2 and JSON tell their encodings apart by the same rule.
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        message = f"The text is not valid {error.encoding.upper()}; save it as UTF-8."
        raise _refusal("syntax", message, line) from None
    if (value := plain_json(text)) is not None:
        return Document(value, text, cache(lambda: _lines_of_json(text)), len(text))
    return _read_yaml(text)


def _lines_of_json(text: str) -> dict[Location, int]:
    try:
        return _read_yaml(text).lines()
    except Refused:  # JSON allows a little more, such as a line break before a colon
        return {}


def _read_yaml(text: str) -> Document:
    try:
        builder = _Builder(yaml.parse(_as_yaml(text), Loader=yaml.CSafeLoader))
        return Document(builder.only_document(), text, lambda: builder.lines, builder.size)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise _refusal("syntax", "The text holds a control character.", line) from None


def document_of(value: Any) -> Document:
    """A plan that arrived already parsed. It meets the same limits, and has no lines."""
    try:
        parsed = read_document(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    except RecursionError:
        raise _refusal("too_deep", f"Values nest more than {MAX_NESTING} deep.") from None
    except Refused as refused:
        raise Refused(*(Problem(p.code, p.message) for p in refused.problems)) from None
    return Document(parsed.value, parsed.text, size=parsed.size)


def _as_yaml(text: str) -> str:
    """Respells the few things in valid JSON that the YAML parser would refuse or misread."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text

    def respelled(match: re.Match[str]) -> str:
        if match[0] == "\t":
            return " "
        return match[0] if len(match[0]) == 2 else f"""\\U{ord(json.loads(f'"{match[0]}"')):08x}"""

    return _JSON_ONLY.sub(respelled, text)


def _refusal(code: ProblemCode, message: str, line: int | None = None) -> Refused:
    return Refused(Problem(code, message, line=line))


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> Refused:
    lines = text.splitlines() or [""]
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if "nesting depth" in (error.problem or ""):
        return _refusal("too_deep", f"Values nest more than {MAX_NESTING} deep.", index + 1)
    message = f"This is not valid YAML or JSON: {error.problem}"
    if error.context_mark and error.context_mark.line < index:
        message += f" ({error.context}, from line {error.context_mark.line + 1})"
    message += "."
    if _UNQUOTED_REFERENCE.search(lines[index]):
        message += ' Put quotes around a value that holds a reference: "${{ … }}".'
    elif lines[index].startswith("```"):
        message += " Remove the ``` lines around it."
    elif any(line.lstrip().startswith(("//", "/*")) for line in lines[: index + 1]):
        message += " Start a comment with #."
    elif "alias" in (error.context or ""):
        message += " Put quotes around a value that starts with '*'."
    elif re.match(r" *\t", lines[index]):
        message += " Indent YAML with spaces, not tabs."
    elif "\N{NO-BREAK SPACE}" in text:
        message += " The text holds no-break spaces; replace them with plain ones."
    elif error.problem and "mapping values" in error.problem:
        message += " Check the indentation, and put quotes around a value that holds ': '."
    return _refusal("syntax", message, index + 1)


class _Builder:
    """Builds values from parser events, so that it can stop as soon as a limit is passed."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.lines: dict[Location, int] = {}
        self._events = events
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self.size = 0
        self._deepest = 0

    def only_document(self) -> Any:
        value = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                found = self._value(event, ())
                if found is not None and value is not None:
                    raise self._wrong("A second document starts here; keep one per file.", event)
                value = value if found is None else found
        return value

    def _value(self, event: Any, location: Location) -> Any:
        self.lines.setdefault(location, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._wrong(f"No anchor named {quoted(event.anchor)} ends above.", event)
            value, size, height = self._anchors[event.anchor]
            self._grow(size, len(location) + height, event)
            return value
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self._wrong(f"The tag {quoted(event.tag)} is not supported; quote it.", event)
        size_before, deepest_outside, self._deepest = self.size, self._deepest, 0
        if isinstance(event, yaml.ScalarEvent):
            self._grow(len(event.value) + 1, len(location), event)
            value = event.value if event.style or event.tag else read_scalar(event.value)
        else:
            self._grow(2, len(location), event)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = self._list(location) if is_list else self._mapping(location)
        if event.anchor:
            height = self._deepest - len(location)
            self._anchors[event.anchor] = (value, self.size - size_before, height)
        self._deepest = max(self._deepest, deepest_outside)
        return value

    def _list(self, location: Location) -> list[Any]:
        values: list[Any] = []
        line = self.lines[location] - 1
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            is_bare = type(event) is yaml.ScalarEvent and not (event.anchor or event.tag)
            if is_bare and event.start_mark.line == line:
                # The short way, since a line can hold half a million of these.
                self._grow(len(event.value) + 1, len(location) + 1, event)
                values.append(event.value if event.style else read_scalar(event.value))
            else:
                values.append(self._value(event, (*location, len(values))))
        return values

    def _mapping(self, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                message = 'A key must be text. A reference is written "${{ … }}", in quotes.'
                raise self._wrong(message, event)
            key = event.value
            if key in own:
                first = self.lines[(*location, key)]
                raise self._wrong(f"The key {quoted(key)} is already on line {first}.", event)
            self._grow(len(key), len(location), event)
            self.lines[(*location, key)] = event.start_mark.line + 1  # type: ignore[union-attr]
            value = self._value(next(self._events), (*location, key))
            if key != "<<" or event.style:
                own[key] = value
                continue
            for inherited in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(inherited, dict):
                    raise self._wrong("Only a mapping can be merged with '<<'.", event)
                merged |= inherited
        return merged | own

    def _grow(self, size: int, depth: int, event: Any) -> None:
        self.size += size
        if depth > self._deepest:
            self._deepest = depth
        if self.size > MAX_PLAN_BYTES:
            raise self._wrong(f"{_TOO_LARGE} once its aliases are expanded.", event, "too_large")
        if depth > MAX_NESTING:
            raise self._wrong(f"Values nest more than {MAX_NESTING} deep.", event, "too_deep")

    @staticmethod
    def _wrong(message: str, event: Any, code: ProblemCode = "syntax") -> Refused:
        return _refusal(code, message, event.start_mark.line + 1)
