"""The sample incident."""

WORKSPACE = "demo"
