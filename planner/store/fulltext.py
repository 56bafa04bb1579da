"""Searches `TurnText`. These queries and the migration `0002_fulltext` are all that is SQLite's."""

import re
from typing import NamedTuple

from django.db import connection
from django.db.models import Q
from django.db.models.expressions import RawSQL

from planner.store.digests import printable

_MARK = "\x02"


class Match(NamedTuple):
    """Each text in pieces, of which every second one matched. Empty where nothing did."""

    question: list[str]
    found: list[str]


def terms_in(typed: str) -> list[str]:
    """FTS5 phrases: a word matches as a prefix, and words in quotes as they stand."""
    parts = re.findall(r'"([^"]+)"|([^\s"]+)', printable(typed))
    return [f'"{phrase}"' if phrase else f'"{word}"*' for phrase, word in parts]


def matching(typed: str) -> Q:
    """A condition on `Turn`."""
    # As a join, SQLite walks every match once for each turn.
    turns = """
        SELECT turn_id FROM planner_turntext
        WHERE id IN (SELECT rowid FROM planner_search WHERE planner_search MATCH %s)"""
    return Q(id__in=RawSQL(turns, [_expression(typed)]))


def matches(typed: str, turns: list[str]) -> dict[str, Match]:
    # The plus keeps SQLite from running the search afresh for each turn.
    query = f"""
        SELECT (SELECT turn_id FROM planner_turntext WHERE id = planner_search.rowid),
            snippet(planner_search, 0, char(2), char(2), '…', 30),
            snippet(planner_search, 2, char(2), char(2), '…', 24)
        FROM planner_search WHERE planner_search MATCH %s AND +rowid IN (
            SELECT id FROM planner_turntext WHERE turn_id IN ({", ".join(["%s"] * len(turns))})
        )"""
    with connection.cursor() as cursor:
        cursor.execute(query, [_expression(typed), *turns])
        return {turn: Match(_pieces(asked), _pieces(found)) for turn, asked, found in cursor}


def _expression(typed: str) -> str:
    return " ".join(terms_in(typed)) or '""'


def _pieces(snippet: str) -> list[str]:
    """The lines around a match are about other branches, so they are left out."""
    inside, kept = False, []
    for line in snippet.split("\n"):
        if inside or _MARK in line:
            kept.append(line)
        inside ^= line.count(_MARK) % 2 == 1
    return " · ".join(kept).split(_MARK) if kept else []
