"""What one viewer of a turn has been sent, and what has changed since."""

import time
from typing import Any

from django.template.loader import render_to_string

from planner.engine.state import TurnState
from planner.intake.setup import watched_setup
from planner.render.graph import draw
from planner.render.headline import leading_timeline
from planner.render.overview import overview
from planner.render.picture import picture
from planner.render.suspects import awaited_timeline, suspects_view
from planner.store import journal, trouble
from planner.web.reviewing import proposal_of

REGIONS = ("status", "actions", "approvals", "summary", "report", "proposal", "rounds")


def region_context(state: TurnState, can_operate: bool) -> dict[str, Any]:
    return overview(state) | {
        "can_operate": can_operate,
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


class Feed:
    def __init__(self, turn: str, shape: str, opened: frozenset[str]) -> None:
        self.opened = opened
        self.can_operate = False
        self._turn = turn
        self._state: TurnState | None = None
        self._seen: tuple[int, frozenset[str], bool] | None = None
        self._sent: dict[str, Any] = {"shape": shape}
        self._nodes: dict[str, Any] = {}
        self._regions: dict[str, Any] = {}

    def update(self) -> dict[str, Any]:
        """Empty when nothing changed. The first one holds everything but an unchanged graph."""
        state = self._state = self._state or journal.state_of(self._turn)
        for entry in journal.entries_after(self._turn, state.seq):
            state.apply(entry)
        message = self.notice(None if state.finished else trouble.notice_for(self._turn))
        if (view := (state.seq, self.opened, self.can_operate)) == self._seen:
            return message
        self._seen = view
        shown = picture(state, view[1], time.time())
        if _news(self._sent, {"shape": shown["shape"]}):
            message["graph"] = draw(state, view[1])
        context = region_context(state, self.can_operate)
        regions = {name: render_to_string(f"turn/{name}.html", context) for name in REGIONS}
        return {
            **message,
            **shown,
            "revision": state.run_revision,
            "nodes": _news(self._nodes, shown["nodes"]),
            "regions": _news(self._regions, regions),
        }

    def notice(self, text: str | None) -> dict[str, Any]:
        return _news(self._sent, {"notice": text or ""})


def _news(sent: dict[str, Any], current: dict[str, Any]) -> dict[str, Any]:
    news = {key: value for key, value in current.items() if sent.get(key) != value}
    sent.update(news)
    return news
