"""Checks a branch that calls a tool."""

from collections.abc import Mapping
from typing import Any

from planner.engine.catalogue import InvalidArguments, ToolSpec
from planner.engine.document import Location
from planner.engine.limits import DEFAULT_CALL_TIMEOUT
from planner.engine.plan import Branch
from planner.engine.references import is_plain, templates_in
from planner.engine.scalars import as_text, as_typed
from planner.engine.validation.fields import Fields
from planner.engine.validation.lookup import ToolLookup, UnknownSource, UnknownTool
from planner.engine.validation.scope import UNKNOWN, Scope


def check_call(
    branch: Branch, fields: Fields, scope: Scope, tools: ToolLookup, chosen: Mapping[str, str]
) -> None:
    """Complete `branch` with what the catalogue says of its tool."""
    try:
        found = tools.find(branch.tool or "", chosen)
    except UnknownTool as error:
        if branch.optional and isinstance(error, UnknownSource):
            branch.unavailable = str(error)
        else:
            fields.report("unknown_tool", str(error), "tool")
        return
    branch.tool, branch.source = found.name, found.source_name
    branch.needs_approval = found.source.needs_approval
    wanted = branch.timeout or DEFAULT_CALL_TIMEOUT
    branch.timeout = min(wanted, found.source.timeout or wanted)
    if found.tool is None:
        return
    if found.tool.ineligible:
        message = f"'{found.name}' cannot be used in a plan: {found.tool.ineligible}."
        fields.report("unsafe_tool", message, "tool")
        return
    branch.sequential = found.tool.sequential
    branch.evidence_type = found.tool.evidence_type
    _check_arguments(branch, fields, scope, found.tool)


def _check_arguments(branch: Branch, fields: Fields, scope: Scope, tool: ToolSpec) -> None:
    known = {}
    for name, value in branch.args.items():
        if isinstance(value, str) and is_plain(value):
            known[name] = value
            continue
        schema = tool.schema.get("properties", {}).get(name)
        given = [schema, *schema.get("anyOf", [])] if isinstance(schema, dict) else []
        options = [option for option in given if isinstance(option, dict)]
        if isinstance(value, int | float) and _takes_only_text(options):
            branch.args[name] = value = as_text(value)
        elif isinstance(value, list) and _takes_only_text(_item_schemas(options)):
            branch.args[name] = value = as_typed(value)
        if not is_plain(value) and any(templates_in(value)):
            if syntax := next((o["x-syntax"] for o in options if "x-syntax" in o), None):
                branch.syntaxes[name] = syntax
            if name not in tool.schema.get("required", []):
                branch.omittable.append(name)
        known[name] = scope.known(fields, value, ("args", name), branch.syntaxes.get(name))
    unknown: list[Location] = []
    try:
        tool.bind(_blanked(known, (), unknown))
    except InvalidArguments as error:
        for fault in error.faults:
            if fault.about_name or not any(_overlap(fault.location, at) for at in unknown):
                fields.report("invalid_arguments", fault.message, "args", *fault.location)


def _item_schemas(options: list[Any]) -> list[Any]:
    return [option.get("items") for option in options if isinstance(option, dict)]


def _takes_only_text(options: list[Any]) -> bool:
    types = set()
    for option in options:
        named = option.get("type", []) if isinstance(option, dict) else []
        types |= {named} if isinstance(named, str) else set(named)
    return types - {"null"} == {"string"}


def _blanked(value: Any, location: Location, unknown: list[Location]) -> Any:
    if isinstance(value, dict):
        return {key: _blanked(v, (*location, key), unknown) for key, v in value.items()}
    if isinstance(value, list):
        return [_blanked(v, (*location, index), unknown) for index, v in enumerate(value)]
    if value is UNKNOWN:
        unknown.append(location)
        return None
    return value


def _overlap(fault: Location, unknown: Location) -> bool:
    # By argument, since a validator may add parts of its own to the path inside one.
    return not fault or fault[0] == unknown[0]
