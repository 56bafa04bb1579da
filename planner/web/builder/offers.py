"""The references that a field can take, in words, so that nobody has to know their syntax."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypedDict

from planner.web.builder.callees import Callees
from planner.web.builder.plans import id_of


class Offer(TypedDict):
    reference: str
    shape: Literal["value", "list"]
    label: str
    about: str
    within: str
    """For a field of `item`: the reference that `for_each` must hold."""


def offers(plan: Mapping[str, Any], branches: list[Any], callees: Callees) -> list[Offer]:
    found = [offer for branch in branches for offer in _from_branch(branch, callees)]
    params = plan.get("params")
    for name, default in params.items() if isinstance(params, dict) else ():
        is_list = isinstance(default, list)
        found.append(_offer(f"params.{_step(name)}", f"The parameter {name}", is_list=is_list))
    return found + [_offer(f"window.{end}", f"The window's {end}") for end in ("start", "end")]


def _from_branch(branch: Mapping[str, Any], callees: Callees) -> Iterator[Offer]:
    name, is_group = id_of(branch), "for_each" in branch
    data = f"{name}.data[]" if is_group else f"{name}.data"
    lists: set[str] = set()
    output = callees.of(branch).output
    for path, about in output.items():
        full = ".".join([data, *map(_step, path.split("."))])
        outer, is_in_list, inner = path.partition("[]")
        if is_in_list and outer not in lists:
            lists.add(outer)
            whole = _list_of(data, outer)
            yield _offer(whole, f"{name}: all its {outer}", output.get(f"{outer}[]", ""), True)
        if not is_in_list:
            yield _offer(full, f"{name}: {path}", about, is_group)
        elif inner := inner.lstrip("."):
            yield _offer(
                full.replace("[]", "[0]"), f"{name}: {inner} of the first in {outer}", about
            )
            yield _offer(full, f"{name}: every {inner} in {outer}", about, True)
            own = ".".join(["item", *map(_step, inner.split("."))])
            label = f"The current item's {inner}"
            yield _offer(own, label, about, "[]" in inner, _braced(_list_of(data, outer)))
    # Without published fields, nothing says that the data is not a list.
    yield _offer(f"{name}.data", f"{name}: all its data", is_list=is_group or not output)
    yield _offer(f"{name}.summary", f"{name}: its summary")


def _list_of(data: str, path: str) -> str:
    steps = [_step(step) for step in path.split(".") if step]
    return ".".join([data, *steps]) + ("[]" if data.endswith("[]") else "")


def _step(step: str) -> str:
    name, brackets, _ = step.partition("[]")
    is_bare = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)
    return (name if is_bare else json.dumps(name, ensure_ascii=False)) + brackets


def _braced(path: str) -> str:
    return "${{ " + path + " }}"


def _offer(
    path: str, label: str, about: str = "", is_list: bool = False, within: str = ""
) -> Offer:
    shape: Literal["value", "list"] = "list" if is_list else "value"
    return Offer(reference=_braced(path), shape=shape, label=label, about=about, within=within)
