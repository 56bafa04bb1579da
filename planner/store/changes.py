"""Tells this process's listeners that a turn changed. Other processes find out by polling."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Listener = Callable[[str, bool], None]
"""Takes the turn's id and whether a worker has to act. Runs on the writer's thread."""

_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def announce(turn: str, *, for_worker: bool = False) -> None:
    for listener in list(_listeners):
        listener(turn, for_worker)
