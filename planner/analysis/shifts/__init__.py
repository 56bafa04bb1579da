"""Finds the series that moved."""
