"""Headers that keep evidence from acting as anything but text, and pages from going stale."""

from django.http import HttpRequest, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

_POLICY = (
    "default-src 'self'; object-src 'none'; base-uri 'none'; frame-ancestors 'none'; "
    "form-action 'self'"
)


class ProtectiveHeaders(MiddlewareMixin):
    def process_response(self, _: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        protect(response)
        return response


def protect(response: HttpResponseBase) -> None:
    response.headers.setdefault("Content-Security-Policy", _POLICY)
    response.headers.setdefault("Cache-Control", "no-store")
