from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from planner.store import leases


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        workers = len(leases.live_workers())
    except Error:
        return JsonResponse({"database": "unavailable", "workers": None}, status=503)
    return JsonResponse({"database": "ok", "workers": workers})
