"""Lists past turns, newest first."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from planner.engine.merge import FORMAT
from planner.engine.scorecard import milliseconds
from planner.engine.windows import format_time, parse_time
from planner.models import Turn


@dataclass(frozen=True)
class Page:
    turns: list[Turn]
    next: str | None


def list_turns(
    workspaces: list[str], *, text: str = "", status: str = "", limit: int = 50, cursor: str = ""
) -> Page:
    """Raises ValueError for a cursor that no page gave."""
    turns = Turn.objects.filter(workspace__in=workspaces).order_by("-created_at", "-id")
    for word in text.replace("\0", " ").split()[:10]:
        turns = turns.filter(Q(question__icontains=word) | Q(playbook__icontains=word))
    if status:
        turns = turns.filter(status=status)
    if cursor:
        moment, _, last = cursor.partition("_")
        at = parse_time(moment)
        turns = turns.filter(Q(created_at__lt=at) | Q(created_at=at, id__lt=last))
    found = list(turns[: limit + 1])
    shown = found[:limit]
    more = len(found) > limit
    return Page(shown, f"{format_time(shown[-1].created_at)}_{shown[-1].id}" if more else None)


def turns_before(turn: str, most: int) -> list[str]:
    """The ids of the latest turns of its investigation that came before it, oldest first."""
    row = Turn.objects.get(id=turn)
    same = Turn.objects.filter(investigation=row.investigation, workspace=row.workspace_id)
    earlier = same.filter(created_at__lt=row.created_at).order_by("-created_at")
    return list(earlier.values_list("id", flat=True)[:most])[::-1]


def seconds_taken(turn: Turn) -> float | None:
    if turn.started_at and turn.ended_at:
        return (turn.ended_at - turn.started_at).total_seconds()
    return None


def listing_of(turn: Turn) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "id": turn.id,
        "investigation": turn.investigation,
        "workspace": turn.workspace_id,
        "actor": turn.actor,
        "question": turn.question,
        "status": turn.status,
        "plan": {"id": turn.id, "revision": turn.revision},
        "created_at": format_time(turn.created_at),
        "started_at": turn.started_at and format_time(turn.started_at),
        "ended_at": turn.ended_at and format_time(turn.ended_at),
        "duration_ms": milliseconds(seconds_taken(turn)),
    }
