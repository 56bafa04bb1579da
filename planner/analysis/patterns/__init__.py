"""Groups log lines into templates."""
