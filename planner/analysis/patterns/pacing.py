"""Lets a long loop end when its call is cancelled."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from planner.tools import ToolContext, ToolError

Item = TypeVar("Item")


def until_cancelled(ctx: ToolContext, items: Iterable[Item]) -> Iterator[Item]:
    is_cancelled = ctx.cancelled.is_set
    for item in items:
        if is_cancelled():
            raise ToolError("cancelled", "The analysis was stopped")
        yield item
