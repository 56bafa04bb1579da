"""The home page and the list of past turns."""

import shutil

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from planner.engine.statuses import TURN_STATUSES
from planner.intake.sample import start_sample
from planner.intake.setup import watched_setup
from planner.intake.submitting import QueueFull
from planner.store import leases
from planner.store.history import list_turns
from planner.web.access import config_error_for, roles_for, user_of
from planner.web.asking import ask_box
from planner.web.errors import error_page


@require_safe
@login_required
def home(request: HttpRequest) -> HttpResponse:
    workspaces, setups = list(roles_for(request)), watched_setup()
    context = {
        "page": list_turns(workspaces, limit=10),
        "workers": leases.live_workers(),
        "has_sources": bool(setups.latest.workspaces.intersection(workspaces)),
        "config_path": settings.EVIDENCE_CONFIG,
        "config_error": config_error_for(request),
    }
    return render(request, "home.html", context | ask_box(request))


@require_safe
@login_required
def history(request: HttpRequest) -> HttpResponse:
    query = {name: request.GET.get(name, "") for name in ("q", "status", "cursor")}
    try:
        page = list_turns(
            list(roles_for(request)),
            text=query["q"],
            status=query["status"],
            cursor=query["cursor"],
        )
    except ValueError:
        raise Http404 from None
    return render(request, "history.html", {"page": page, "statuses": TURN_STATUSES, **query})


@require_POST
@login_required
def run_sample(request: HttpRequest) -> HttpResponse:
    if not shutil.which("git"):
        return error_page(request, 503, "The sample needs git", "Install it on the server.")
    try:
        return redirect("turn", start_sample(user_of(request)))
    except QueueFull as error:
        return error_page(request, 429, "Too busy", str(error))
