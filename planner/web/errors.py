"""Error pages that say what to do next."""

import sys
from collections.abc import Mapping

from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

BODY_TOO_LARGE = "The request is over the limit of 8 MiB; a plan may be at most 1 MiB."
_CODES = {400: "bad_request", 403: "forbidden", 404: "not_found", 503: "unavailable"}


def error_page(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return api_error(status, _CODES.get(status, "internal"), f"{title}. {message}")
    # Without the request, whose user would need the database.
    page = render_to_string("error.html", {"title": title, "message": message})
    return HttpResponse(page, status=status)


def api_error(status: int, code: str, message: str) -> HttpResponse:
    error = {"code": code, "message": message, "branch": None, "line": None}
    return JsonResponse({"errors": [error]}, status=status)


def why_unauthorized(headers: Mapping[str, str]) -> str:
    how = "Send 'Authorization: Bearer TOKEN'."
    was_sent = headers.get("authorization", "").lower().startswith("bearer ")
    return f"That token is unknown, expired or revoked. {how}" if was_sent else how


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "The request could not be read."
    if isinstance(exception, DisallowedHost):
        message = "This server does not answer to that name. Set EVIDENCE_URL to its address."
    elif isinstance(exception, RequestDataTooBig):
        message = BODY_TOO_LARGE
    return error_page(request, 400, "Bad request", message)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "Not allowed", str(exception))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "Go back and reload the page; a plan or question that you typed is kept."
    return error_page(request, 403, "This form has expired", message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "Not found", "There is nothing here that you may see.")


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(error := sys.exc_info()[1], Error):
        message = f"It said: {error}. Turns wait, and go on by themselves once it is back."
        return error_page(request, 503, "The database cannot be used", message)
    return error_page(request, 500, "Something went wrong", "The server's log has the details.")
