"""How a call can end."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Category = Literal[
    "timeout",
    "unreachable",
    "auth",
    "not_found",
    "rate_limited",
    "bad_request",
    "source_error",
    "invalid_arguments",
    "denied",
    "circuit_open",
    "dependency",
    "no_input",
    "cancelled",
    "too_large",
    "interrupted",
    "internal",
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
RETRYABLE: frozenset[Category] = frozenset({"timeout", "unreachable", "rate_limited"})


@dataclass(slots=True)
class Success:
    data: Any
    encoded: str
    sha256: str
    size: int
    summary: str
    link: str | None = None
    truncated: bool = False
    handling: dict[str, Any] = field(default_factory=dict)
    """What the gate did on the way: hook decisions, redactions and cuts."""
    inputs_read: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Failure:
    category: Category
    message: str
    retry_after: float | None = None
    handling: dict[str, Any] = field(default_factory=dict)


Outcome = Success | Failure
