"""A turn's page, its branches' evidence, and its buttons."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header, urlencode
from django.views.decorators.http import require_POST, require_safe

from planner.demo import WORKSPACE as SAMPLE_WORKSPACE
from planner.engine.entries import Retried
from planner.engine.merge import age_when_reused, data_of
from planner.engine.nodes import Node
from planner.engine.requests import NotNow
from planner.engine.state import TurnState
from planner.engine.waits import Waits
from planner.intake import steering
from planner.intake.submitting import QueueFull
from planner.models import Role, Turn
from planner.render.dialogue import activity, addition_of
from planner.render.evidence import evidence_view
from planner.render.graph import draw, is_open, shape_key, visible_nodes
from planner.render.overview import line_about, objective_of
from planner.store import journal, trouble
from planner.web.access import require_access
from planner.web.asking import ask_box
from planner.web.errors import error_page
from planner.web.feed import region_context


@require_safe
@login_required
def show(request: HttpRequest, turn: str) -> HttpResponse:
    access, state = require_access(request, turn), _state(request, turn)
    row = Turn.objects.get(id=turn)
    selected = state.nodes.get(request.GET.get("branch", ""))
    opened = set(request.GET.getlist("open"))
    if selected:
        opened ^= {node.path for node in selected.group.lineage() if not is_open(node, opened)}
    # A model's revision only adds to the turn, so it supersedes nothing.
    later = journal.entries_after(turn, state.seq) if "revision" in request.GET else []
    superseded = any(isinstance(entry, Retried) for entry in later)
    thread = Turn.objects.filter(investigation=row.investigation).order_by("created_at")
    context = {
        **region_context(state, access.can_operate and not superseded),
        **ask_box(request),
        **(_panel(state, selected) if selected else {}),
        "superseded": superseded,
        "thread": thread[:100],
        "is_sample": row.workspace_id == SAMPLE_WORKSPACE,
        "config_path": settings.EVIDENCE_CONFIG,
        "notice": trouble.notice_for(turn),
        "graph": draw(state, opened),
        "view": {
            "shape": shape_key(list(visible_nodes(state.root, opened))),
            "open": sorted(opened),
            "live": not superseded,
            "question": state.accepted.question if state.accepted.asks_model else None,
        },
    }
    return render(request, "turn/page.html", context)


@require_safe
def branch(request: HttpRequest, turn: str) -> HttpResponse:
    if not request.user.is_authenticated:  # a redirect would put the sign-in page in the panel
        raise PermissionDenied("Sign in again.")
    require_access(request, turn)
    state = _state(request, turn)
    return render(request, "turn/branch.html", _panel(state, _node(request, state)))


@require_safe
@login_required
def download(request: HttpRequest, turn: str) -> HttpResponse:
    require_access(request, turn)
    state = _state(request, turn)
    node = _node(request, state)
    data = data_of(node, journal.evidence_for(state, [node, *node.descendants()]))
    disposition = content_disposition_header(True, f"{node.path.replace('/', '-')}.json")
    return JsonResponse(data, safe=False, headers={"Content-Disposition": disposition})


@require_POST
@login_required
def cancel(request: HttpRequest, turn: str) -> HttpResponse:
    return _steer(request, turn, lambda actor: steering.cancel(turn, actor))


@require_POST
@login_required
def retry(request: HttpRequest, turn: str) -> HttpResponse:
    return _steer(request, turn, lambda actor: steering.retry(turn, actor))


@require_POST
@login_required
def decide(request: HttpRequest, turn: str, approved: bool) -> HttpResponse:
    path, call_id = request.POST.get("branch", ""), request.GET.get("call")
    return _steer(request, turn, lambda who: steering.decide(turn, path, approved, who, call_id))


def _steer(request: HttpRequest, turn: str, act: Callable[[str], None]) -> HttpResponse:
    from_script = not request.accepts("text/html")
    try:
        act(require_access(request, turn, Role.OPERATOR).actor)
    except (NotNow, QueueFull) as error:
        status = 409 if isinstance(error, NotNow) else 429
        if from_script:
            return HttpResponse(str(error), "text/plain", status)
        return error_page(request, status, "That cannot be done now", str(error))
    return HttpResponse(status=204) if from_script else redirect("turn", turn)


def _state(request: HttpRequest, turn: str) -> TurnState:
    revision = request.GET.get("revision", "")
    return journal.state_of(turn, int(revision[:9]) if revision.isdecimal() else None)


def _node(request: HttpRequest, state: TurnState) -> Node:
    if (node := state.nodes.get(request.GET.get("branch", ""))) is None:
        raise Http404
    return node


def _panel(state: TurnState, node: Node) -> dict[str, Any]:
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
