"""The quick way to read a plan that is JSON, for the cases in which YAML would read the same."""

import json
import re
from typing import Any

from planner.engine.limits import MAX_NESTING
from planner.engine.scalars import read_scalar

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]|[\ud800-\udfff]")


def plain_json(text: str) -> dict[str, Any] | None:
    """None for anything else, also for a fault, which the YAML reader will name with its line."""
    if _SURROGATE.search(text):
        return None
    try:
        value = _DECODER.decode(text)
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
        members = (m for one in level for m in (one.values() if type(one) is dict else one))
        if not (level := [m for m in members if type(m) in (dict, list)]):
            return False
    return True


_DECODER = json.JSONDecoder(
    object_pairs_hook=_mapping, parse_int=read_scalar, parse_float=read_scalar, parse_constant=str
)
