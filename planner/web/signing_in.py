"""Sign-in by one-time link."""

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
    response = render(request, "sign_in.html")
    # The link comes from a terminal, so it cannot carry the page that was asked for.
    if wanted := request.GET.get("next"):
        response.set_cookie(_WANTED_PAGE, wanted, accounts.LINK_LIFETIME, httponly=True)
    return response


@require_GET
def redeem(request: HttpRequest, code: str) -> HttpResponse:
    if user := accounts.redeem_sign_in_code(code):
        auth.login(request, user)
    elif not request.user.is_authenticated:
        return render(request, "sign_in.html", {"spent": True}, status=403)
    response = redirect(_local(request.COOKIES.get(_WANTED_PAGE, "")))
    response.delete_cookie(_WANTED_PAGE)
    return response


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


def _local(page: str) -> str:
    return page if page.startswith("/") and url_has_allowed_host_and_scheme(page, None) else "/"
