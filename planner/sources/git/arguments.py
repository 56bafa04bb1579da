"""The arguments and output fields that the git operations share."""

import posixpath
from typing import Annotated

from pydantic import AfterValidator, Field

MOST_ROWS = 10_000


def _from_the_top(written: str) -> str:
    path = posixpath.normpath(written)
    if path.startswith("/") or path.split("/")[0] == "..":
        raise ValueError("write it from the top of the repository, as in src/app.py")
    return "" if path == "." else path


Value = Annotated[str, Field(min_length=1, max_length=4096)]
Ref = Annotated[Value, Field(description="A branch, tag or commit, such as main, v2.1 or HEAD~3")]
RepositoryPath = Annotated[
    str,
    Field(max_length=4096, description="Only this file or folder, from the repository's top"),
    AfterValidator(_from_the_top),
]
Limit = Annotated[int, Field(ge=1, le=MOST_ROWS, description="The most to return")]
LineNumber = Annotated[int, Field(ge=1, le=1_000_000_000)]

CHANGE_FIELDS = {
    "files[].path": "A changed file",
    "files[].change": "added, modified, deleted or renamed",
}


def commit_fields(prefix: str = "") -> dict[str, str]:
    return {
        f"{prefix}sha": "The commit's full hash",
        f"{prefix}time": "When it was committed, in RFC 3339",
        f"{prefix}author": "Its author's name",
        f"{prefix}title": "The subject of its message",
    }
