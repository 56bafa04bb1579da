"""The plan that an empty form starts with, made from the workspace's own sources."""

from planner.config.setup import Setup

_FIRST_CHECKS = {
    "git": ("log", "List the recent commits"),
    "files": ("list", "See which log files there are"),
}
_WITHOUT_SOURCES = """\
  - id: commits
    tool: git.log
  - id: errors
    tool: files.read
    args: {path: "*.log*", contains: ERROR}
"""


def starter_plan(setup: Setup, workspace: str) -> str:
    branches = ""
    for name, entry in setup.registry(workspace).entries.items():
        if check := _FIRST_CHECKS.get(entry.source.settings.kind):
            operation, objective = check
            branches += f"  - id: {name}-{operation}\n    objective: {objective}\n"
            branches += f"    tool: {name}.{operation}\n"
    return f"question: What changed?\nwindow: 1h\nbranches:\n{branches or _WITHOUT_SOURCES}"
