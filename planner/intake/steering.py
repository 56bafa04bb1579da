"""What a person can do to a stored turn. All but `cancel` may raise NotNow."""

import time
from dataclasses import replace

from planner.agent.gathering import check_addition
from planner.engine import requests
from planner.engine.document import Document
from planner.engine.entries import Entry
from planner.engine.state import TurnState
from planner.intake.setup import watched_setup
from planner.intake.submitting import redacting_refusals, require_room_in_queue
from planner.models import Turn
from planner.store import journal
from planner.store.writes import amend
from planner.tools.redaction import redact


def cancel(turn: str, actor: str) -> None:
    amend(turn, lambda state: requests.cancel(state, actor, time.time()))


def decide(turn: str, path: str, approved: bool, actor: str, call_id: str | None = None) -> None:
    amend(turn, lambda state: requests.decide(state, path, approved, actor, time.time(), call_id))


def accept(
    turn: str, actor: str, edited: Document | None = None, rounds: int | None = None
) -> None:
    """Let the model's waiting plan run, or `edited` in its place. Raises Refused for a bad edit."""
    state, _ = journal.load(turn, unsealed=True)
    additions = requests.proposed(state, rounds)
    assert state.root.dialogue is not None
    rounds = len(state.root.dialogue.replies)
    shown = redact([branch for addition in additions for branch in addition.written])
    if edited and edited.value != {"branches": shown}:
        setup = watched_setup().current()
        catalogue = setup.catalogue(state.accepted.workspace)
        with redacting_refusals():
            branches = check_addition(edited, state, state.root, catalogue, setup.limits)
        own = {"actor": actor, "origin": "edit", "written": edited.value["branches"]}
        stored = [branch.to_json() for branch in branches]
        additions = [replace(additions[0], branches=stored, edited=True, **own)]

    def request(now: TurnState) -> list[Entry]:
        requests.proposed(now, rounds)
        return requests.accept(now, additions, actor, time.time())

    amend(turn, request)


def retry(turn: str, actor: str) -> None:
    def request(state: TurnState) -> list[Entry]:
        if entries := requests.retry(state, actor, time.time()):
            require_room_in_queue()
        return entries

    try:
        amend(turn, request)
    except Turn.DoesNotExist:
        raise requests.NotNow("This turn has just been deleted, because of its age.") from None
