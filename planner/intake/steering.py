"""What a person can do to a stored turn. The last two raise NotNow when it is the wrong time."""

import time

from planner.engine import requests
from planner.engine.entries import Entry
from planner.engine.state import TurnState
from planner.intake.submitting import require_room_in_queue
from planner.store.writes import amend


def cancel(turn: str, actor: str) -> None:
    amend(turn, lambda state: requests.cancel(state, actor, time.time()))


def decide(turn: str, path: str, approved: bool, actor: str, call_id: str | None = None) -> None:
    amend(turn, lambda state: requests.decide(state, path, approved, actor, time.time(), call_id))


def retry(turn: str, actor: str) -> None:
    def request(state: TurnState) -> list[Entry]:
        if entries := requests.retry(state, actor, time.time()):
            require_room_in_queue()
        return entries

    amend(turn, request)
