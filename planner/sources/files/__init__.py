"""Log files under one folder."""

from planner.sources.files.source import FilesSource

__all__ = ["FilesSource"]
