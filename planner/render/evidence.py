"""Prepares a branch's data to be shown as what it is. A page gets a part; the download, all."""

import json
from typing import Any

from planner.engine.catalogue import EvidenceType
from planner.engine.problems import shorten
from planner.engine.scalars import as_text

MOST_LINES = 500
MOST_ROWS = 200
MOST_COLUMNS = 14
MOST_SERIES = 50
MOST_CHARACTERS = 100_000

SPARK_WIDTH, SPARK_HEIGHT = 240, 36

_DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}


def evidence_view(evidence_type: EvidenceType | None, data: Any) -> dict[str, Any]:
    if evidence_type == "logs":
        return _logs(data["lines"])
    if evidence_type in ("events", "table", "traces"):
        return _table(data["items"])
    if evidence_type == "metrics":
        return _metrics(data["series"])
    if evidence_type == "text":
        return _text(data["text"])
    pretty = ""
    for piece in json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(data):
        pretty += piece
        if len(pretty) > MOST_CHARACTERS:
            break
    return _text(pretty)


def _logs(lines: list[dict[str, Any]]) -> dict[str, Any]:
    shown = [
        {
            "time": line.get("time"),
            "text": _cell(line.get("text"), 4000),
            "labels": _labels(line.get("labels")),
        }
        for line in lines[-MOST_LINES:]
    ]
    origins = {line["labels"] for line in shown}
    view = {"lines": shown, "common_labels": origins.pop() if len(origins) == 1 else ""}
    return _view("logs", view, len(shown), len(lines), "newest", "lines")


def _table(items: list[dict[str, Any]]) -> dict[str, Any]:
    shown = items[:MOST_ROWS]
    columns = list(dict.fromkeys(key for item in shown for key in item))
    kept = columns[:MOST_COLUMNS]
    rows = [[(key, _cell(item.get(key), 400)) for key in kept] for item in shown]
    view = {"columns": kept, "rows": rows, "hidden_columns": len(columns) - len(kept)}
    return _view("table", view, len(shown), len(items), "first", "rows")


def _metrics(series: list[dict[str, Any]]) -> dict[str, Any]:
    shown = list(map(_series, series[:MOST_SERIES]))
    return _view("metrics", {"series": shown}, len(shown), len(series), "first", "series")


def _series(series: dict[str, Any]) -> dict[str, Any]:
    given = series.get("points")
    pairs = (
        [p for p in given if isinstance(p, list) and len(p) == 2] if isinstance(given, list) else []
    )
    points = [p for p in pairs if all(isinstance(part, int | float) for part in p)]
    view: dict[str, Any] = {"labels": _labels(series.get("labels")), "count": len(points)}
    if not points:
        return view
    times, values = zip(*points, strict=True)
    start, low, high = min(times), min(values), max(values)
    across = (SPARK_WIDTH - 4) / (max(times) - start or 1)
    up = (SPARK_HEIGHT - 4) / (high - low or 1)
    path, pen = [], "M"
    for pair in pairs:
        if all(isinstance(part, int | float) for part in pair):
            x, y = 2 + (pair[0] - start) * across, SPARK_HEIGHT - 2 - (pair[1] - low) * up
            path.append(f"{pen}{x:.0f},{y:.0f}h0")
            pen = "L"
        else:
            pen = "M"
    numbers = [f"{number:.5g}" for number in (low, high, values[-1])]
    return view | {"path": "".join(dict.fromkeys(path)), "numbers": numbers}


def _text(text: str) -> dict[str, Any]:
    shown = text[:MOST_CHARACTERS]
    is_diff = shown.startswith("diff --git") or "\ndiff --git" in shown
    lines = [
        (_DIFF_LINES.get(line[:1], "") if is_diff else "", line) for line in shown.splitlines()
    ]
    part = f"the first {MOST_CHARACTERS:,} characters" if len(text) > len(shown) else None
    return {"kind": "text" if text else "empty", "lines": lines, "part": part}


def _view(
    kind: str, view: dict[str, Any], shown: int, total: int, which: str, noun: str
) -> dict[str, Any]:
    part = f"the {which} {shown:,} of {total:,} {noun}" if shown < total else None
    return {"kind": kind if total else "empty", "part": part, **view}


def _labels(labels: Any) -> str:
    pairs = labels.items() if isinstance(labels, dict) else ()
    return shorten(" ".join(f"{key}={_cell(value, 100)}" for key, value in pairs), 400)


def _cell(value: Any, limit: int) -> str:
    return "" if value is None else shorten(as_text(value), limit)
