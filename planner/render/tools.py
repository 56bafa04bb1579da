"""A tool's argument schema, in words."""

from dataclasses import dataclass
from typing import Any

from planner.engine.scalars import as_text


@dataclass(frozen=True)
class Argument:
    name: str
    terms: str
    description: str


def arguments_of(tool: dict[str, Any]) -> list[Argument]:
    schema, arguments = tool["arguments"], []
    for name, given in schema.get("properties", {}).items():
        own = given if isinstance(given, dict) else {}
        options = [own, *(option for option in own.get("anyOf", []) if isinstance(option, dict))]
        terms = [" or ".join(kind for option in options for kind in _kinds(option)) or "any"]
        if name in schema.get("required", []):
            terms.append("required")
        elif own.get("default") not in (None, ""):
            terms.append(f"default {as_text(own['default'])}")
        description = next((o["description"] for o in options if "description" in o), "")
        arguments.append(Argument(name, ", ".join(terms), description))
    return arguments


def _kinds(option: dict[str, Any]) -> list[str]:
    named = option.get("enum") or option.get("type", [])
    return [
        as_text(kind) for kind in ([named] if isinstance(named, str) else named) if kind != "null"
    ]
