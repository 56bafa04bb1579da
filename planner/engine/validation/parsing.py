"""Parses the references of one plan, each text once and within a bound on the effort."""

from planner.engine.alike import Pattern
from planner.engine.expressions import (
    MAX_EXPRESSION_LENGTH,
    BadReference,
    Expression,
    parse_expression,
)
from planner.engine.references import split_references

QUICK_EFFORT = 30_000
"""Characters that go through JMESPath. A megabyte of them would take seconds."""


class Parsed(dict[str, list[str | Expression] | BadReference]):
    def __init__(self, effort: float) -> None:
        self._effort_left = effort
        self._patterns: set[Pattern] = {()}

    @property
    def is_partial(self) -> bool:
        """Whether references are now being passed over. What is still found wrong, is wrong."""
        return self._effort_left < 0

    def spend_on(self, expression: Expression) -> None:
        self._effort_left -= 0 if expression.is_path else len(expression.text)

    def __missing__(self, text: str) -> list[str | Expression] | BadReference:
        try:
            self[text] = split_references(text, self._parse)
        except BadReference as error:
            self[text] = error
        return self[text]

    def _parse(self, text: str) -> Expression:
        if self.is_partial and len(text) <= MAX_EXPRESSION_LENGTH:
            return Expression(text, reads=(), may_read=("params",))  # so its value is unknown
        try:
            expression = parse_expression(text)
        except BadReference:
            self._effort_left -= min(len(text), MAX_EXPRESSION_LENGTH)
            raise
        if expression.pattern not in self._patterns:
            self._patterns.add(expression.pattern)
            self.spend_on(expression)
        return expression
