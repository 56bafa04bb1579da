"""Walks the URL configuration, so that a new route cannot forget who may use it."""

import re

from django.test import Client
from django.urls import URLResolver, get_resolver

from planner.models import Turn
from tests.support import turns
from tests.support.plans import branch, plan

OPEN_TO_ALL = re.compile(
    r"/(sign-in.*|sign-out|healthz|api/(docs|openapi\.json)?|schemas/plan\.json)"
)
QUESTION = "a-question-for-members-only"


def routes(patterns=None, prefix="/"):
    for entry in patterns or get_resolver().url_patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern)


def addresses(turn):
    values = {"turn": turn["id"], "investigation": turn["investigation"], "name": "probe"}
    for route in routes():
        if not OPEN_TO_ALL.fullmatch(route):
            yield re.sub(r"<(?:\w+:)?(\w+)>", lambda part: values[part[1]], route)


def test_strangers_and_other_workspaces_get_nothing(worker, signed_in, tokens):
    turn = turns.run(plan(branch("a", "echo"), question=QUESTION))
    fields = {"branch": "a", "with": turn["id"], "from": turn["id"], "follows": turn["id"]}
    before = list(Turn.objects.values())
    outsider = signed_in("outsider")
    outsider.defaults["HTTP_AUTHORIZATION"] = f"Bearer {tokens['outsider']}"
    checked = list(addresses(turn))
    assert f"/api/turns/{turn['id']}/export" in checked and len(checked) > 30

    for address in checked:
        for reply in (Client().get(address, fields), Client().post(address, fields)):
            is_sent_to_sign_in = reply.status_code == 302 and reply.url.startswith("/sign-in")
            assert is_sent_to_sign_in or reply.status_code in (401, 403, 405), address
        if address == "/sample":  # open to every user, in a workspace of its own
            continue
        is_theirs = turn["id"] in address or turn["investigation"] in address
        for reply in (outsider.get(address, fields), outsider.post(address, fields)):
            assert reply.status_code < 500 and QUESTION not in reply.text, address
            assert not is_theirs or reply.status_code in (404, 405, 422), address
    assert list(Turn.objects.values()) == before
