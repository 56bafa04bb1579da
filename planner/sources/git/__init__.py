"""The `git` source: the committed history of a repository on this machine."""

from planner.sources.git.source import GitSource

__all__ = ["GitSource"]
