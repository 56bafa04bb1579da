"""Log text for any source: clean lines, the time of each, and a bounded tail of them."""

from planner.sources.logs.newest import LogLine, NewestLines
from planner.sources.logs.text import LineSplitter, clean_lines
from planner.sources.logs.times import TimeReader

__all__ = ["LineSplitter", "LogLine", "NewestLines", "TimeReader", "clean_lines"]
