"""The statuses of a branch and of a turn, and the moves between them."""

from typing import Literal, get_args

BranchStatus = Literal[
    "pending", "running", "succeeded", "failed", "timed_out", "cancelled", "skipped"
]
TurnStatus = Literal["queued", "running", "succeeded", "partial", "failed", "cancelled"]

BRANCH_STATUSES: tuple[BranchStatus, ...] = get_args(BranchStatus)
TURN_STATUSES: tuple[TurnStatus, ...] = get_args(TurnStatus)
UNFINISHED: tuple[TurnStatus, ...] = ("queued", "running")

# A status with no row is final. Running goes back to pending between attempts.
MOVES: dict[BranchStatus, set[BranchStatus]] = {
    "pending": {"running", "failed", "cancelled", "skipped"},
    "running": {"pending", "succeeded", "failed", "timed_out", "cancelled", "skipped"},
}

_PAST = {"cancelled": "was cancelled", "skipped": "was skipped", "timed_out": "timed out"}


def in_past_tense(status: BranchStatus) -> str:
    return _PAST.get(status, status)
