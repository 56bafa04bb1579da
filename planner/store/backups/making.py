"""Writes a backup, while other processes go on writing to the database."""

import os
import tempfile
from pathlib import Path

from django.db import DEFAULT_DB_ALIAS, connection, transaction

from planner.models import Turn
from planner.store.backups import archive, tables
from planner.store.backups.archive import BackupRefused, Files


def make_backup(path: Path, files: Files) -> int:
    """The number of turns in it. The file appears whole or not at all."""
    _require_free(path)
    with tempfile.TemporaryDirectory(prefix=".evidence-backup-", dir=path.parent) as folder:
        database, draft = Path(folder, "database"), Path(folder, "draft")
        for private in (database, draft):
            private.touch(mode=0o600)
        turns = _snapshot(database)
        with draft.open("wb") as file:
            archive.write(file, database, files)
            file.flush()
            os.fsync(file)
        try:
            path.hardlink_to(draft)  # unlike a rename, it cannot replace anything
        except OSError:
            _require_free(path)
            draft.rename(path)  # this file system has no links
    flush_folder(path.parent)
    return turns


def flush_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _snapshot(database: Path) -> int:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(database)])
    with tables.opened(database):
        if connection.vendor == "postgresql":
            tables.migrate_file()
            with transaction.atomic(), transaction.atomic(tables.FILE), connection.cursor() as sql:
                sql.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                sql.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                tables.empty(tables.FILE)
                tables.copy(DEFAULT_DB_ALIAS, tables.FILE)
        return Turn.objects.using(tables.FILE).count()


def _require_free(path: Path) -> None:
    if path.is_dir():
        raise BackupRefused(f"{path} is a folder. Name a new file, such as {path / 'backup.zip'}.")
    if os.path.lexists(path):
        raise BackupRefused(f"{path} exists already, and is never replaced. Name a new file.")
    if not path.parent.is_dir():
        raise BackupRefused(f"There is no folder {path.parent}.")
