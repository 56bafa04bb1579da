"""Reads a PostgreSQL database."""

from planner.sources.sql.postgres.database import Postgres

__all__ = ["Postgres"]
