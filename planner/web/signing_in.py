"""Sign-in by one-time link."""

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_POST, require_safe

from planner.store import accounts

_WANTED_PAGE = "evidence_next"


@require_safe
def explain(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return redirect(_local(request.GET.get("next", "")))
    response = _instructions(request)
    # The link comes from a terminal, so it cannot carry the page that was asked for.
    if wanted := request.GET.get("next"):
        response.set_cookie(_WANTED_PAGE, wanted, accounts.LINK_LIFETIME, httponly=True)
    return response


@require_GET
def redeem(request: HttpRequest, code: str) -> HttpResponse:
    if user := accounts.redeem_sign_in_code(code):
        auth.login(request, user)
    elif not request.user.is_authenticated:
        return _instructions(request, spent=True)
    response = redirect(_local(request.COOKIES.get(_WANTED_PAGE, "")))
    response.delete_cookie(_WANTED_PAGE)
    return response


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


def _instructions(request: HttpRequest, spent: bool = False) -> HttpResponse:
    # The exact command holds the server's paths, which are no business of a stranger's.
    is_local = request.META.get("REMOTE_ADDR") in ("127.0.0.1", "::1") and not settings.EVIDENCE_URL
    context = {"spent": spent, "is_local": is_local}
    return render(request, "sign_in.html", context, status=403 if spent else 200)


def _local(page: str) -> str:
    return page if page.startswith("/") and url_has_allowed_host_and_scheme(page, None) else "/"
