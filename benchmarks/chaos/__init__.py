"""Kills workers under load, and checks the guarantees from the tools' side."""
