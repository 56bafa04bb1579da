"""The result of `analyze.timeline`, as it leads a turn's page."""

from typing import Any

from planner.engine.nodes import Node
from planner.engine.state import TurnState
from planner.render.headline import TIMELINE

SUSPECTS_IN_SIGHT = 3
EVENTS_EACH_SIDE = 3


def awaited_timeline(state: TurnState) -> Node | None:
    waiting = (n for n in state.nodes.values() if n.spec.tool == TIMELINE and not n.result)
    return next(waiting, None)


def suspects_view(state: TurnState, node: Node, data: dict[str, Any]) -> dict[str, Any]:
    """Evidence that was cut to fit may lack any of its keys."""
    suspects, symptom = data.get("suspects") or [], data.get("first_symptom")
    events = (data.get("items") or [])[::-1]
    centre = events.index(symptom) if symptom in events else len(events) - EVENTS_EACH_SIDE - 1
    near = events[max(centre - EVENTS_EACH_SIDE, 0) : centre + EVENTS_EACH_SIDE + 1]
    excused = {path for path, other in state.nodes.items() if other.excused}
    return {
        "node": node,
        "suspects": suspects[:SUSPECTS_IN_SIGHT],
        "more_suspects": suspects[SUSPECTS_IN_SIGHT:],
        "symptom": symptom,
        "events": near,
        "event_count": len(events),
        "missing": [gap for gap in data.get("missing") or [] if gap["branch"] not in excused],
    }
