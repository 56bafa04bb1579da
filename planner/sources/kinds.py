"""The kinds of source by name. Each is imported only when a configuration uses it."""

from pkgutil import resolve_name
from typing import Any

from planner.tools.source import Source

_BUILT_IN = {
    "files": "planner.sources.files:FilesSource",
    "git": "planner.sources.git:GitSource",
    "http": "planner.sources.http:HttpSource",
    "python": "planner.sources.python:PythonSource",
}


def kind_names() -> list[str]:
    return sorted(_BUILT_IN)


def load_kind(name: str) -> type[Source[Any]]:
    kind: type[Source[Any]] = resolve_name(_BUILT_IN[name])
    return kind
