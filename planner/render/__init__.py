"""Turns state into graphs and text."""
