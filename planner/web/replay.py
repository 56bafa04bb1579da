"""A turn as it stood after any entry of its journal."""

from django.contrib.auth.decorators import login_required
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from planner.engine.entries import Ended, Entry
from planner.engine.state import TurnState
from planner.render.graph import draw
from planner.render.labels import status_word
from planner.render.picture import picture
from planner.store import journal
from planner.web.access import require_access


@require_safe
@login_required
def moment(request: HttpRequest, turn: str) -> HttpResponse:
    require_access(request, turn)
    entries, written = journal.entries_after(turn, 0), request.GET.get("seq", "")
    if not written.isdecimal() or not 1 <= (seq := int(written[:9])) <= len(entries):
        raise BadRequest(f"seq must be a number from 1 to {len(entries)}.")
    state, opened = TurnState.replay(entries[:seq]), set(request.GET.getlist("open"))
    shown = picture(state, opened, state.last_at)
    if shown["shape"] != request.GET.get("shape"):
        shown["graph"] = draw(state, opened)
    # The axis is that of the whole run, so that it holds still while the bars grow.
    end = next((entry for entry in entries[seq - 1 :] if isinstance(entry, Ended)), entries[-1])
    shown["clock"]["end"] = end.at - shown["clock"]["origin"]
    return JsonResponse(shown | {"event": _in_words(entries[seq - 1])})


def _in_words(entry: Entry) -> str:
    what = status_word(getattr(entry, "status", entry.kind))
    return f"{getattr(entry, 'path', '') or 'The turn'}: {what}"
