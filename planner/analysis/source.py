"""The source `analyze`, which every workspace has."""

from collections.abc import Mapping
from functools import cached_property

from planner.tools import Source, SourceSettings
from planner.tools.contract import Tool
from planner.tools.declaration import tools_of
from planner.tools.registry import Registered


class AnalysisSource(Source[SourceSettings]):
    def tools(self) -> Mapping[str, Tool]:
        return self._tools

    @cached_property
    def _tools(self) -> dict[str, Tool]:
        from planner.analysis import patterns, shifts, timeline  # most commands never need them

        return tools_of(patterns) | tools_of(shifts) | tools_of(timeline)


ANALYSIS = Registered(AnalysisSource("analyze", SourceSettings(kind="analyze")))
