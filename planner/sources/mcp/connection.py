"""One connection to a server, from its handshake to its end. It lives on the background loop."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Any, Literal

import anyio
from mcp import Client, ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import CallToolResult, ToolListChangedNotification

from planner.sources.mcp import background
from planner.sources.mcp.errors import explain, innermost
from planner.sources.mcp.listing import Definition, Listing
from planner.sources.mcp.remote import Remote
from planner.sources.mcp.settings import McpSettings
from planner.sources.mcp.stdio import Child
from planner.tools import ToolError
from planner.tools.contract import Tool

# Long, because `uvx` and `npx` may first download the server.
SECONDS_TO_LIST = 60.0
LIST_LIFETIME = 60.0


class SessionLost(ToolError):
    """The server has forgotten this connection, and did not run the call."""


class Connection:
    def __init__(
        self, name: str, settings: McpSettings, build: Callable[[Definition], Tool]
    ) -> None:
        self.tools: Mapping[str, Tool] | None = None
        self.title = "The server"
        self.failure: ToolError | None = None
        self.settled = asyncio.Event()
        """Set once there are tools or there is a failure."""
        self.started_at = self.ended_at = self._listed_at = time.monotonic()
        self._name = name
        self._settings = settings
        self._build = build
        self._child: Child | None = None
        self._listing = Listing()
        self._doubted = asyncio.Event()
        self._scope = anyio.CancelScope()
        self.task = background.hold(self._live(), self.close)

    def close(self) -> None:
        self._end(ToolError("unreachable", f"The connection to {self._name} was closed"))

    def silence(self, seconds: float) -> ToolError:
        said = self._child.last_words() if self._child else ""
        return ToolError("unreachable", f"{self._name} has not answered for {seconds:.0f}s{said}")

    def refresh_if_old(self) -> None:
        if time.monotonic() - self._listed_at > LIST_LIFETIME:
            self._doubted.set()

    async def call(self, tool: str, arguments: dict[str, Any]) -> CallToolResult:
        try:
            return await self._client.call_tool(tool, arguments)
        except SessionNotFoundError:
            lost = SessionLost("unreachable", f"{self._name} has forgotten its session with us")
            self._end(lost)
            raise lost from None
        except BaseException as error:
            self._doubted.set()  # listing again shows whether the server is stuck or gone
            if isinstance(error, Exception):
                raise self._failure_or(error) from None
            raise

    def _failure_or(self, error: Exception) -> ToolError:
        if self.failure:  # a copy, since each raise adds to an exception's traceback
            return type(self.failure)(self.failure.category, self.failure.message)
        return explain(error, self._name)

    def _end(self, failure: ToolError) -> None:
        if not self.failure:
            self.failure, self.ended_at = failure, time.monotonic()
            self.settled.set()
            self._scope.cancel()

    async def _live(self) -> None:
        with self._scope:
            try:
                await self._negotiate()
            except Exception as error:
                self._end(explain(error, self._name))

    async def _negotiate(self) -> None:
        if self._settings.command:
            # Some older servers exit, or stay silent, when `initialize` is not the first message.
            try:
                await self._serve("legacy")
            except Exception as error:
                cause = innermost(error)
                is_refusal = isinstance(cause, MCPError) and not self.settled.is_set()
                if not is_refusal or isinstance(cause, ConnectionClosedError):
                    raise
        await self._serve("auto")

    async def _serve(self, mode: Literal["legacy", "auto"]) -> None:
        if self._settings.command:
            self._child = Child(self._name, self._settings, self._end)
        client = Client(
            (self._child or Remote(self._name, self._settings)).streams(),
            mode=mode,
            cache=None,
            middleware=[self._listing.intercept, _mend],
            message_handler=self._hear,
            validate_tool_results=False,  # evidence that strays from its schema is still evidence
        )
        alarm = self._alarm()
        try:
            async with client:
                self._client = client
                if info := client.server_info:
                    self.title = f"{info.name} {info.version}".strip()
                while True:
                    await self._list()
                    alarm.cancel()
                    await self._doubted.wait()
                    self._doubted.clear()
                    alarm = self._alarm()
        finally:
            alarm.cancel()

    def _alarm(self) -> asyncio.TimerHandle:
        loop = asyncio.get_running_loop()
        return loop.call_later(SECONDS_TO_LIST, lambda: self._end(self.silence(SECONDS_TO_LIST)))

    async def _list(self) -> None:
        try:
            self.tools = await self._listing.tools(self._client, self._build)
        except Exception as error:
            failure = explain(error, self._name)
            if self.tools is None or failure.category != "rate_limited":
                self._end(failure)
        self._listed_at = time.monotonic()
        self.settled.set()

    async def _hear(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._doubted.set()


async def _mend(message: Any, send: Any) -> Any:
    """Middleware for two common slips that the SDK refuses: null fields, and no `content`."""
    reply = {key: value for key, value in (await send(message) or {}).items() if value is not None}
    return {"content": [], **reply} if message.method == "tools/call" else reply
