"""Hands a worker's free slots to its turns in rotation, so a large one cannot starve the rest."""

from collections import deque
from collections.abc import Callable
from typing import TypeVar

Turn = TypeVar("Turn")


def hand_out(
    turns: deque[Turn],
    start_next: Callable[[Turn], bool],
    wants_idle: Callable[[Turn], bool],
    gives_way: Callable[[Turn], bool] = lambda _: False,
) -> None:
    """A turn that gets a slot goes to the back. One that `gives_way` gets what others leave."""
    for turn in turns:
        if wants_idle(turn):
            start_next(turn)
            return
    for is_second_class in (False, True):
        asking = deque(turn for turn in turns if gives_way(turn) == is_second_class)
        while asking:
            turn = asking.popleft()
            if start_next(turn):
                turns.remove(turn)
                turns.append(turn)
                asking.append(turn)
            elif wants_idle(turn):
                return
