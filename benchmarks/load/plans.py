"""Plans that several measurements use, and a check that they did what was meant."""

import math
from typing import Any

Plan = dict[str, Any]

GROUP_SIZE = 999
"""Ten such groups and the call that lists their items stay within a turn's 10,000 calls."""


def groups(calls: int, tool: str, args: dict[str, Any], max_parallel: int = 16) -> Plan:
    """About so many calls, as the children of as few groups as the default limits allow."""
    lister = {"id": "list", "tool": "load.numbers", "args": {"count": min(calls, GROUP_SIZE)}}
    group = {"tool": tool, "args": args, "for_each": "${{ list.data.items }}"}
    count = math.ceil(calls / (GROUP_SIZE + 1))
    made = [{"id": f"g{n}", "max_parallel": max_parallel, **group} for n in range(count)]
    return {"max_parallel": max_parallel, "branches": [lister, *made]}


def require_status(turn: dict[str, Any], status: str = "succeeded") -> None:
    if turn["status"] != status:
        raise RuntimeError(f"A turn is {turn['status']}, not {status}: {turn['missing'][:3]}")
