"""The button that keeps a turn from being pruned."""

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from planner.models import Role
from planner.store.retention import set_pin
from planner.web.access import require_access


@require_POST
@login_required
def pin(request: HttpRequest, turn: str, pinned: bool) -> HttpResponse:
    actor = require_access(request, turn, Role.OPERATOR).actor
    pinned_by = actor if pinned else None
    if not set_pin(turn, pinned_by):
        raise Http404
    if request.accepts("text/html"):
        return redirect("turn", turn)
    return render(request, "turn/pin.html", {"id": turn, "pinned_by": pinned_by, "may_pin": True})
