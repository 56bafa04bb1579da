"""Orders the branches of one plan: cycles, waves and chain lengths."""

from collections.abc import Iterator, Mapping

from planner.engine.plan import Branch


def order_branches(branches: Mapping[str, Branch], earlier: Mapping[str, int]) -> list[list[str]]:
    """Set each branch's wave and chain, and return the cycles. `earlier` gives older waves."""
    cycles: list[list[str]] = []
    ordered = list(_prerequisites_first(branches, cycles))
    waves = dict(earlier)
    for branch in ordered:
        branch.wave = 1 + max((waves.get(name, 0) for name in branch.prerequisites), default=0)
        waves[branch.id] = branch.wave
    for branch in reversed(ordered):
        for name in branch.prerequisites:
            if name in branches:
                branches[name].chain = max(branches[name].chain, branch.chain + length_of(branch))
    return cycles


def length_of(branch: Branch) -> int:
    """The longest chain of calls inside the branch."""
    inside = branch.body.branches if branch.body else []
    return max((inner.chain + length_of(inner) for inner in inside), default=1)


def _prerequisites_first(
    branches: Mapping[str, Branch], cycles: list[list[str]]
) -> Iterator[Branch]:
    seen: set[str] = set()
    in_a_cycle: set[str] = set()
    for first in branches:
        if first in seen:
            continue
        seen.add(first)
        path = {first: iter(branches[first].prerequisites)}
        while path:
            current = next(reversed(path))
            name = next(path[current], None)
            if name is None:
                del path[current]
                yield branches[current]
            elif name in path:
                if name not in in_a_cycle and current not in in_a_cycle:
                    names = list(path)
                    cycles.append([*names[names.index(name) :], name])
                    in_a_cycle.update(cycles[-1])
            elif name in branches and name not in seen:
                seen.add(name)
                path[name] = iter(branches[name].prerequisites)
