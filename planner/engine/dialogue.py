"""A model's part in a turn, or in a sub-agent's group."""

from dataclasses import dataclass, field, replace
from typing import Self

from planner.engine.entries import Closed, Extended, ModelEntry, Proposed, Replied, Reported


@dataclass
class Dialogue:
    replies: list[Replied] = field(default_factory=list)
    additions: dict[tuple[int, str], Extended] = field(default_factory=dict)
    """By the index of the reply and the id of its call."""
    rounds_before_retry: int = 0
    proposal: Proposed | None = None
    report: Reported | None = None
    failure: Closed | None = None

    @property
    def is_open(self) -> bool:
        return self.report is None and self.failure is None

    @property
    def current_replies(self) -> list[Replied]:
        """Those that count against the limits, which a retry renews."""
        return self.replies[self.rounds_before_retry :]

    def apply(self, entry: ModelEntry) -> None:
        self.proposal = entry if isinstance(entry, Proposed) else None
        match entry:
            case Replied():
                self.replies.append(entry)
            case Extended():
                self.additions[len(self.replies) - 1, entry.call] = entry
            case Reported():
                self.report = entry
            case Closed():
                self.failure = entry

    def reopened(self) -> Self:
        rounds = len(self.replies)
        return replace(self, rounds_before_retry=rounds, proposal=None, report=None, failure=None)
