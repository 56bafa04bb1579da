"""The turns that wait for a worker."""

import json
import time

from django.db.models import OuterRef, Q, Subquery

from planner.models import JournalEntry, Turn


def waits_in(workspace: str) -> list[float]:
    """How many seconds each has waited: since it was queued, or since its worker was given up."""
    now = time.time()
    # A first entry holds the whole plan, and its time is in the turn's row too.
    last = JournalEntry.objects.filter(turn=OuterRef("id"), seq=OuterRef("head_seq"), seq__gt=1)
    waiting = Turn.objects.filter(Q(status="queued") | Q(status="running", lease_until__lt=now))
    rows = waiting.annotate(last=Subquery(last.values("body"))).values_list(
        "workspace", "status", "created_at", "lease_until", "last"
    )
    waits = []
    for own, status, created_at, lease_until, body in rows:
        # Not in the query, where SQLite would choose the index of the workspace's whole history.
        if own == workspace:
            since = json.loads(body)["at"] if body else created_at.timestamp()
            waits.append(max(now - (max(since, lease_until) if status == "running" else since), 0))
    return waits
