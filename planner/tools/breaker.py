"""Stops calling a source that cannot be reached, until a probe gets through."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from planner.tools.contract import ToolError

FAILURES_TO_OPEN = 5
SECONDS_TO_PROBE = 10.0
MOST_CIRCUITS = 1024


@dataclass
class _Circuit:
    failures: int = 0
    last_error: str = ""
    probe_at: float = 0.0


class Breaker:
    """One source's circuits. A source that spans many hosts has one for each."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failing: dict[str, _Circuit] = {}

    @contextmanager
    def guarding(self, name: str) -> Iterator[None]:
        self._admit(name)
        try:
            yield
        except ToolError as error:
            if error.category == "unreachable":
                self._count_failure(name, error.message)
            elif error.category != "timeout":
                self._failing.pop(name, None)  # even a refusal shows that the source is there
            raise
        self._failing.pop(name, None)

    def open_circuits(self) -> int:
        """From any thread. A circuit stays open until a call gets through."""
        return sum(c.failures >= FAILURES_TO_OPEN for c in self._failing.copy().values())

    def _admit(self, name: str) -> None:
        circuit = self._failing.get(name)
        if circuit is None or circuit.failures < FAILURES_TO_OPEN:
            return
        wait = circuit.probe_at - self._clock()
        if wait > 0:
            raise ToolError(
                "circuit_open",
                f"Not tried: the last {circuit.failures} calls could not reach {name}. The next "
                f"try is allowed in {math.ceil(wait)}s. Last error: {circuit.last_error}",
            )
        circuit.probe_at = self._clock() + SECONDS_TO_PROBE

    def _count_failure(self, name: str, message: str) -> None:
        circuit = self._failing.setdefault(name, _Circuit())
        circuit.failures += 1
        circuit.last_error = message
        circuit.probe_at = self._clock() + SECONDS_TO_PROBE
        if len(self._failing) > MOST_CIRCUITS:
            del self._failing[next(iter(self._failing))]
