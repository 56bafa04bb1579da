import threading
from contextlib import contextmanager

import pytest

from planner.store import writes


@pytest.fixture
def stalled_commits(monkeypatch):
    """Holds the worker just before its next transaction. Gives an event for when it is there."""

    @contextmanager
    def stall():
        reached, released, commit = threading.Event(), threading.Event(), writes.commit

        def held(batch):
            reached.set()
            released.wait()
            return commit(batch)

        with monkeypatch.context() as patch:
            patch.setattr(writes, "commit", held)
            try:
                yield reached
            finally:
                released.set()

    return stall
