"""One worker's end of the monitoring, which all its turns share."""

import logging
from collections import defaultdict, deque

from django.db import Error

from planner.config.setup import Setup
from planner.models import Worker
from planner.store import tallies
from planner.store.threads import reconnecting
from planner.worker.monitoring.opting_in import tracing_if_asked_for

logger = logging.getLogger(__name__)


class Monitor:
    def __init__(self) -> None:
        self.narrates = True
        """Whether to log how turns go. A command that shows its own turn does not."""
        self.tracing = tracing_if_asked_for()
        self.counted: deque[tallies.Counted] = deque()
        """The event loop appends, and the heartbeat's thread does the arithmetic."""
        self._unsaved: defaultdict[tallies.Key, float] = defaultdict(float)
        self._had_open_breakers = False

    def save(self, worker: str, setup: Setup) -> None:
        """On the heartbeat's thread. What cannot be saved now is kept for the next time."""
        tallies.sum_up((self.counted.popleft() for _ in range(len(self.counted))), self._unsaved)
        try:
            if self._unsaved:
                reconnecting(tallies.add, self._unsaved)
                self._unsaved.clear()
            reconnecting(self._save_breakers, worker, setup)
        except Error as error:
            logger.warning("Cannot save the metrics: %s", error)

    def close(self) -> None:
        if self.tracing:
            self.tracing.close()

    def _save_breakers(self, worker: str, setup: Setup) -> None:
        counts = {name: entry.breaker.open_circuits() for name, entry in setup.sources.items()}
        opened = {name: count for name, count in counts.items() if count}
        if opened or self._had_open_breakers:
            Worker.objects.filter(name=worker).update(open_breakers=opened)
            self._had_open_breakers = bool(opened)
