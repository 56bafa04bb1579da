"""A page's socket without the page: it keeps what a browser would show, and when it heard it."""

import json
import re
import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import httpx2
from websockets.asyncio.client import connect
from websockets.typing import Origin

from benchmarks.site import Site


@dataclass
class Viewer:
    site: Site
    turn: str
    cookie: str
    opened: list[str] = field(default_factory=list)
    heard: list[tuple[int, float]] = field(default_factory=list)
    """For each update, how far into the journal it reached, and when it came."""
    nodes: dict[str, Any] = field(default_factory=dict)
    regions: dict[str, str] = field(default_factory=dict)

    async def watch(self) -> None:
        """Until it hears that the turn has ended."""
        query = httpx2.QueryParams({"open": self.opened})
        address = f"{self.site.url.replace('http', 'ws')}/ws/turns/{self.turn}?{query}"
        async with connect(
            address,
            origin=Origin(self.site.url),
            additional_headers={"Cookie": self.cookie},
            proxy=None,
            max_size=None,
            open_timeout=60,
        ) as socket:
            while True:
                text, now = await socket.recv(), time.time()
                if "seq" in (update := json.loads(text)):
                    self.heard.append((update["seq"], now))
                    self.nodes |= update["nodes"]
                    self.regions |= update["regions"]
                    if update["clock"]["finished"]:
                        return

    def delays(self, entries: list[dict[str, Any]]) -> Iterator[float]:
        """In ms, from each entry to the first update that covered it, so skipping gains nothing."""
        for entry in entries:
            _, at = self.heard[bisect_left(self.heard, (entry["seq"],))]
            yield (at - entry["at"]) * 1000

    def is_true_to(self, document: dict[str, Any], last_seq: int) -> bool:
        """Whether it agrees with the stored turn, and with a page that this person loads afresh."""
        stored = {branch["id"]: branch["status"] for branch in document["branches"]}
        for branch in document["branches"]:
            if branch["id"] in self.opened:
                stored |= {child["id"]: child["status"] for child in branch["children"]}
        page = self.site.api.get(
            f"/turns/{self.turn}", params={"open": self.opened}, headers={"Cookie": self.cookie}
        ).raise_for_status()
        view = re.findall(r'<script id="view"[^>]*>(.*?)</script>', page.text)[0]
        may_operate = "Edit and run again"
        return (
            self.heard[-1][0] == last_seq
            and {path: row["status"] for path, row in self.nodes.items()} == stored
            and self.nodes == json.loads(view)["picture"]["nodes"]
            and f'data-turn-status="{document["status"]}"' in self.regions["status"]
            and all(html in page.text for html in self.regions.values())
            and (may_operate in self.regions["actions"]) == (may_operate in page.text)
        )
