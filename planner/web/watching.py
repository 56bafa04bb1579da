"""Waits for a turn to change. A hint from this process is instant; polling covers the others."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from planner.store import changes
from planner.store.threads import DatabaseThreads

POLL_SECONDS = 0.5

readers = DatabaseThreads("viewers", 4)


class Watch:
    def __init__(self) -> None:
        self.hint = asyncio.Event()

    async def maybe_changed(self, timeout: float = POLL_SECONDS) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self.hint.wait()
        self.hint.clear()


@contextmanager
def watching(turn: str) -> Iterator[Watch]:
    """Enter before the first read, so that no change falls between the two."""
    loop, watch = asyncio.get_running_loop(), Watch()

    def on_change(changed: str, _: bool) -> None:
        if changed == turn and not watch.hint.is_set():
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(watch.hint.set)

    with changes.listening(on_change):
        yield watch
