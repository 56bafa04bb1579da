"""Any JSON, as a tree whose small branches start open."""

from planner.render.evidence.fields import Field
from planner.render.evidence.paging import Asked, View, extent
from planner.render.evidence.text import text

MEMBERS_PER_PAGE = 100
_MOST_OPENED = 120
_LARGEST_OPENED = 20
_DEEPEST_OPENED = 3


def tree(field: Field, asked: Asked) -> View:
    if not field.size:
        return text(field, asked)
    page = asked.page_of(range(field.size), MEMBERS_PER_PAGE)
    room = _MOST_OPENED

    def node(member: Field, depth: int) -> View:
        nonlocal room
        if depth > _DEEPEST_OPENED or not 0 < member.size <= min(room, _LARGEST_OPENED):
            return {"field": member}
        room -= member.size
        return {"field": member, "nodes": [node(inner, depth + 1) for inner in member.members()]}

    nodes = [node(member, 1) for member in field.members(page[0], page.end_index())]
    noun = "fields" if isinstance(field.value, dict) else "items"
    return {"kind": "tree", "nodes": nodes, "page": page, "extent": extent(page, field.size, noun)}
