"""A tool's argument schema, in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from planner.engine.scalars import as_text


@dataclass(frozen=True)
class Argument:
    name: str
    required: bool
    terms: str
    description: str


def arguments_in(schema: Mapping[str, Any]) -> list[Argument]:
    arguments = []
    for name, given in schema.get("properties", {}).items():
        own = given if isinstance(given, dict) else {}
        options = [own, *(option for option in own.get("anyOf", []) if isinstance(option, dict))]
        terms = [" or ".join(kind for option in options for kind in _kinds(option)) or "any"]
        if required := name in schema.get("required", []):
            terms.append("required")
        elif own.get("default") not in (None, ""):
            terms.append(f"default {as_text(own['default'])}")
        description = next((o["description"] for o in options if "description" in o), "")
        arguments.append(Argument(name, required, ", ".join(terms), description))
    return arguments


def _kinds(option: dict[str, Any]) -> list[str]:
    named = option.get("enum") or option.get("type", [])
    return [
        as_text(kind) for kind in ([named] if isinstance(named, str) else named) if kind != "null"
    ]
