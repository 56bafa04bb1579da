"""Runs database work for async code, on threads that nothing else shares."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import Error, connection

T = TypeVar("T")


class DatabaseThreads:
    """Each thread keeps its connection open, and gets a new one after an error."""

    def __init__(self, name: str, count: int = 1) -> None:
        self._executor = ThreadPoolExecutor(count, name)

    async def run(self, work: Callable[..., T], /, *args: Any) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._executor, reconnecting, work, *args)

    def wait_for(self, work: Callable[..., T], /, *args: Any) -> T:
        """For a caller that is itself on a short-lived thread."""
        return self._executor.submit(reconnecting, work, *args).result()

    def close(self) -> None:
        self._executor.submit(lambda: connection.close())
        self._executor.shutdown()


def reconnecting(work: Callable[..., T], /, *args: Any) -> T:
    try:
        return work(*args)
    except Error:
        connection.close()
        raise
