"""The `sql` source: a PostgreSQL database or a SQLite file."""

from planner.sources.sql.source import SqlSource

__all__ = ["SqlSource"]
