"""The `{name}` in a command's arguments. Any other use of braces is the program's own."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime

from planner.engine.windows import Window

_NAME = r"[A-Za-z_][\w.-]*"
# A Go template's {{end}} and an escaped \{end} come first, so that they are not taken for one.
_BRACES = re.compile(rf"\{{\{{{_NAME}\}}\}}|\\(?P<escaped>\{{{_NAME}\}})|\{{(?P<name>{_NAME})\}}")

WINDOW_NAMES = (
    "window.start", "window.end", "window.start_unix", "window.end_unix", "window.seconds",
)  # fmt: skip


def placeholders(argument: str) -> list[tuple[str, str]]:
    """Each one's name, with the fixed text that comes before it in the argument."""
    return [
        (match["name"], _BRACES.sub(lambda m: "" if m["name"] else m[0], argument[: match.start()]))
        for match in _BRACES.finditer(argument)
        if match["name"]
    ]


def fill(argument: str, values: Mapping[str, str]) -> str:
    return _BRACES.sub(lambda m: values[m["name"]] if m["name"] else m["escaped"] or m[0], argument)


def window_values(window: Window) -> dict[str, str]:
    """Widened to whole seconds, which every program reads."""
    start, end = math.floor(window.start.timestamp()), math.ceil(window.end.timestamp())
    times = (
        datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        for second in (start, end)
    )
    return dict(zip(WINDOW_NAMES, map(str, (*times, start, end, end - start)), strict=True))
