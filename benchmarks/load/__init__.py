"""Fairness, scaling and memory, measured on real processes over SQLite."""
