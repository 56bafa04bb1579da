"""Collects rows as JSON, up to a count and a size."""

import math
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from planner.engine.limits import MAX_REPLY_BYTES, MIB
from planner.tools import ToolError

MAX_ROW_BYTES = 8 * MIB


class Rows:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.items: list[dict[str, Any]] = []
        self.left_out: str | None = None
        self._columns: list[str] = []
        self._room = MAX_REPLY_BYTES

    def name_columns(self, names: Sequence[str]) -> None:
        """A repeated name gets a number, as in id, id_2, unless another column has that name."""
        taken = set(names)
        last_number: dict[str, int] = {}
        self._columns = []
        for name in names:
            unique, number = name, last_number.get(name, 1)
            while name in last_number and unique in taken:
                number += 1
                unique = f"{name}_{number}"
            last_number[name] = number
            taken.add(unique)
            self._columns.append(unique)

    def add(self, values: Sequence[Any]) -> bool:
        """Whether the row was kept. If not, stop reading."""
        if self.is_full:
            self.left_out = f"rows after the first {self.limit:,}"
            return False
        row = dict(zip(self._columns, values, strict=True))
        self._room -= sum(sys.getsizeof(part) for level in levels(row) for part in level)
        self._room -= sum(map(len, self._columns))
        if self._room < 0:
            self.stop_for_size(f"the rows take more than {MAX_REPLY_BYTES // MIB} MiB")
            return False
        self.items.append(row)
        return True

    @property
    def is_full(self) -> bool:
        return len(self.items) == self.limit

    def stop_for_size(self, reason: str) -> None:
        if not self.items:
            advice = "select fewer columns, or a part of a long value with substr()"
            raise ToolError("too_large", f"No row can be returned: {reason}; {advice}")
        self.left_out = f"rows after the first {len(self.items):,}, as {reason}"


def levels(value: Any) -> Iterator[list[Any]]:
    """The value, then its members, then theirs."""
    level = [value]
    while level:
        yield level
        level = [
            member
            for part in level
            if isinstance(part, dict | list)
            for member in (part.values() if isinstance(part, dict) else part)
        ]


def exact_number(text: str) -> int | float | str:
    """A JSON number where one says the same as `text`, and otherwise the text."""
    if text.removeprefix("-").isdecimal():
        return int(text) if len(text) <= 40 else text
    number = float(text)
    is_exact = math.isfinite(number) and len(text) <= 400 and Decimal(repr(number)) == Decimal(text)
    return number if is_exact else text
