"""The evidence that the timeline had to do without."""

from typing import Any

from planner.analysis.inputs import NO_LINES, NO_SERIES, Branch


def is_empty(branch: Branch) -> bool:
    """Metrics or logs that hold nothing. Unlike a list with no alerts, that is not good news."""
    if branch["status"] != "succeeded":
        return False
    if branch["evidence_type"] == "table":
        return (branch.get("summary") or "").startswith((NO_SERIES, NO_LINES))
    if not is_signal(branch):
        return False
    if branch["evidence_type"] == "logs":
        return not branch["data"].get("lines")
    many = branch["data"].get("series") or []
    return all(value is None for series in many for _, value in series["points"])


def is_signal(branch: Branch) -> bool:
    """Metrics or logs, in which trouble would show."""
    return branch["evidence_type"] in ("metrics", "logs") and isinstance(branch["data"], dict)


def absence(branch: Branch) -> dict[str, Any]:
    if branch["status"] == "succeeded":
        return {"branch": branch["id"], "status": "empty", "reason": branch.get("summary") or ""}
    reason = (branch["error"] or {}).get("message", "")
    return {"branch": branch["id"], "status": branch["status"], "reason": reason}
