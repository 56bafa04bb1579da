"""A server built with the official SDK, over streamable HTTP."""

import asyncio
import contextlib
import os
import socket
import sys

from tests.support.installation import ROOT
from tests.support.programs import serving


@contextlib.contextmanager
def mcp_over_http(folder, port):
    """Yields its URL."""

    def listens():
        socket.create_connection(("127.0.0.1", port)).close()
        return True

    command = [sys.executable, "-m", __name__, port]
    with serving(command, listens, folder, env={**os.environ, "PYTHONPATH": str(ROOT)}):
        yield f"http://127.0.0.1:{port}/mcp"


def main(port):
    from mcp.server.mcpserver import MCPServer
    from mcp_types import ToolAnnotations

    server = MCPServer("sample", version="2")
    reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))
    meeting = asyncio.Barrier(8)

    @reads
    def add(a: int, b: int = 1) -> int:
        return a + b

    @reads
    async def meet() -> int:
        return await meeting.wait()

    @reads
    def flood() -> str:
        return "x" * 17 * 2**20  # sent twice: as text and as structured content

    @reads
    def die() -> None:
        os._exit(1)

    server.run("streamable-http", host="127.0.0.1", port=port)


if __name__ == "__main__":
    main(int(sys.argv[1]))
