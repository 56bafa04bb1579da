"""Groups log lines into templates, and finds those that are new or surging."""

from planner.analysis.patterns.table import patterns

__all__ = ["patterns"]
