"""Puts changes and symptoms on one time axis."""

from planner.analysis.timeline.tool import timeline

__all__ = ["timeline"]
