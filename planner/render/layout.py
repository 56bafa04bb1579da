"""Places a graph's boxes and arrows. Graphviz sees only numbers, never a plan's text."""

import json
import logging
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import graphviz

logger = logging.getLogger(__name__)

WIDTH, HEIGHT = 188, 58
GAP_ACROSS, GAP_DOWN, MARGIN = 44, 14, 14
LAYOUT_SECONDS = 3
MOST_ARROWS_FOR_GRAPHVIZ = 3000

_POINTS_PER_INCH = 72
_at_most_two = threading.Semaphore(2)


@dataclass(frozen=True)
class Shape:
    """Boxes are numbered from zero."""

    columns: tuple[int, ...]
    """A column for each box, used if Graphviz cannot finish in time."""
    groups: tuple[int | None, ...]
    """The box of the opened group that each box is inside."""
    arrows: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    corners: list[tuple[int, int]]
    curves: list[str]
    frames: list[tuple[int, int, int, int]]


@lru_cache(maxsize=128)
def lay_out(shape: Shape) -> Layout:
    if 0 < len(shape.arrows) <= MOST_ARROWS_FOR_GRAPHVIZ:
        try:
            return _by_graphviz(shape)
        except subprocess.SubprocessError as error:
            logger.warning("Drawing a graph in plain columns: %s", type(error).__name__)
    return _in_columns(shape)


def _by_graphviz(shape: Shape) -> Layout:
    script = Path(__file__).with_name("layout_process.py")
    with _at_most_two:
        done = subprocess.run(
            [sys.executable, "-P", script],
            input=_dot(shape).encode(),
            capture_output=True,
            check=True,
            timeout=LAYOUT_SECONDS,
        )
    drawn = json.loads(done.stdout)
    _, _, width, height = map(float, drawn["bb"].split(","))

    def point(text: str) -> tuple[int, int]:
        x, y = map(float, text.split(","))
        # Graphviz's y points up. Leaving it so puts the first branch nearer the top.
        return round(x) + MARGIN, round(y) + MARGIN

    centres, frames, curves = {}, [], {}
    for thing in drawn["objects"]:
        if "pos" in thing:
            centres[int(thing["name"])] = point(thing["pos"])
        elif "bb" in thing:
            left, bottom, right, top = thing["bb"].split(",")
            (x, y), (far_x, far_y) = point(f"{left},{bottom}"), point(f"{right},{top}")
            frames.append((x, y, far_x - x, far_y - y))
    for edge in drawn["edges"]:
        first, *rest = ("{},{}".format(*point(text)) for text in edge["pos"].split())
        curves[int(edge["id"])] = f"M{first} C{' '.join(rest)}"
    return Layout(
        round(width) + 2 * MARGIN,
        round(height) + 2 * MARGIN,
        [(x - WIDTH // 2, y - HEIGHT // 2) for _, (x, y) in sorted(centres.items())],
        [curves[index] for index in range(len(shape.arrows))],
        frames,
    )


def _dot(shape: Shape) -> str:
    def inches(points: int) -> str:
        return f"{points / _POINTS_PER_INCH:.4f}"

    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "nodesep": inches(GAP_DOWN), "ranksep": inches(GAP_ACROSS)},
        node_attr={"shape": "box", "label": "", "width": inches(WIDTH), "height": inches(HEIGHT)},
        edge_attr={"dir": "none", "tailport": "e", "headport": "w"},
    )
    if len(shape.arrows) > 300:
        graph.attr(nslimit="1", mclimit="0.2", splines="line")
    members: dict[int | None, list[int]] = {}
    for box, group in enumerate(shape.groups):
        members.setdefault(group, []).append(box)

    def add(into: graphviz.Digraph, group: int | None) -> None:
        for box in members[group]:
            if box in members:
                with into.subgraph(name=f"cluster{box}") as cluster:
                    cluster.node(str(box))
                    add(cluster, box)
            else:
                into.node(str(box))

    add(graph, None)
    for index, (tail, head) in enumerate(shape.arrows):
        graph.edge(str(tail), str(head), id=str(index))
    return str(graph.source)


def _in_columns(shape: Shape) -> Layout:
    columns = shape.columns
    if not shape.arrows:  # nothing depends on anything, so a grid reads better than one column
        across = min(4, -(-len(columns) // 4))
        columns = tuple(index % across for index in range(len(columns)))
    filled: Counter[int] = Counter()
    corners = []
    for column in columns:
        x, y = column * (WIDTH + GAP_ACROSS), filled[column] * (HEIGHT + GAP_DOWN)
        corners.append((x + MARGIN, y + MARGIN))
        filled[column] += 1
    lefts = [f"{x},{y + HEIGHT // 2}" for x, y in corners]
    rights = [f"{x + WIDTH},{y + HEIGHT // 2}" for x, y in corners]
    curves = [f"M{rights[tail]} L{lefts[head]}" for tail, head in shape.arrows]
    width, height = max(x for x, _ in corners) + WIDTH, max(y for _, y in corners) + HEIGHT
    return Layout(width + MARGIN, height + MARGIN, corners, curves, [])
