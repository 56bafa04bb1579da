"""The parts of a turn's page that the server renders again as the turn goes on."""

from functools import cached_property
from typing import Any

from django.template.loader import render_to_string

from planner.engine.state import TurnState
from planner.intake.setup import watched_setup
from planner.render.headline import leading_timeline
from planner.render.overview import overview
from planner.render.suspects import awaited_timeline, suspects_view
from planner.store import journal
from planner.web.reviewing import proposal_of

FOR_EVERYONE = ("status", "summary", "rounds")
BY_ROLE = ("actions", "approvals", "report", "proposal")


class Regions:
    """Good for one moment of a turn. Each is rendered once, or once for each role."""

    def __init__(self, state: TurnState) -> None:
        self._state = state
        self._by_role: dict[bool, dict[str, str]] = {}

    def seen_by(self, can_operate: bool) -> dict[str, str]:
        if can_operate not in self._by_role:
            own = _render(BY_ROLE, self._context | {"can_operate": can_operate})
            self._by_role[can_operate] = self._for_everyone | own
        return self._by_role[can_operate]

    @cached_property
    def _context(self) -> dict[str, Any]:
        return region_context(self._state)

    @cached_property
    def _for_everyone(self) -> dict[str, str]:
        return _render(FOR_EVERYONE, self._context)


def _render(names: tuple[str, ...], context: dict[str, Any]) -> dict[str, str]:
    return {name: render_to_string(f"turn/{name}.html", context) for name in names}


def region_context(state: TurnState) -> dict[str, Any]:
    return overview(state) | {
        "has_model": watched_setup().latest.config.model is not None,
        "proposal": proposal_of(state),
        **_lead(state),
    }


def _lead(state: TurnState) -> dict[str, Any]:
    if state.root.report:
        return {}
    if (node := leading_timeline(state)) is None:
        return {"awaited_timeline": awaited_timeline(state)}
    data = journal.evidence_for(state, [node]).get(node.call_id)
    return {"lead": suspects_view(state, node, data if isinstance(data, dict) else {})}
