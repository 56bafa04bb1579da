"""What the measured turns call."""

import asyncio
from pathlib import Path

from planner.tools import ToolContext, tool


@tool(side_effect_level="none", parallel_safe=True)
async def read(ctx: ToolContext, seconds: float = 0) -> dict[str, list[str]]:
    """Takes as long as a source would."""
    await asyncio.sleep(seconds)
    return {"items": [f"line {number} of {ctx.call_id}" for number in range(10)]}


@tool(side_effect_level="read_only", parallel_safe=True)
async def gate(ctx: ToolContext, file: str) -> None:
    """Holds a turn back until its viewers are there."""
    while not Path(file).exists():
        await asyncio.sleep(0.1)
