"""The model's side of a turn: what it is told, and what its replies come to."""
