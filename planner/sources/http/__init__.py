"""The `http` source: a URL, a name, a certificate or a port, as the worker sees it."""

from planner.sources.http.source import HttpSource

__all__ = ["HttpSource"]
