"""The viewers of one turn in this process, who share its feed. Each checks its own access."""

import asyncio
import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from django.db import Error
from django.utils.safestring import SafeString

from planner.render.graph import Sketch
from planner.store.threads import DatabaseThreads
from planner.web.feed import Feed, Frame, View
from planner.web.watching import watching

logger = logging.getLogger(__name__)

# Small turns have one thread, since more would only fight over the GIL. Neither a large turn nor a
# slow layout may hold it up.
_small_readers = DatabaseThreads("small-turns")
_large_readers = DatabaseThreads("large-turns", 2)
_drawers = ThreadPoolExecutor(16, "drawers")

_audiences: dict[tuple[asyncio.AbstractEventLoop, str], "Audience"] = {}


@dataclass(eq=False)
class Seat:
    """Holds only the latest, so a slow viewer skips frames and keeps nobody waiting."""

    view: View
    frame: Frame | None = None
    notice: str | None = None
    access_in_doubt: bool = True
    """Whoever acts on that clears it. It is set before any frame that was read after the change."""
    news: asyncio.Event = field(default_factory=asyncio.Event)


class Audience:
    def __init__(self, turn: str) -> None:
        self.has_ended = False
        self._turn, self._feed = turn, Feed(turn)
        self._seats: set[Seat] = set()
        self._graphs: WeakKeyDictionary[Sketch, asyncio.Future[SafeString]] = WeakKeyDictionary()
        self._seconds_worked = 0.0
        self._listening = ExitStack()
        self._watch = self._listening.enter_context(watching(turn))
        self._following = asyncio.create_task(self._follow())
        self._following.add_done_callback(self._on_end)

    def join(self, seat: Seat) -> None:
        """Its first frame is read after now, so it is never older than the viewer's page."""
        self._seats.add(seat)
        self._watch.hint.set()

    def leave(self, seat: Seat) -> None:
        self._seats.remove(seat)
        if not self._seats:
            self.has_ended = True
            self._following.cancel()

    def change_view(self, seat: Seat, view: View) -> None:
        if view != seat.view:
            seat.view, seat.frame = view, None
            self._watch.hint.set()

    async def graph_of(self, frame: Frame) -> str:
        if frame.sketch not in self._graphs:
            drawing = asyncio.get_running_loop().run_in_executor(_drawers, frame.sketch.svg)
            self._graphs[frame.sketch] = drawing
        return await asyncio.shield(self._graphs[frame.sketch])

    async def _follow(self) -> None:
        while True:
            await self._update()
            # Rest as long as the update worked, so that a busy turn cannot crowd out the worker.
            await asyncio.sleep(min(self._seconds_worked, 0.5))
            await self._watch.maybe_changed()

    async def _update(self) -> None:
        views = {seat: seat.view for seat in self._seats}
        threads = _small_readers if self._feed.is_small else _large_readers
        try:
            await threads.run(self._read, set(views.values()))
            frames, notice = self._feed.frames, self._feed.notice
        except Error as error:
            frames, notice = {}, unreadable(error)
        if self._watch.access_changed:
            self._watch.access_changed = False
            for seat in self._seats:
                seat.access_in_doubt = True
                seat.news.set()
        for seat, view in views.items():
            frame = frames.get(view, seat.frame)
            if view == seat.view and (frame, notice) != (seat.frame, seat.notice):
                seat.frame, seat.notice = frame, notice
                seat.news.set()

    def _read(self, views: set[View]) -> None:
        began = time.thread_time()
        self._feed.update(views)
        self._seconds_worked = time.thread_time() - began

    def _on_end(self, following: asyncio.Task[None]) -> None:
        self.has_ended = True
        self._listening.close()
        if _audiences.get(key := (following.get_loop(), self._turn)) is self:
            del _audiences[key]
        if not following.cancelled():
            logger.error("The feed of turn %s failed", self._turn, exc_info=following.exception())
        for seat in self._seats:
            seat.news.set()


@contextmanager
def seated(turn: str, seat: Seat) -> Iterator[Audience]:
    """The first to come starts the turn's feed, and the last to go ends it."""
    key = asyncio.get_running_loop(), turn
    if (audience := _audiences.get(key)) is None or audience.has_ended:
        audience = _audiences[key] = Audience(turn)
    audience.join(seat)
    try:
        yield audience
    finally:
        audience.leave(seat)


def unreadable(error: Error) -> str:
    return f"The database cannot be read ({error})."
