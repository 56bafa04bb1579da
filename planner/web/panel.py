"""The panel that shows one branch: its evidence and where it came from."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header, urlencode
from django.views.decorators.http import require_safe

from planner.engine.merge import age_when_reused, data_of
from planner.engine.nodes import Node
from planner.engine.state import TurnState
from planner.engine.waits import Waits
from planner.render.dialogue import activity, addition_of
from planner.render.evidence import evidence_view
from planner.render.overview import line_about, objective_of
from planner.store import journal
from planner.web.access import require_access


@require_safe
def branch(request: HttpRequest, turn: str) -> HttpResponse:
    if not request.user.is_authenticated:  # a redirect would put the sign-in page in the panel
        raise PermissionDenied("Sign in again.")
    require_access(request, turn)
    state = requested_state(request, turn)
    return render(request, "turn/branch.html", panel_context(state, _node(request, state)))


@require_safe
@login_required
def download(request: HttpRequest, turn: str) -> HttpResponse:
    require_access(request, turn)
    state = requested_state(request, turn)
    node = _node(request, state)
    data = data_of(node, journal.evidence_for(state, [node, *node.descendants()]))
    disposition = content_disposition_header(True, f"{node.path.replace('/', '-')}.json")
    return JsonResponse(data, safe=False, headers={"Content-Disposition": disposition})


def requested_state(request: HttpRequest, turn: str) -> TurnState:
    revision = request.GET.get("revision", "")
    return journal.state_of(turn, int(revision[:9]) if revision.isdecimal() else None)


def _node(request: HttpRequest, state: TurnState) -> Node:
    if (node := state.nodes.get(request.GET.get("branch", ""))) is None:
        raise Http404
    return node


def panel_context(state: TurnState, node: Node) -> dict[str, Any]:
    waits, declared = Waits(state), node.declared
    evidence = None
    if node.status == "succeeded" and not node.is_group:
        data = journal.evidence_for(state, [node])[node.call_id]
        evidence = evidence_view(node.spec.evidence_type, data)
    query = urlencode({"branch": node.path, "revision": str(state.run_revision)})
    return {
        "state": state,
        "node": node,
        "about": line_about(node, waits),
        "age": age_when_reused(state, node),
        "evidence": evidence,
        "members": [(child, line_about(child, waits)) for child in node.children.values()],
        "prerequisites": [declared.group.children[name] for name in declared.spec.prerequisites],
        "added": addition_of(node),
        "objective": objective_of(node),
        "agent_activity": activity(state, node),
        "asked": state.revisions[node.revision - 1],
        "download_url": f"{reverse('evidence', args=[state.accepted.turn])}?{query}",
    }
