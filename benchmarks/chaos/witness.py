"""A log that every process appends to. Its order is the order of events, and it outlives a kill."""

import json
from pathlib import Path
from typing import Any

Event = dict[str, Any]


class Witness:
    def __init__(self, home: Path) -> None:
        self.events: list[Event] = []
        self._path = home / "witness.jsonl"
        self._bytes_read = 0

    def note(self, event: str, **details: Any) -> None:
        # One write. A kill can still cut it short, so each starts a line of its own.
        with self._path.open("ab", buffering=0) as log:
            log.write(f"\n{json.dumps({'event': event, **details})};\n".encode())

    def news(self) -> list[Event]:
        """What has been noted since the last look."""
        with self._path.open("a+b") as log:
            log.seek(self._bytes_read)
            whole = log.read().rpartition(b"\n")[0]
        self._bytes_read += len(whole)
        found = [json.loads(line[:-1]) for line in whole.split(b"\n") if line.endswith(b"};")]
        self.events += found
        return found
