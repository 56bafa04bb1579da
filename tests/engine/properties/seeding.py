"""The same examples on every run. `PROPERTY_SCALE=100` tries a hundred times as many."""

import os

from hypothesis import HealthCheck, settings


def seeded(examples):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        max_examples=examples * int(os.environ.get("PROPERTY_SCALE", "1")),
    )
