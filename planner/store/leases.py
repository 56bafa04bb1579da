"""Which worker runs which turn. Each takeover raises the epoch, which fences the last holder."""

import time
from collections.abc import Collection
from typing import Any

from django.db import transaction

from planner.engine.statuses import UNFINISHED
from planner.models import Turn, Worker

LEASE_SECONDS = 10.0
RENEW_SECONDS = 2.0


def lease_columns(worker: str) -> dict[str, Any]:
    return {"lease_owner": worker, "lease_until": time.time() + LEASE_SECONDS}


def claim(worker: str, most: int, held: Collection[str], only: str | None = None) -> dict[str, int]:
    """Lease up to `most` turns that nobody holds, oldest first. Returns their epochs."""
    free = Turn.objects.filter(status__in=UNFINISHED, lease_until__lt=time.time())
    wanted = (free.filter(id=only) if only else free).exclude(id__in=held)
    candidates = list(wanted.order_by("created_at").values_list("id", "lease_epoch")[:most])
    if not candidates:
        return {}
    with transaction.atomic():
        return {
            turn: epoch + 1
            for turn, epoch in candidates
            if free.filter(id=turn, lease_epoch=epoch).update(
                lease_epoch=epoch + 1, **lease_columns(worker)
            )
        }


def positions(turns: Collection[str]) -> dict[str, tuple[int, int]]:
    """Each turn's epoch and last sequence number."""
    rows = Turn.objects.filter(id__in=turns).values_list("id", "lease_epoch", "head_seq")
    return {turn: (epoch, seq) for turn, epoch, seq in rows}


def renew(worker: str, turns: Collection[str]) -> None:
    if turns:
        Turn.objects.filter(id__in=turns, lease_owner=worker).update(**lease_columns(worker))


def report_alive(worker: str, slots: int, in_use: int) -> None:
    now = time.time()
    seen = {"seen_at": now, "slots": slots, "slots_in_use": in_use}
    if not Worker.objects.filter(name=worker).update(**seen):
        Worker.objects.filter(seen_at__lt=now - LEASE_SECONDS).delete()
        Worker.objects.create(name=worker, **seen)


def report_gone(worker: str) -> None:
    Worker.objects.filter(name=worker).delete()


def live_workers() -> list[Worker]:
    return list(Worker.objects.filter(seen_at__gt=time.time() - LEASE_SECONDS).order_by("name"))
