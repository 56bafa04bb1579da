"""The tool `analyze.timeline`."""

from heapq import nsmallest
from itertools import islice

from planner.analysis.inputs import Branch, Moment, leaves
from planner.analysis.timeline.gaps import absence, is_empty, is_signal
from planner.analysis.timeline.items import CODE, Item
from planner.analysis.timeline.placing import items_of, rows_of
from planner.analysis.timeline.suspects import LONGEST_LEAD, Suspect, rank
from planner.analysis.timeline.symptoms import first_symptom, set_aside
from planner.engine.durations import format_duration
from planner.engine.problems import counted, listed, shorten
from planner.engine.windows import format_time
from planner.tools import Result, ToolContext, ToolError, tool

MAX_ITEMS = 500
MAX_SUSPECTS = 10

_ITEM = {
    "time": "RFC 3339",
    "title": "What happened",
    "kind": "commit, pull, deploy, rollout, change, run, cluster, alert, silence, pattern, "
    "shift or event",
    "role": "change, symptom or context",
    "branch": "The branch that holds the evidence",
    "sha": "Its commit, or null",
}
_OUTPUT = {
    **{f"items[].{name}": _ITEM[name] for name in ("kind", "role", "branch", "sha")},
    "first_symptom": "The item with which the trouble began, or null",
    **{f"suspects[].{name}": text for name, text in _ITEM.items()},
    "suspects[].lead_seconds": "How long before the trouble it came",
    "suspects[].why": "Why it is a suspect; the most likely comes first",
    "missing[].branch": "A prerequisite that gave no evidence",
    "missing[].status": "How it ended, or `empty` for metrics or logs that held nothing",
    "missing[].reason": "Why",
}


@tool(side_effect_level="none", parallel_safe=True, evidence_type="events", output=_OUTPUT)
def timeline(ctx: ToolContext, at: Moment = None) -> Result:
    """Put the events, log patterns and shifts of this branch's prerequisites on one time axis.

    Lists the changes that came shortly before the first symptom as suspects; timing does not
    prove a cause. Name the evidence in `after`, so that it runs with whatever could be had.
    """
    if not ctx.inputs:
        raise ToolError("invalid_arguments", "Name the branches to put on the timeline in `after`")
    items, undated = _gather(ctx)
    earlier = set_aside(items, ctx.window.start.timestamp())
    stated = at.timestamp() if at else None
    symptom = first_symptom(items, stated)
    began = symptom.time if symptom else stated
    ranked = list(islice(rank(items, began, symptom), MAX_SUSPECTS + 1)) if began else []
    suspects = ranked[:MAX_SUSPECTS]
    failed = [branch for branch in leaves(ctx) if branch["status"] != "succeeded"]
    empty = [branch for branch in leaves(ctx) if is_empty(branch)]

    centre = began or ctx.window.end.timestamp()
    named = {symptom, *(suspect.item for suspect in suspects)}
    kept = nsmallest(MAX_ITEMS, items, key=lambda i: (i not in named, abs(i.time - centre)))
    kept.sort(key=lambda item: (item.time, item.role == "symptom"), reverse=True)
    data = {
        "items": [item.to_json() for item in kept],
        "first_symptom": symptom.to_json() if symptom else None,
        "suspects": [
            s.item.to_json() | {"lead_seconds": round(centre - s.item.time, 3), "why": s.why}
            for s in suspects
        ],
        "missing": [absence(branch) for branch in empty + failed],
    }
    summary = _verdict(symptom, began, suspects, earlier)
    if len(ranked) > MAX_SUSPECTS:
        summary += f". Only the first {MAX_SUSPECTS} suspects are listed"
    if empty and symptom:
        summary += f". Empty: {_names(empty)}"
    elif empty:
        summary = _in_doubt(ctx, summary, empty)
    if failed:
        summary += f". Without: {_names(failed)}"
    cuts = [f"{counted(undated, 'item')} with no readable time"] if undated else []
    if more := len(items) - len(kept):
        cuts.append(f"{counted(more, 'item')} furthest from {format_time(centre)[:19]}Z")
    return Result(data, summary, left_out="; ".join(cuts) or None)


def _gather(ctx: ToolContext) -> tuple[list[Item], int]:
    """Oldest first, each once however many branches saw it, and how many had no time."""
    found: dict[object, Item] = {}
    undated = 0
    for branch in leaves(ctx):
        rows = rows_of(branch)
        undated += len(rows)
        # Rows come newest first, and commits made in one second must keep their order.
        for item in items_of(branch, rows[::-1]):
            if ctx.cancelled:
                raise ToolError("cancelled", "The timeline was stopped")
            undated -= 1
            identity = item.sha if item.kind in CODE and item.sha else (item.time, item.title)
            found.setdefault((item.kind, identity), item)
    return sorted(found.values(), key=lambda item: item.time), undated


def _names(branches: list[Branch]) -> str:
    return listed(branch["id"] for branch in branches)


def _in_doubt(ctx: ToolContext, verdict: str, empty: list[Branch]) -> str:
    """Having seen no symptom says little about what came back empty."""
    if any(is_signal(branch) and not is_empty(branch) for branch in leaves(ctx)):
        return f"{verdict}. Trouble would not show in what came back empty: {_names(empty)}"
    return f"Cannot tell whether all is well, since {_names(empty)} came back empty. {verdict}"


def _verdict(
    symptom: Item | None, began: float | None, suspects: list[Suspect], earlier: list[Item]
) -> str:
    if began is None:
        old = f"; from before it: {listed((shorten(i.title) for i in reversed(earlier)), 2)}"
        return "No symptom began in the window, so there are no suspects" + (old if earlier else "")
    when = f"{format_time(began)[:19]}Z"
    seen = f"No symptom in the evidence near {when}"
    if symptom:
        seen = f"First symptom at {when}: {shorten(symptom.title, 150)}"
    if not suspects:
        return f"{seen}. No suspects: no change seen in the {format_duration(LONGEST_LEAD)} before"
    return f"First suspect: {shorten(suspects[0].item.title, 150)} ({suspects[0].why}). {seen}"
