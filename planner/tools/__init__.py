"""The public interface for writing tools, hooks and kinds of source."""

from planner.engine.windows import Window
from planner.tools.contract import Result, ToolContext, ToolError
from planner.tools.declaration import tool
from planner.tools.hooks import Call
from planner.tools.source import Source, SourceSettings

__all__ = [
    "Call",
    "Result",
    "Source",
    "SourceSettings",
    "ToolContext",
    "ToolError",
    "Window",
    "tool",
]
