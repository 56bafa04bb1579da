"""Copies the rows of every model between the configured database and a SQLite file."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models import CharField, FloatField, IntegerField, Model, TextField

from planner.models import Evidence
from planner.store.backups.archive import BackupRefused

FILE = "backup"
"""The alias of the SQLite file, while it is open."""

# Procrastinate's jobs are left out: workers queue any unfinished turn that has none.
_APPS = ("auth", "contenttypes", "sessions", "planner")
# Migrating makes these, with numbers of its own, and the product does not use them.
_MADE_BY_MIGRATING = ("auth.Permission", "contenttypes.ContentType")
_SAME_IN_BOTH = (CharField, TextField, IntegerField, FloatField)


def stored_models() -> list[type[Model]]:
    def is_stored(model: type[Model]) -> bool:
        linked = [field.related_model for field in model._meta.fields if field.related_model]
        return not any(one._meta.label in _MADE_BY_MIGRATING for one in (model, *linked))

    ours = (apps.get_app_config(name).get_models(include_auto_created=True) for name in _APPS)
    return [model for models in ours for model in models if is_stored(model)]


@contextmanager
def opened(path: Path) -> Iterator[None]:
    """A scratch file, which is thrown away after a crash and so need not be flushed."""
    options = {"init_command": "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF"}
    own = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": options}
    connections[FILE] = DatabaseWrapper(settings.DATABASES[DEFAULT_DB_ALIAS] | own, FILE)
    try:
        yield
    finally:
        connections[FILE].close()
        del connections[FILE]


def file_is_newer() -> bool:
    loader = MigrationExecutor(connections[FILE]).loader
    return bool(loader.applied_migrations.keys() - loader.graph.nodes.keys())


def migrate_file() -> None:
    # A migration that names no database must not reach the configured one.
    configured, connections[DEFAULT_DB_ALIAS] = connections[DEFAULT_DB_ALIAS], connections[FILE]
    try:
        executor = MigrationExecutor(connections[FILE])
        executor.migrate([node for node in executor.loader.graph.leaf_nodes() if node[0] in _APPS])
    finally:
        connections[DEFAULT_DB_ALIAS] = configured


def empty(alias: str) -> None:
    """Call this and `copy` in one transaction, at whose end the foreign keys are checked."""
    with connections[alias].cursor() as cursor:
        for model in stored_models():
            cursor.execute(f'DELETE FROM "{model._meta.db_table}"')


def copy(source: str, target: str) -> None:
    """Plain SQL, since saving a model would stamp `auto_now_add` fields with the present."""
    database = connections[target]
    for model in stored_models():
        columns = [f'"{field.column}"' for field in model._meta.concrete_fields]
        table = f'"{model._meta.db_table}" ({", ".join(columns)})'
        rows = _rows(model, source, target)
        with closing(rows), database.cursor() as cursor, database.wrap_database_errors:
            if database.vendor == "postgresql":
                with cursor.copy(f"COPY {table} FROM STDIN") as stream:
                    for row in rows:
                        stream.write_row(_fit_for_postgres(model, row))
            else:
                # Django's own cursor would hold on to every row.
                insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
                database.connection.executemany(insert, rows)


def _rows(model: type[Model], source: str, target: str) -> Generator[list[Any], None, None]:
    fields, database = model._meta.concrete_fields, connections[target]
    rows = model._base_manager.using(source).values_list(*(field.attname for field in fields))
    adapted = [
        (place, field)
        for place, field in enumerate(fields)
        if not isinstance(getattr(field, "target_field", field), _SAME_IN_BOTH)
    ]
    # A row of evidence may hold 16 MiB.
    for row in map(list, rows.iterator(chunk_size=2 if model is Evidence else 100)):
        for place, field in adapted:
            row[place] = field.get_db_prep_save(row[place], database)
        yield row


def _fit_for_postgres(model: type[Model], row: list[Any]) -> list[Any]:
    """SQLite takes NULs and any length. What is hashed is JSON, which holds no raw NUL."""
    row = [value.replace("\0", "") if isinstance(value, str) else value for value in row]
    for field, value in zip(model._meta.concrete_fields, row, strict=True):
        if field.max_length and isinstance(value, str) and len(value) > field.max_length:
            raise BackupRefused(
                f"PostgreSQL takes {field.max_length} characters in {model._meta.db_table}."
                f"{field.column}, and the row {str(row[0])[:80]!r} has {len(value):,}. "
                "Shorten or delete it in the old database, and make a new backup."
            )
    return row
