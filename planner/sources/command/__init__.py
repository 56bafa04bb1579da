"""Programs that the operator declares as tools."""

from planner.sources.command.source import CommandSource

__all__ = ["CommandSource"]
