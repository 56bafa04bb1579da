"""Keeps a connection to one server for as long as it is wanted. It lives on the background loop."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from mcp_types import CallToolResult

from planner.sources.mcp import background
from planner.sources.mcp.connection import Connection, SessionLost
from planner.sources.mcp.definitions import tool_of
from planner.sources.mcp.listing import Definition
from planner.sources.mcp.results import evidence
from planner.sources.mcp.settings import McpSettings
from planner.tools import Result, ToolContext, ToolError
from planner.tools.contract import Tool
from planner.tools.threads import run_blocking

# Short of the 10 s that a source's check gets, so that the check can say why.
PATIENCE = 9.0
PATIENCE_AFTER_SILENCE = 2.0
SECONDS_BETWEEN_TRIES = 5.0


class Server:
    def __init__(self, name: str, settings: McpSettings) -> None:
        self._name = name
        self._settings = settings
        self._connection: Connection | None = None
        self._patience = PATIENCE

    async def connected(self) -> tuple[Connection, Mapping[str, Tool]]:
        """Waits only while a try is young. The try itself goes on, so a slow server gets there."""
        connection = self._current()
        if not connection.settled.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    connection.started_at + self._patience - time.monotonic()
                ):
                    await connection.settled.wait()
        if failure := connection.failure:
            pause = connection.ended_at + SECONDS_BETWEEN_TRIES - time.monotonic()
            wait = max(failure.retry_after or 0, pause)
            raise ToolError(failure.category, failure.message, retry_after=wait)
        if connection.tools is None:
            raise connection.silence(time.monotonic() - connection.started_at)
        connection.refresh_if_old()
        return connection, connection.tools

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
            await asyncio.wait([connection.task], timeout=background.SECONDS_TO_STOP)

    def _current(self) -> Connection:
        old = self._connection
        if old and not old.failure:
            return old
        never_worked = old if old and old.tools is None else None
        self._patience = PATIENCE
        if never_worked:
            if time.monotonic() < never_worked.ended_at + SECONDS_BETWEEN_TRIES:
                return never_worked
            if never_worked.ended_at - never_worked.started_at >= PATIENCE:
                self._patience = PATIENCE_AFTER_SILENCE
        self._connection = Connection(self._name, self._settings, self._tool)
        return self._connection

    def _tool(self, definition: Definition) -> Tool:
        name = definition["name"]

        async def run(ctx: ToolContext, /, **arguments: Any) -> Result:
            reply = await asyncio.wrap_future(background.submit(self._call(name, arguments)))
            return await run_blocking(evidence, name, reply)

        return tool_of(definition, run, vouched_for=name in self._settings.read_only)

    async def _call(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        try:
            return await self._call_once(name, arguments)
        except SessionLost:
            return await self._call_once(name, arguments)

    async def _call_once(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        connection, tools = await self.connected()
        # The gate may have looked at the list of a connection that has been replaced since.
        if name not in tools or tools[name].ineligible:
            raise ToolError("denied", f"{self._name} no longer offers '{name}' as read-only")
        return await connection.call(name, arguments)
