"""Short ways to write plans over the probe tools, and to read their turns."""

PROBES = {"kind": "python", "module": "tests.support.probes"}


def branch(name, operation="hold", args=None, source="probe", **keys):
    return {
        "id": name,
        "tool": f"{source}.{operation}",
        "args": {"name": name, **(args or {})},
    } | keys


def each(name, items, operation="hold", source="probe", **keys):
    return branch(name, operation, {"name": "${{ item }}"}, source, for_each=items, **keys)


def plan(*branches, **keys):
    return {"branches": list(branches), **keys}


def by_id(turn):
    """Every branch of a turn document at any depth, in declared order."""

    def walk(branches):
        for found in branches:
            yield found["id"], found
            yield from walk(found["children"])

    return dict(walk(turn["branches"]))


def statuses(turn):
    return {name: found["status"] for name, found in by_id(turn).items()}
