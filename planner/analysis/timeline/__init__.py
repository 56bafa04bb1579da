"""Puts changes and symptoms on one time axis."""
