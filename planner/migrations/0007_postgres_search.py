"""PostgreSQL's full-text index over `TurnText`. `planner.store.fulltext` fills and queries it."""

from typing import Any

from django.db import migrations


def create_index(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE planner_turntext ADD COLUMN words text")
        editor.execute(
            "CREATE INDEX planner_search ON planner_turntext "
            "USING gin (array_to_tsvector(string_to_array(btrim(words), ' ')))"
        )


def drop_index(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE planner_turntext DROP COLUMN words")


class Migration(migrations.Migration):
    dependencies = [("planner", "0006_pins_and_listing")]
    operations = [migrations.RunPython(create_index, drop_index)]
