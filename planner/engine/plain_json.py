"""The quick way to read a plan that is JSON, for the cases in which YAML would read the same."""

import json
import re
from typing import Any

from planner.engine.limits import MAX_NESTING
from planner.engine.scalars import Scalars

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_COLLECTIONS = frozenset({dict, list})


def plain_json(text: str) -> dict[str, Any] | None:
    """None for anything else, also for a fault, which the YAML reader will name with its line."""
    if _SURROGATE.search(text):
        return None
    number = Scalars().__getitem__
    try:
        value = json.loads(
            text,
            object_pairs_hook=_mapping,
            parse_int=number,
            parse_float=number,
            parse_constant=str,
        )
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and not _nests_deeply(value) else None


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _nests_deeply(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            member
            for outer in level
            for member in (outer.values() if type(outer) is dict else outer)
            if type(member) in _COLLECTIONS and member
        ]
        if not level:
            return False
    return True
