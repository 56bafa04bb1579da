"""Tools that log, as a user's would."""

import logging

from planner.tools import ToolContext
from tests.support.probes import read_only

logger = logging.getLogger(__name__)


@read_only
async def on_the_loop(ctx: ToolContext, name: str) -> None:
    logger.warning("%s says %s", ctx.call_id, name)


@read_only
def on_a_thread(ctx: ToolContext, name: str) -> None:
    logger.warning("%s says %s", ctx.call_id, name)


@read_only
def broken(ctx: ToolContext, name: str) -> None:
    raise RuntimeError(name)
