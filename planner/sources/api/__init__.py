"""The one client layer for every source that is an HTTP API."""

from planner.sources.api.client import ApiClient
from planner.sources.api.settings import ApiSettings
from planner.sources.api.source import ApiSource

__all__ = ["ApiClient", "ApiSettings", "ApiSource"]
