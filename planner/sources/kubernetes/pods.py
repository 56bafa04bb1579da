"""Why a pod is unhealthy."""

from datetime import UTC, datetime

from planner.engine.windows import parse_time
from planner.sources.kubernetes.health import HealthTable
from planner.sources.kubernetes.reader import PODS, Object
from planner.sources.kubernetes.rows import conditions_of, created, images_of, owner_of, time_of

FIELDS = {
    "items[].name": "The pod; unhealthy ones come first, then the newest",
    "items[].namespace": "Its namespace",
    "items[].ready": "Whether it is ready to serve: true or false",
    "items[].restarts": "Restarts of all its containers, since the pod was created",
    "items[].reason": "Why it is unhealthy, such as CrashLoopBackOff; null if it is healthy",
    "items[].message": "The cluster's words on that reason, or null",
    "items[].container": "The container that the reason is about, or null",
    "items[].last_termination": "The latest crash or restart, or null: container, reason "
    "(such as OOMKilled), exit_code, time and message",
    "items[].phase": "Pending, Running, Succeeded, Failed or Unknown",
    "items[].node": "Where it runs, or null",
    "items[].owner": "What controls it, as Kind/name, or null",
    "items[].images": "The image of each container",
    "items[].created": "RFC 3339",
}

_STARTING = ("PodInitializing", "ContainerCreating")

Trouble = tuple[str | None, str | None, str | None]
"""A reason, a message and a container."""


def _row(pod: Object) -> Object:
    status, owner = pod.get("status", {}), owner_of(pod)
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    reason, message, container = _trouble(pod)
    return {
        "name": pod["metadata"]["name"],
        "namespace": pod["metadata"]["namespace"],
        "ready": _is_ready(pod),
        "restarts": sum(each.get("restartCount", 0) for each in containers),
        "reason": reason,
        "message": message,
        "container": container,
        "last_termination": _last_termination(containers),
        "phase": status.get("phase"),
        "node": pod["spec"].get("nodeName"),
        "owner": owner and f"{owner['kind']}/{owner['name']}",
        "images": images_of(pod["spec"]),
        "created": created(pod),
    }


def _is_ready(pod: Object) -> bool:
    if condition := conditions_of(pod).get("Ready"):
        return bool(condition["status"] == "True")
    containers = pod.get("status", {}).get("containerStatuses")
    return bool(containers) and all(each.get("ready") for each in containers)


def _trouble(pod: Object) -> Trouble:
    status, conditions = pod.get("status", {}), conditions_of(pod)
    phase, due = status.get("phase"), pod["metadata"].get("deletionTimestamp")
    if due and parse_time(due) < datetime.now(UTC):  # the grace period is part of that time
        held = ", ".join(pod["metadata"].get("finalizers", [])) or "none"
        return "Terminating", f"It should have gone at {due}; finalizers: {held}", None
    if phase == "Succeeded":
        return None, None, None
    if status.get("reason"):
        return status["reason"], status.get("message"), None
    if (scheduled := conditions.get("PodScheduled", {})).get("status") == "False":
        return scheduled.get("reason", "Unschedulable"), scheduled.get("message"), None
    starting, running = status.get("initContainerStatuses", []), status.get("containerStatuses", [])
    for prefix, containers in (("Init:", starting), ("", running)):
        for container in containers:
            if fault := _fault(container.get("state", {})):
                return prefix + fault[0], fault[1], container["name"]
    if phase in ("Failed", "Unknown"):
        return phase, status.get("message"), None
    if _is_ready(pod):
        return None, None, None
    message = conditions.get("Ready", {}).get("message")
    for container in starting:
        if "running" in container.get("state", {}) and not container.get("ready"):
            return "Init:Running", message, container["name"]
    for container in running:
        if not container.get("ready"):
            waiting = container.get("state", {}).get("waiting", {})
            return waiting.get("reason", "NotReady"), message, container["name"]
    return "Pending" if phase == "Pending" else "NotReady", message, None


def _fault(state: Object) -> tuple[str, str | None] | None:
    waiting, ended = state.get("waiting", {}), state.get("terminated", {})
    if waiting.get("reason") not in (None, *_STARTING):
        return waiting["reason"], waiting.get("message")
    if ended.get("exitCode") or ended.get("reason") == "OOMKilled":
        return ended.get("reason") or "Error", ended.get("message")
    return None


def _last_termination(containers: list[Object]) -> Object | None:
    endings = [
        {
            "container": container["name"],
            "reason": ended.get("reason"),
            "exit_code": ended.get("exitCode"),
            "time": time_of(ended.get("finishedAt")),
            "message": ended.get("message"),
        }
        for container in containers
        for key in ("state", "lastState")
        if (ended := container.get(key, {}).get("terminated"))
        and (key == "lastState" or _fault(container[key]))
    ]
    return max(endings, key=lambda ending: ending["time"] or "", default=None)


TABLE = HealthTable("pod", [PODS], _row)
