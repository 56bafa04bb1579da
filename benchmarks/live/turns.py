"""The measured turns, and the times that their journals hold."""

import json
import random
import uuid
from contextlib import AbstractContextManager
from typing import Any

from benchmarks.site import Site, temporary_site

Branch = dict[str, Any]


def live_site() -> AbstractContextManager[Site]:
    """The one source may take all of the worker's 64 slots."""
    source = {"kind": "python", "module": "benchmarks.live.tools", "max_concurrency": 64}
    return temporary_site({"bench": source})


def call(name: str, seconds: float = 0, **keys: Any) -> Branch:
    return {"id": name, "tool": "bench.read", "args": {"seconds": round(seconds, 3)}, **keys}


def incident(seed: int, shortest: float, longest: float) -> list[Branch]:
    """Ten checks, four that follow them up, a group of five, and one that waits for the rest."""
    draw = random.Random(seed).uniform
    checks = [call(f"check{n}", draw(shortest, longest)) for n in range(10)]
    more = [call(f"more{n}", draw(shortest, longest), depends_on=f"check{n}") for n in range(4)]
    each = call("each", draw(shortest, longest), depends_on="check9", for_each=list(range(5)))
    earlier = [*checks, *more, each]
    return [*earlier, call("last", shortest, after=[branch["id"] for branch in earlier])]


def flat(count: int, seconds: float = 0) -> list[Branch]:
    draw = random.Random(count).uniform
    return [call(f"b{n}", seconds * draw(0.5, 1.5)) for n in range(count)]


def group(count: int) -> list[Branch]:
    return [call("each", for_each=list(range(count)))]


def ten_groups(count: int) -> list[Branch]:
    return [call(f"each{n}", for_each=list(range(count // 10))) for n in range(10)]


def layered(count: int) -> list[Branch]:
    """A square of layers, in which each branch needs two of the layer before."""
    pick, width = random.Random(count).sample, round(count**0.5)
    branches = flat(count)
    for index in range(width, count):
        layer = index - index % width
        branches[index]["depends_on"] = [f"b{n}" for n in pick(range(layer - width, layer), 2)]
    return branches


class Gate:
    """The turns submitted through it begin together, once it is opened."""

    def __init__(self, site: Site) -> None:
        self._site, self._file = site, site.home / uuid.uuid4().hex

    def submit(self, branches: list[Branch]) -> str:
        gate = {"id": "gate", "tool": "bench.gate", "args": {"file": str(self._file)}}
        held = [
            branch if branch.keys() & {"depends_on", "after"} else branch | {"after": "gate"}
            for branch in branches
        ]
        return str(self._site.submit({"branches": [gate | {"timeout": 300}, *held]}))

    def open(self) -> None:
        self._file.touch()


def run(site: Site, branches: list[Branch]) -> str:
    turn: str = site.submit({"branches": branches})
    if (status := site.turn(turn, wait=60)["status"]) != "succeeded":
        raise RuntimeError(f"The turn {turn} is {status}")
    return turn


def journal(site: Site, turn: str) -> list[dict[str, Any]]:
    """An entry's `at` is read before its commit begins, so a delay from it includes the flush."""
    rows = site.sql(f"SELECT seq, body FROM planner_journalentry WHERE turn_id = '{turn}'")
    return [json.loads(body) | {"seq": seq} for seq, body in sorted(rows)]
