"""Answers for paths that cannot name anything."""

from django.http import Http404, HttpRequest
from django.utils.deprecation import MiddlewareMixin


class NoNulInPaths(MiddlewareMixin):
    """No id or name holds a NUL, and PostgreSQL refuses even to look for one."""

    def process_request(self, request: HttpRequest) -> None:
        if "\0" in request.path:
            raise Http404
