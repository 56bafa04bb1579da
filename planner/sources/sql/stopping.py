"""Keeps a call from ending before its work on the database has."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from planner.tools import ToolError

T = TypeVar("T")


def out_of_time() -> ToolError:
    return ToolError("timeout", "The statement did not finish in time, and was stopped")


async def finish_or_stop(
    work: asyncio.Task[T], seconds: float, stop: Callable[[], object], *, every: float
) -> T:
    """On a cancel or after `seconds`, calls `stop` again and again until `work` has ended."""
    try:
        if (await asyncio.wait([work], timeout=seconds))[0]:
            return work.result()
        raise out_of_time()
    finally:
        while not work.done():
            stop()
            with suppress(asyncio.CancelledError):  # an exception is already on its way out
                await asyncio.wait([work], timeout=every)
        if not work.cancelled():
            work.exception()  # or asyncio logs that nobody looked at it
