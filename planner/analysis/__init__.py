"""Tools that compare evidence, with no model. Each is deterministic and runs on a thread."""
