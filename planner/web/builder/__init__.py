"""Builds a plan from fields. The text stays the truth: each step is a small edit of it."""
