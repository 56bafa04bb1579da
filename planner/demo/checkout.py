"""The sample's own source: what a metrics store and a deploy pipeline would know of it."""

import gzip
import json
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from pydantic import Field

from planner.engine.windows import parse_time
from planner.tools import Result, Source, SourceSettings, ToolContext, ToolError
from planner.tools.declaration import reads

Run = Annotated[str, Field(pattern=r"^run-\w+$", description="Which staging of the incident")]


class CheckoutSettings(SourceSettings):
    root: Path


class CheckoutSource(Source[CheckoutSettings]):
    settings_model = CheckoutSettings

    @reads("metrics")
    def metrics(self, ctx: ToolContext, run: Run) -> Result:
        """The requests and the share that failed, counted from the log for each minute."""
        folder = self._folder(run)
        rotated = gzip.decompress((folder / "checkout.log.1.gz").read_bytes()).decode()
        minutes = defaultdict(list)
        for line in (rotated + (folder / "checkout.log").read_text()).splitlines():
            written, level, _ = line.split(" ", 2)
            if (at := parse_time(written)) in ctx.window:
                minutes[int(at.timestamp()) // 60 * 60 + 60].append(level == "ERROR")
        whole = list(minutes.items())[1:-1]
        measured = {
            "error_rate": [[end, round(sum(failed) / len(failed), 3)] for end, failed in whole],
            "requests": [[end, len(failed)] for end, failed in whole],
        }
        series = [
            {"labels": {"__name__": f"checkout_{name}"}, "points": points}
            for name, points in measured.items()
        ]
        return Result({"series": series})

    @reads("events", {"items[].sha": "The commit", "items[].environment": "Where it went"})
    def deploys(self, ctx: ToolContext, run: Run) -> Result:
        """The deploys in the window."""
        history = json.loads((self._folder(run) / "deploys.json").read_text())
        items = [
            {
                "time": deploy["deployed_at"],
                "title": f"Deploy {deploy['sha'][:8]} to production",
                "sha": deploy["sha"],
                "environment": "production",
            }
            for deploy in history
            if parse_time(deploy["deployed_at"]) in ctx.window
        ]
        return Result({"items": items})

    def _folder(self, run: str) -> Path:
        if not (folder := self.settings.root / run).is_dir():
            raise ToolError("not_found", f"{run} has been cleared away; run the sample again")
        return folder
