"""Finds boxes that can share one block, so that a wide fan-out is a grid and not a tower."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil, sqrt

FEWEST_IN_A_BLOCK = 13


def blocks_of(groups: Sequence[int | None], arrows: Sequence[tuple[int, int]]) -> list[list[int]]:
    """Every box once. Boxes share a block if they have the same group and the same neighbours."""
    before: dict[int, set[int]] = defaultdict(set)
    after: dict[int, set[int]] = defaultdict(set)
    for tail, head in arrows:
        after[tail].add(head)
        before[head].add(tail)
    opened = set(groups)
    alike = defaultdict(list)
    for box, group in enumerate(groups):
        itself = box if box in opened else None
        alike[itself, group, frozenset(before[box]), frozenset(after[box])].append(box)
    blocks = []
    for boxes in alike.values():
        blocks += [boxes] if len(boxes) >= FEWEST_IN_A_BLOCK else [[box] for box in boxes]
    return sorted(blocks)


def boxes_across(count: int) -> int:
    """Makes a grid of boxes about twice as wide as it is high."""
    return 1 if count <= 4 else ceil(sqrt(count * 0.6))
