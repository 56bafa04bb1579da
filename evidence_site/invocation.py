"""How to call this installation from a shell, for hints that can be copied as they stand."""

import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

NAME = "evidence-planner"


def invocation(variables: Mapping[str, Path]) -> str:
    """`variables` are those that another shell needs in order to reach the same data."""
    script, on_path = Path(sysconfig.get_path("scripts")) / NAME, shutil.which(NAME)
    if not script.exists():
        program = [sys.executable, "-m", "evidence_site"]
    elif on_path and script.samefile(on_path) and Path(on_path).parent != _environment_scripts():
        program = [NAME]
    else:
        program = [str(script)]
    assignments = [f"{name}={shlex.quote(str(path))}" for name, path in variables.items()]
    return " ".join([*assignments, shlex.join(program)])


def _environment_scripts() -> Path | None:
    """A virtual environment is on the PATH only of the shell that activated it."""
    return Path(sys.prefix) / "bin" if sys.prefix != sys.base_prefix else None
