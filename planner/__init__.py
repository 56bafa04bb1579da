"""Evidence Planner. Only `planner.tools` is public."""
