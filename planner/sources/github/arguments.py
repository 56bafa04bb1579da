"""The arguments of the GitHub operations."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field


def _one_commit(ref: str) -> str:
    # In a comparison, owner:branch would reach into another repository.
    if ".." in ref or ":" in ref:
        raise ValueError("it must be one branch, tag or hash of this repository")
    return ref


# GitHub answers a status that it does not know with no runs, which would read as good news.
_Status = Literal[
    "failure", "success", "cancelled", "timed_out", "startup_failure", "action_required",
    "neutral", "skipped", "stale", "completed", "in_progress", "queued", "requested", "waiting",
    "pending",
]  # fmt: skip

Status = Annotated[_Status | None, Field(description="Only runs with this status or conclusion")]
Branch = Annotated[str | None, Field(min_length=1, description="Only this branch")]
Environment = Annotated[str | None, Field(min_length=1, description="Only this environment")]
RepositoryPath = Annotated[str | None, Field(description="Only commits to this file or folder")]
Ref = Annotated[
    str, Field(min_length=1, description="A branch, tag or hash"), AfterValidator(_one_commit)
]
RunId = Annotated[int, Field(ge=1, description="An `id` from `runs`")]
JobId = Annotated[int, Field(ge=1, description="An `id` from `jobs`")]
Limit = Annotated[int, Field(ge=1, le=1000, description="The most to keep; a cut is stated")]
