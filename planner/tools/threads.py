"""Runs blocking code for a call without letting the call end before its thread does."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any, TypeVar

T = TypeVar("T")

SECONDS_TO_STOP = 0.5

_left_behind: list[asyncio.Task[Any]] = []


async def run_blocking(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Like `asyncio.to_thread`, but a cancel waits for the thread, so its slot stays taken.

    The worker's slots bound the number of threads. They are daemons, unlike an executor's, so
    one that never returns cannot keep the process alive.
    """
    settled: Future[tuple[Any, BaseException | None]] = Future()

    def work() -> None:
        try:
            settled.set_result((function(*args, **kwargs), None))
        except BaseException as error:
            settled.set_result((None, error))

    threading.Thread(target=copy_context().run, args=[work], name="call", daemon=True).start()
    waiter = asyncio.wrap_future(settled)
    cancel: asyncio.CancelledError | None = None
    while not waiter.done():
        try:
            await asyncio.shield(waiter)
        except asyncio.CancelledError as error:
            cancel = error
    value: T
    value, raised = waiter.result()
    if failure := cancel or raised:
        raise failure
    return value


async def invoke(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a user's function, whether it is async or not."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    value = await run_blocking(function, *args, **kwargs)
    # A plain decorator around an async function hands back its coroutine.
    return await value if inspect.isawaitable(value) else value


def run_leaving_stragglers(main: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but a task that ignores its cancel cannot hold up the return."""
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(main)
    finally:
        if stragglers := asyncio.all_tasks(loop):
            for task in stragglers:
                task.cancel()
            loop.run_until_complete(asyncio.wait(stragglers, timeout=SECONDS_TO_STOP))
        # Keeping them spares the log a complaint about each when it is collected.
        _left_behind.extend(asyncio.all_tasks(loop))
        loop.close()
