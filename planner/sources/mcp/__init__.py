"""The tools of an MCP server, over stdio or streamable HTTP."""

from planner.sources.mcp.source import McpSource

__all__ = ["McpSource"]
