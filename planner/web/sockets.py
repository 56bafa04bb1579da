"""The websocket behind a turn's page."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host
from django.urls import re_path

from planner.web.access import access_to_turn
from planner.web.feed import Feed
from planner.web.sessions import user_in
from planner.web.watching import readers, watching

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_CHECKS = 5
"""How often access is checked without a hint, and a quiet socket shows that it is alive."""
NO_ACCESS = 4403


class TurnSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    _sender: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self._turn = self.scope["url_route"]["kwargs"].get("turn", "")
        query = parse_qs(self.scope["query_string"].decode("latin-1"))
        self._feed = Feed(self._turn, query.get("shape", [""])[0], frozenset(query.get("open", ())))
        if not _is_same_origin(self.scope) or not await readers.run(self._has_access):
            await self.close()
            return
        await self.accept()
        self._hint = asyncio.Event()
        self._sender = asyncio.create_task(self._keep_sending())

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """The only thing that a page says is which groups it has open."""
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            self._feed.opened = frozenset(map(str, json.loads(text_data or "")["open"]))
            self._hint.set()

    async def disconnect(self, code: int) -> None:
        if self._sender:
            self._sender.cancel()

    async def _keep_sending(self) -> None:
        try:
            await self._send_while_allowed()
            await self.close(NO_ACCESS)
        except Exception:
            logger.exception("The socket of turn %s failed", self._turn)
            await self.close()  # the page says so, and connects again

    async def _send_while_allowed(self) -> None:
        with watching(self._turn) as watch:
            self._hint = watch.hint
            watch.access_changed = True  # it may have, before this began to listen
            checked_at = time.monotonic()
            while True:
                began = time.monotonic()
                due = began - checked_at >= SECONDS_BETWEEN_CHECKS
                checked_at = began if due else checked_at
                in_doubt, watch.access_changed = due or watch.access_changed, False
                try:
                    if in_doubt and not await readers.run(self._has_access):
                        return
                    message = await readers.run(self._feed.update)
                except Error as error:
                    message = self._feed.notice(f"The database cannot be read ({error}).")
                if message or due:
                    await self.send(json.dumps(message))
                # Rest as long as the update took, so that a busy turn cannot crowd out the worker.
                await asyncio.sleep(min(time.monotonic() - began, 0.5))
                await watch.maybe_changed()

    def _has_access(self) -> bool:
        request = HttpRequest()
        request.session = SessionStore(self.scope["cookies"].get(settings.SESSION_COOKIE_NAME))
        user = user_in(request)
        access = access_to_turn(user, self._turn) if isinstance(user, User) else None
        self._feed.can_operate = bool(access and access.can_operate)
        return access is not None


def _is_same_origin(scope: dict[str, Any]) -> bool:
    """The port counts: another site on localhost is sent this one's cookies."""
    headers = {name: value.decode("latin-1").lower() for name, value in scope["headers"]}
    origin, host = headers.get(b"origin", ""), headers.get(b"host", "")
    if origin and origin == settings.EVIDENCE_URL.lower():
        return True
    is_ours = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return is_ours and origin in (f"http://{host}", f"https://{host}")


sockets = CookieMiddleware(
    URLRouter([re_path(r"^(?:ws/turns/(?P<turn>[\w-]+)$)?", TurnSocket.as_asgi())])
)
