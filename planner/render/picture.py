"""A moment of a turn, as the data behind its graph, timeline and table."""

from collections.abc import Collection
from typing import Any

from planner.engine.nodes import Node
from planner.engine.problems import shorten
from planner.engine.state import TurnState
from planner.engine.waits import Waits
from planner.render.graph import is_open, shape_key, visible_nodes, without_source
from planner.render.labels import ICONS, status_line, what_it_calls
from planner.render.overview import line_about
from planner.render.timing import Timing


def picture(state: TurnState, opened: Collection[str], now: float) -> dict[str, Any]:
    nodes = list(visible_nodes(state.root, opened))
    groups = [state.root, *(node for node in nodes if is_open(node, opened))]
    timing, waits = Timing(state), Waits(state)
    return {
        "seq": state.seq,
        "shape": shape_key(nodes),
        "nodes": {node.path: _row(node, opened, timing, waits) for node in nodes},
        "absent": sum(len(without_source(group)) for group in groups),
        "critical": timing.critical_path(),
        "clock": {
            "origin": timing.origin,
            "now": timing.offset(state.ended_at or now),
            "deadline": timing.deadline(),
            "finished": state.finished,
        },
    }


def _row(node: Node, opened: Collection[str], timing: Timing, waits: Waits) -> dict[str, Any]:
    about = line_about(node, waits)
    if not node.result:
        # The holders change with every call, which would resend every waiting row.
        about = about.partition(", held by ")[0]
    reused = timing.is_reused(node)
    return {
        "status": node.status,
        "icon": ICONS[node.status],
        "line": status_line(node),
        "calls": what_it_calls(node),
        "about": shorten(about, 200),
        "excused": node.excused,
        "reused": reused,
        "open": is_open(node, opened) if node.children else None,
        "started": None if reused or node.started_at is None else timing.offset(node.started_at),
        "seconds": node.duration,
        "attempts": len(node.attempts),
        "spans": timing.spans(node),
    }
