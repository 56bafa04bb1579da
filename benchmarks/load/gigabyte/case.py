"""What a case consists of, and the log that most of them read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

MEGABYTE = 1_000_000
MEGABYTES = 1000


class Case(NamedTuple):
    source: dict[str, Any]
    tool: str
    args: dict[str, Any]
    outcome: str
    """`whole`, `truncated` or an error's category. Any other means that the case is broken."""
    then: Sequence[dict[str, Any]] = ()
    """Branches that follow the call, whose id is `big`."""


Stage = Callable[[Path, ExitStack], Case]
"""Makes the data in the folder, and puts any server on the stack."""


class Unavailable(Exception):
    """A program that the case needs is not installed."""


def log(megabytes: int = MEGABYTES) -> Iterator[bytes]:
    """A megabyte for each second, up to now. One line in fifty is an error."""
    chance, start = Random(1), datetime.now(UTC) - timedelta(seconds=megabytes)
    lines = (
        f"0000-00-00T00:00:00.{n:06}Z {'INFO' if n % 50 else 'ERROR'} checkout: "
        f"GET /orders/{chance.getrandbits(64):x} took {chance.randint(1, 900)} ms for "
        for n in range(MEGABYTE // 125)
    )
    block = "".join(f"{line:x<124}\n" for line in lines).encode()
    for second in range(megabytes):
        stamp = f"{start + timedelta(seconds=second):%Y-%m-%dT%H:%M:%S}"
        yield block.replace(b"0000-00-00T00:00:00", stamp.encode())


def one_line() -> Iterator[bytes]:
    return (b"on and on " * (MEGABYTE // 10) for _ in range(MEGABYTES))
