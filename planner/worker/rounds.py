"""One round of a model's work for a turn or a sub-agent. It holds no slot."""

import asyncio
from collections.abc import Callable
from typing import Any

from planner.agent.rounds import play_round
from planner.agent.situation import Situation, Turn
from planner.engine.entries import Closed, Entry
from planner.engine.machine import Machine
from planner.engine.nodes import Node
from planner.engine.state import TurnState
from planner.store import history, journal
from planner.store.threads import DatabaseThreads
from planner.tools.logs import Subject, subject
from planner.tools.threads import run_blocking
from planner.worker.services import Services

MOST_EARLIER_TURNS = 20


class ModelRound:
    def __init__(
        self, machine: Machine, scope: Node, services: Services, wake: Callable[[], None]
    ) -> None:
        turn = Turn(machine.state, machine.resolver.evidence)
        self.task = asyncio.create_task(_play(turn, scope, services))
        self.task.add_done_callback(lambda _: wake())

    def stop(self) -> None:
        self.task.cancel()


async def _play(turn: Turn, scope: Node, services: Services) -> list[Entry]:
    setup, model, accepted = services.setup, services.model(), turn.state.accepted
    subject.set(Subject(accepted.turn, scope.call_id if scope.parent else "", scope.path))
    if model is None:
        return [Closed(at=0, path=scope.path, category="denied", message="No model is configured")]
    # A sub-agent is told its task, and nothing else of the investigation.
    earlier = [] if scope.parent else await services.reader.run(_earlier, accepted.turn)
    situation = Situation(
        turn=turn,
        scope=scope,
        earlier=[Turn(state, _Stored(state.accepted.turn, services.reader)) for state in earlier],
        workspace=await run_blocking(setup.catalogue, accepted.workspace),
        limits=setup.limits,
        model=model.settings,
        agents=setup.config.agents,
    )
    tracing = services.monitor.tracing
    traced = tracing.around(model, turn.state, scope) if tracing else model
    return await play_round(situation, traced)


def _earlier(turn: str) -> list[TurnState]:
    return list(map(journal.state_of, history.turns_before(turn, MOST_EARLIER_TURNS)))


class _Stored:
    """An earlier turn's evidence, read as it is asked for. Use it off the event loop."""

    def __init__(self, turn: str, reader: DatabaseThreads) -> None:
        self._turn = turn
        self._reader = reader

    def get(self, call_id: str, /) -> Any:
        return self._reader.wait_for(journal.evidence_of, self._turn, [call_id])[call_id]
