"""The tools that the worker calls."""

import asyncio
import gc
import os
import sys
import time
from pathlib import Path
from random import uniform
from typing import Any

from benchmarks.chaos.witness import Witness
from planner.tools import ToolContext, ToolError, tool

SOURCE = {"kind": "python", "module": __name__}


@tool(side_effect_level="read_only", parallel_safe=True)
async def echo(ctx: ToolContext, value: Any = None) -> Any:
    return {"value": value}


@tool(side_effect_level="read_only", parallel_safe=True)
def numbers(ctx: ToolContext, count: int) -> Any:
    return {"items": list(range(count))}


@tool(side_effect_level="read_only", parallel_safe=True)
def fail(ctx: ToolContext, reason: str) -> Any:
    raise ToolError("not_found", reason)


@tool(side_effect_level="read_only", parallel_safe=True)
async def watched(ctx: ToolContext, turn: str, seconds: float = 0) -> Any:
    """Notes when it ran. The time varies, so that slots do not all come free together."""
    began = time.time()
    await asyncio.sleep(seconds * uniform(0.5, 1.5))
    Witness(Path(os.environ["EVIDENCE_HOME"])).note(
        "ran", turn=turn, began=began, ended=time.time()
    )
    return {}


@tool(side_effect_level="read_only", parallel_safe=True)
def objects(ctx: ToolContext) -> Any:
    """What Python holds, as opposed to what SQLite's caches and the C allocator do."""
    gc.collect()
    return {"count": sys.getallocatedblocks()}
