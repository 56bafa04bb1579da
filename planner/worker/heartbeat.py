"""Renews a worker's leases on a thread of its own, so a busy event loop cannot lose them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection

from planner.store import leases
from planner.store.threads import reconnecting

logger = logging.getLogger(__name__)


@contextmanager
def beating(beat: Callable[[], None], last: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def keep_beating() -> None:
        while True:
            try:
                reconnecting(beat)
            except Error as error:
                logger.warning("Cannot renew leases: %s", error)
            if stop.wait(leases.RENEW_SECONDS):
                break
        with suppress(Error):
            last()
        connection.close()

    thread = threading.Thread(target=keep_beating, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=2)
