"""SQLite's full-text index over `TurnText`. `planner.store.fulltext` queries it."""

from typing import Any

from django.db import migrations

_ADD = """
    INSERT INTO planner_search (rowid, question, playbook, found)
    VALUES (new.id, new.question, new.playbook, new.found);"""
_REMOVE = """
    INSERT INTO planner_search (planner_search, rowid, question, playbook, found)
    VALUES ('delete', old.id, old.question, old.playbook, old.found);"""
_TRIGGERS = {"insert": _ADD, "update": _REMOVE + _ADD, "delete": _REMOVE}


def create_index(apps: Any, editor: Any) -> None:
    if editor.connection.vendor != "sqlite":
        return
    editor.execute(
        "CREATE VIRTUAL TABLE planner_search USING fts5(question, playbook, found, "
        "content='planner_turntext', content_rowid='id', tokenize='unicode61 remove_diacritics 2')"
    )
    for event, body in _TRIGGERS.items():
        editor.execute(
            f"CREATE TRIGGER planner_search_{event} AFTER {event} ON planner_turntext "
            f"BEGIN {body} END"
        )


def drop_index(apps: Any, editor: Any) -> None:
    if editor.connection.vendor != "sqlite":
        return
    for event in _TRIGGERS:
        editor.execute(f"DROP TRIGGER planner_search_{event}")
    editor.execute("DROP TABLE planner_search")


class Migration(migrations.Migration):
    dependencies = [("planner", "0001_initial")]
    operations = [migrations.RunPython(create_index, drop_index)]
