"""Finds the saved plans in a folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from planner.engine.document import Document, read_document
from planner.engine.limits import MAX_PLAN_BYTES
from planner.engine.problems import Problem, Refused


def playbooks_in(folder: Path | None) -> dict[str, Callable[[], Document]]:
    """By name. Each is read when it is used, so an edit needs no restart."""
    paths = sorted(folder.glob("*.*")) if folder else []
    return {
        path.stem: partial(read_plan_file, path)
        for path in paths
        if path.suffix.lower() in (".yaml", ".yml", ".json") and not path.name.startswith(".")
    }


def read_plan_file(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            return read_document(file.read(MAX_PLAN_BYTES + 1))
    except OSError as error:
        raise Refused(Problem("invalid_plan", f"Cannot read {path}: {error.strerror}.")) from None
