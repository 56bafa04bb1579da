"""For what runs at every poll, commit or start of a turn.

The ORM takes about ten times as long to build such a query as the database takes to answer it.
"""

from collections.abc import Sized
from typing import Any

from django.db import connection
from django.db.models import Model


def rows(statement: str, *values: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall())


def update(model: type[Model], columns: dict[str, Any], where: str, *values: Any) -> bool:
    """Whether any row changed."""
    fields = {field.column: field for field in model._meta.concrete_fields}
    stored = [fields[name].get_db_prep_save(value, connection) for name, value in columns.items()]
    settings = ", ".join(f"{name} = %s" for name in columns)
    with connection.cursor() as cursor:
        table = model._meta.db_table
        cursor.execute(f"UPDATE {table} SET {settings} WHERE {where}", [*stored, *values])
        return bool(cursor.rowcount)


def marks(values: Sized) -> str:
    """For `IN (…)`."""
    return ", ".join(["%s"] * len(values))
