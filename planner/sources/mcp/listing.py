"""Reads a server's list of tools, page by page, in a way that one bad tool cannot spoil."""

from collections.abc import Callable
from typing import Any

from mcp import Client

from planner.engine.encoding import weighs_over
from planner.engine.limits import MAX_REPLY_BYTES, MIB
from planner.tools import ToolError
from planner.tools.contract import Tool
from planner.tools.threads import run_blocking

Definition = dict[str, Any]
"""A tool as the server wrote it. Only its `name` is known to be sound."""

MOST_PAGES = 200


class Listing:
    def __init__(self) -> None:
        self._seen: dict[str, Definition] = {}
        self._built: dict[str, tuple[Definition, Tool]] = {}

    async def tools(self, client: Client, build: Callable[[Definition], Tool]) -> dict[str, Tool]:
        self._seen, cursor = {}, None
        for _ in range(MOST_PAGES):
            cursor = (await client.list_tools(cursor=cursor)).next_cursor
            if weighs_over(self._seen, MAX_REPLY_BYTES):
                break
            if not cursor:
                self._built = await run_blocking(self._rebuilt, dict(self._seen), build)
                return {name: tool for name, (_, tool) in self._built.items()}
        bounds = f"{MOST_PAGES} pages or {MAX_REPLY_BYTES // MIB} MiB"
        raise ToolError("too_large", f"The server's list of tools is over {bounds}")

    async def intercept(self, message: Any, send: Any) -> Any:
        """Middleware. The SDK refuses a whole page for one flaw, so it gets only what it needs."""
        reply = await send(message)
        if message.method != "tools/list" or not isinstance(reply.get("tools"), list):
            return reply
        named = [
            t for t in reply["tools"] if isinstance(t, dict) and isinstance(t.get("name"), str)
        ]
        self._seen.update((definition["name"], definition) for definition in named)
        return {**reply, "tools": list(map(_outline, named))}

    def _rebuilt(
        self, definitions: dict[str, Definition], build: Callable[[Definition], Tool]
    ) -> dict[str, tuple[Definition, Tool]]:
        unchanged = {
            name: old for name, old in self._built.items() if old[0] == definitions.get(name)
        }
        return {name: unchanged.get(name) or (new, build(new)) for name, new in definitions.items()}


def properties_of(schema: object) -> dict[str, dict[str, Any]]:
    """The well-formed properties of what may or may not be a schema."""
    properties = schema.get("properties") if isinstance(schema, dict) else None
    named = properties.items() if isinstance(properties, dict) else ()
    return {name: value for name, value in named if isinstance(value, dict)}


def _outline(definition: Definition) -> Definition:
    # The SDK reads from the properties which arguments it must repeat in headers.
    schema = {"type": "object", "properties": properties_of(definition.get("inputSchema"))}
    return {"name": definition["name"], "inputSchema": schema}
