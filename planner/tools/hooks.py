"""An operator's code that sees every call, and may deny it or redact its result."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from planner.engine.encoding import copy_of
from planner.tools.contract import Result, ToolError
from planner.tools.threads import invoke


@dataclass(frozen=True, kw_only=True)
class Call:
    """What a hook is told about a call."""

    tool: str
    source: str
    args: dict[str, Any]
    workspace: str
    actor: str
    turn: str
    branch: str
    call_id: str


@dataclass(frozen=True)
class Hook:
    name: str
    before: Callable[..., Any] | None = None
    after: Callable[..., Any] | None = None


class HookRun:
    """Takes one call through the hooks, and keeps their decisions for its provenance."""

    def __init__(self, hooks: Sequence[Hook], call: Call) -> None:
        self.decisions: list[dict[str, str]] = []
        self._hooks = hooks
        self._call = call

    async def before(self) -> None:
        for hook in self._hooks:
            if hook.before:
                await self._ask(hook, "before", hook.before)
                self._note(hook, "before", "allowed")

    async def after(self, result: Result) -> Result:
        for hook in self._hooks:
            if hook.after:
                changed = await self._ask(hook, "after", hook.after, result)
                if isinstance(changed, Result):
                    result = changed
                elif changed is not None:
                    # The tool's own summary may repeat what the hook took out.
                    result = replace(result, data=changed, summary="")
                self._note(hook, "after", "allowed" if changed is None else "replaced")
        return result

    async def _ask(self, hook: Hook, stage: str, function: Callable[..., Any], *rest: Any) -> Any:
        call = replace(self._call, args=copy_of(self._call.args))
        try:
            answer = await invoke(function, call, *rest)
        except ToolError as error:
            reason = error.message
        except GeneratorExit:
            raise
        except BaseException as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            reason = f"it raised {type(error).__name__}: {error}"
        else:
            if answer is not False:
                return None if answer is True else answer
            reason = "it returned False"
        self._note(hook, stage, "denied")
        raise ToolError("denied", f"Denied by the hook {hook.name}: {reason}")

    def _note(self, hook: Hook, stage: str, decision: str) -> None:
        self.decisions.append({"hook": hook.name, "stage": stage, "decision": decision})
