"""Runs a worker on a thread and event loop of its own, so no tool can stall the pages."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from planner.tools.threads import run_leaving_stragglers
from planner.worker.loop import Worker

logger = logging.getLogger(__name__)

SECONDS_TO_HAND_BACK = 15


@contextmanager
def working(worker: Worker) -> Iterator[None]:
    """On leaving, the worker hands its turns back."""

    def work() -> None:
        try:
            run_leaving_stragglers(worker.run())
        except BaseException:
            # A process that looks alive but runs nothing is worse than one that is restarted.
            logger.exception("The worker failed; stopping the process")
            os.kill(os.getpid(), signal.SIGTERM)
            failed.set()

    failed = threading.Event()
    thread = threading.Thread(target=work, name="worker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        worker.stop()
        thread.join(SECONDS_TO_HAND_BACK)
    if failed.is_set():
        raise SystemExit(1)
