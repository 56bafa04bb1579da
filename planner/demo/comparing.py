"""The sample's own Python tool."""

from statistics import fmean
from typing import Any

from planner.engine.problems import counted
from planner.engine.windows import format_time, parse_time
from planner.tools import Result, ToolContext, tool


@tool(side_effect_level="none", parallel_safe=True, evidence_type="events")
async def compare(
    ctx: ToolContext,
    error_rate: list[tuple[float, float]],
    deploy: dict[str, str],
    commits: list[dict[str, Any]],
    ci_failures: list[dict[str, Any]],
) -> Result:
    """Compare the error rate before and after a deploy, and put the changes on one time line."""
    deployed_at = parse_time(deploy["deployed_at"]).timestamp()
    before = fmean([rate for at, rate in error_rate if at <= deployed_at] or [0])
    after = fmean([rate for at, rate in error_rate if at > deployed_at] or [0])
    version = deploy["sha"][:8]
    title = next((commit["title"] for commit in commits if commit["sha"] == deploy["sha"]), "?")
    raised = [at for at, rate in error_rate if after > before and rate > (before + after) / 2]
    items = [
        *({"time": format_time(at), "title": f"Errors near {after:.0%}"} for at in raised[:1]),
        {"time": deploy["deployed_at"], "title": f"Deployed {version}"},
        *(
            {"time": line["time"], "title": f"CI: {line['text'].partition(' ')[2]}"}
            for line in ci_failures
        ),
        *({"time": c["time"], "title": f"Commit {c['sha'][:8]}: {c['title']}"} for c in commits),
    ]
    summary = (
        f"Errors went from {before:.0%} to {after:.0%} after the deploy of {version} "
        f"({title}), which had {counted(len(ci_failures), 'failing test')} in CI"
    )
    return Result({"items": sorted(items, key=lambda item: item["time"], reverse=True)}, summary)
