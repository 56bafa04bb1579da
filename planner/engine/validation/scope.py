"""What a plan's references may name, and the values already known before it runs."""

from collections.abc import Collection, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from planner.engine.document import Location
from planner.engine.expressions import BadReference, Expression
from planner.engine.filters import BRANCH_FIELDS
from planner.engine.problems import ProblemCode, did_you_mean, listed, quoted
from planner.engine.references import NullReference, fill, is_plain, split_references, templates_in
from planner.engine.validation.expansion import Allowance
from planner.engine.validation.fields import Fields
from planner.engine.windows import Window

UNKNOWN: Any = object()
"""Stands for a value that only the run will tell."""


class _NotYetKnown(Exception):
    pass


@dataclass
class Scope:
    ids: Set[str]
    params: dict[str, Any]
    unsettled: set[str]
    """The parameters whose value only the run will tell."""
    window: Window
    allowance: Allowance
    params_used: set[str] = field(default_factory=set)

    def check(self, fields: Fields, key: str, *, has_item: bool = False) -> list[str]:
        """Report the bad references under `key`, and return the branches that they read."""
        if is_plain(fields.values.get(key)):
            return []
        read: dict[str, None] = {}
        for location, text in templates_in(fields.values.get(key), (key,)):
            try:
                parts = split_references(text)
            except BadReference as error:
                code: ProblemCode = "invalid_arguments" if key == "args" else "invalid_plan"
                fields.report(code, str(error), *location)
                continue
            for part in parts:
                if isinstance(part, Expression):
                    for root, name in part.reads:
                        if fault := self._fault(root, name, has_item):
                            fields.report(fault[0], f"{part} {fault[1]}", *location)
                    read |= dict.fromkeys(sorted(n for n in part.names if n in self.ids))
                    if "params" in part.may_read:
                        self.params_used.update(self.params)
        return list(read)

    def known(self, fields: Fields, value: Any, location: Location, syntax: str | None) -> Any:
        """`value` with what is known filled in, and UNKNOWN wherever more is needed."""
        if isinstance(value, dict):
            return {k: self.known(fields, v, (*location, k), syntax) for k, v in value.items()}
        if isinstance(value, list):
            return [self.known(fields, v, (*location, i), syntax) for i, v in enumerate(value)]
        if not isinstance(value, str) or "${{" not in value:
            return value
        try:
            split_references(value)
        except BadReference:
            return UNKNOWN  # `check` has reported it
        try:
            return fill(value, partial(self._evaluate, fields), syntax)
        except BadReference as error:
            fields.report("invalid_arguments", str(error), *location)
        except (_NotYetKnown, NullReference):
            pass
        return UNKNOWN

    def _evaluate(self, fields: Fields, expression: Expression) -> Any:
        for root, name in expression.reads:
            is_unsettled = name in self.unsettled if name else self.unsettled
            if root != "window" and (root != "params" or is_unsettled):
                raise _NotYetKnown
        if expression.may_read:
            raise _NotYetKnown
        found = expression.evaluate({"params": self.params, "window": self.window.to_json()})
        self.allowance.take(fields, found)
        return found

    def _fault(self, root: str, name: str | None, has_item: bool) -> tuple[ProblemCode, str] | None:
        if root == "item":
            return None if has_item else ("invalid_plan", "needs a for_each to take 'item' from.")
        offered: Collection[str]
        if root == "params":
            self.params_used.update([name] if name else self.params)
            offered = self.params
        elif root == "window":
            offered = ("start", "end")
        elif root in self.ids:
            offered = BRANCH_FIELDS
        else:
            hint = did_you_mean(root, [*self.ids, "params", "window", "item"])
            if root in self.params:
                hint = f" Did you mean 'params.{root}'?"
            return "unknown_dependency", f"names {quoted(root)}, which is not a branch.{hint}"
        if name is None or name in offered:
            return None
        hint = did_you_mean(name, offered)
        if not hint and root in self.ids:
            hint = f" Did you mean '{root}.data.{name}'?"
        has = f"has only {listed(offered, 12)}" if offered else "is empty"
        return "invalid_plan", f"reads {quoted(name)}, but '{root}' {has}.{hint}"


def holds_unknown(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(holds_unknown, value.values() if isinstance(value, dict) else value))
    return value is UNKNOWN
