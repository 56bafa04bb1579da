"""Rewrites an expression as people type it into JMESPath that means the same.

JMESPath reads `false`, `"a"` and `params.x` in a filter as fields of the element, which are null,
so the filter would silently match nothing.
"""

import json
import re

BRANCH_FIELDS = ("data", "status", "summary")
BUILT_IN_ROOTS = ("params", "window", "item")

_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | `(?:[^`\\]|\\.)*`
        | -?\d+(?:\.\d+)?(?![\w-]) | \w[\w-]* | [=!<>]= | \[\? | \|\| | && | \S""",
    re.VERBOSE | re.DOTALL,
)
_COMPARATORS = ("==", "!=", "<", "<=", ">", ">=")
_MATCHING_FUNCTIONS = ("contains", "starts_with", "ends_with")
_CONSTANTS = {"true": "true", "false": "false", "null": "null", "none": "null"}


def to_jmespath(expression: str) -> str:
    tokens = ["", *_TOKEN.findall(expression), "", ""]
    enclosing: list[str] = []
    rewritten = []
    for index in range(1, len(tokens) - 2):
        before, token, after, second = tokens[index - 1 : index + 3]
        if token in ("(", "[", "[?", "{"):
            enclosing.append(before if token == "(" else token)
        elif token in (")", "]", "}") and enclosing:
            enclosing.pop()
        function = enclosing[-1] if enclosing else ""
        is_operand = (
            before in _COMPARATORS
            or (before == "," and function in _MATCHING_FUNCTIONS)
            or (before == "(" and function == "join" and token.startswith('"'))
        )
        field = second if after == "." else None
        if after == "(" or not re.match(r'[\w"]|-\d', token):
            rewritten.append(token)
        elif before == "." or after == ":":
            rewritten.append(token if _is_number(token) and before != "." else _name(token))
        elif (constant := _constant(token, is_operand, before, after)) is not None:
            rewritten.append(constant)
        elif "[?" in enclosing and _may_be_outside(token, field, is_operand):
            rewritten.append(f"outer(@, '{token}')")
        elif is_operand and "[?" in enclosing and after not in (".", "["):
            rewritten.append(f"not_null({_name(token)}, '{token}')")
        else:
            rewritten.append(token if _is_number(token) and after != "." else _name(token))
    return " ".join(rewritten)


def _constant(token: str, is_operand: bool, before: str, after: str) -> str | None:
    if after in (".", "["):
        return None
    is_value = is_operand or before == "||"
    if is_value or after in _COMPARATORS:
        if _is_number(token):
            return f"`{token}`"
        if token.lower() in _CONSTANTS:
            return f"`{_CONSTANTS[token.lower()]}`"
    if is_operand and token.startswith('"'):
        return "`" + token.replace("`", "\\`") + "`"
    return None


def _may_be_outside(token: str, field: str | None, is_operand: bool) -> bool:
    if token.startswith('"'):
        return False
    return token in BUILT_IN_ROOTS or (is_operand and field in BRANCH_FIELDS)


def _is_number(token: str) -> bool:
    return re.fullmatch(r"-?\d+(\.\d+)?", token) is not None


def _name(token: str) -> str:
    """Quoted, since ids and header names may hold hyphens."""
    return token if token.startswith('"') else json.dumps(token)
