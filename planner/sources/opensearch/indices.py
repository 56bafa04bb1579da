"""Names of indices, and whether one lies within the configured ones."""

import re
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator

# A leading - or + edits the list before it, _all means everything, and <…> is date arithmetic.
_NAME = re.compile(r'(?![-+_]|\.+$)[^\s\x00-\x1f\\/?"<>|#,\[\]]{1,255}')


def _names(written: str) -> str:
    names = [name.strip() for name in written.split(",")]
    if not all(map(_NAME.fullmatch, names)):
        raise ValueError("it must be names of indices or patterns such as logs-*, between commas")
    return ",".join(names)


Indices = Annotated[str, AfterValidator(_names)]


def is_within(asked: str, allowed: str) -> bool:
    patterns = allowed.split(",")
    return all(any(_covers(pattern, name) for pattern in patterns) for name in asked.split(","))


def _covers(pattern: str, name: str) -> bool:
    """Only a star of the pattern can match a star of the name, so the name is never wider."""
    # On the server, a star reaches neither another cluster nor a system index.
    return (
        fnmatchcase(name, pattern)
        and name.count(":") == pattern.count(":")
        and all(
            allowed.startswith(".") or not part.startswith(".")
            for allowed, part in zip(pattern.split(":"), name.split(":"), strict=True)
        )
    )
