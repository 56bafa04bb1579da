"""Claims turns, drives their machines and runs their calls."""
