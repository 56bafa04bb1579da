"""A model's plan that waits for a person: its text, its graph, and accepting it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.safestring import SafeString
from django.views.decorators.http import require_POST

from planner.agent.gathering import check_addition
from planner.engine.document import Document, read_document
from planner.engine.plan import Branch, Plan
from planner.engine.problems import Refused
from planner.engine.requests import NotNow, proposed
from planner.engine.state import TurnState
from planner.intake import steering
from planner.intake.saving import as_yaml
from planner.intake.setup import watched_setup
from planner.intake.submitting import redacting_refusals
from planner.models import Role
from planner.render.graph import draw
from planner.store import journal
from planner.tools.redaction import MASK
from planner.web.access import require_access


def proposal_of(state: TurnState) -> dict[str, Any] | None:
    if not (state.proposal and state.root.dialogue):
        return None
    additions = proposed(state)
    text = as_yaml({"branches": [branch for added in additions for branch in added.written]})
    return {
        "text": text,
        "hides_secret": MASK in text,
        "rounds": len(state.root.dialogue.replies),
        "said": state.root.dialogue.replies[-1].text,
        "graph": _draw(state, [Branch.from_json(b) for added in additions for b in added.branches]),
    }


@require_POST
def accept(request: HttpRequest, turn: str) -> HttpResponse:
    def act(actor: str, edited: Document, rounds: int) -> HttpResponse:
        steering.accept(turn, actor, edited, rounds)
        return redirect("turn", turn) if request.accepts("text/html") else HttpResponse(status=204)

    return _with_edit(request, turn, act)


@require_POST
def preview(request: HttpRequest, turn: str) -> HttpResponse:
    def act(_: str, edited: Document, rounds: int) -> HttpResponse:
        state, setup = journal.state_of(turn), watched_setup().current()
        proposed(state, rounds)
        catalogue = setup.catalogue(state.accepted.workspace)
        branches = check_addition(edited, state, state.root, catalogue, setup.limits)
        return render(request, "turn/proposed.html", {"graph": _draw(state, branches)})

    return _with_edit(request, turn, act, refused_status=200)


def _with_edit(
    request: HttpRequest,
    turn: str,
    act: Callable[[str, Document, int], HttpResponse],
    refused_status: int = 422,
) -> HttpResponse:
    if not request.user.is_authenticated:  # a redirect would lead away from the edit
        raise PermissionDenied("Sign in again.")
    actor = require_access(request, turn, Role.OPERATOR).actor
    rounds = request.POST.get("rounds", "")[:9]
    try:
        with redacting_refusals():
            edited = read_document(request.POST.get("plan", "").replace("\r\n", "\n"))
            return act(actor, edited, int(rounds) if rounds.isdecimal() else 0)
    except Refused as refused:
        context = {"problems": refused.problems}
        return render(request, "turn/proposed.html", context, status=refused_status)
    except NotNow as error:
        return HttpResponse(str(error), "text/plain", 409)


def _draw(state: TurnState, branches: list[Branch]) -> SafeString:
    """The new branches, after those of earlier rounds that they use."""
    needed = {name for branch in branches for name in branch.prerequisites}
    earlier = [node for name, node in state.root.children.items() if name in needed]
    alone = [replace(node.spec, depends_on=[], after=[]) for node in earlier]
    sketch = TurnState(replace(state.accepted, plan=Plan(branches=alone + branches).to_json()))
    for node in earlier:
        sketch.nodes[node.path].status = node.status
    return draw(sketch, live=False)
