"""The backup file. What this version writes, every later one must read."""

import json
import shutil
import zipfile
import zlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import IO

from django.utils import timezone

FORMAT = 1
_MANIFEST = "evidence-planner-backup.json"
_DATABASE, _KEY, _CONFIG, _PLAYBOOKS = "evidence.sqlite3", "secret-key", "config.yaml", "playbooks/"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


class BackupRefused(Exception):
    """Nothing has been changed. The message says why."""


@dataclass(frozen=True)
class Files:
    """What a backup holds beside the database."""

    secret_key: str
    config: bytes | None
    playbooks: dict[str, bytes]


def write(file: IO[bytes], database: Path, files: Files) -> None:
    made = {"format": FORMAT, "version": version("evidence-planner")}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, json.dumps(made | {"made_at": timezone.now().isoformat()}))
        archive.writestr(_KEY, files.secret_key)
        if files.config is not None:
            archive.writestr(_CONFIG, files.config)
        for name, text in files.playbooks.items():
            archive.writestr(_PLAYBOOKS + name, text)
        archive.write(database, _DATABASE)


def read(path: Path, database: Path) -> Files:
    """Unpacks the database to that place. Every checksum has been checked when it returns."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise BackupRefused(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        is_ours = _MANIFEST.encode() in file.read(100)  # its first member's name
        if not zipfile.is_zipfile(file):
            raise _cut_short(path) if is_ours else _foreign(path)
        try:
            with zipfile.ZipFile(file) as archive:
                if not is_ours and _MANIFEST not in archive.namelist():
                    raise _foreign(path)
                return _unpacked(archive, path, database)
        except _DAMAGE as error:
            raise BackupRefused(f"{path} is damaged: {error}.") from None


def too_new(path: Path) -> BackupRefused:
    return BackupRefused(
        f"{path} was made by a newer version of Evidence Planner. Upgrade, and then restore it."
    )


def _unpacked(archive: zipfile.ZipFile, path: Path, database: Path) -> Files:
    if json.loads(archive.read(_MANIFEST))["format"] != FORMAT:
        raise too_new(path)
    with archive.open(_DATABASE) as packed, database.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
    names = archive.namelist()
    saved = [name for name in names if name == _PLAYBOOKS + Path(name).name]
    return Files(
        secret_key=archive.read(_KEY).decode().strip(),
        config=archive.read(_CONFIG) if _CONFIG in names else None,
        playbooks={Path(name).name: archive.read(name) for name in saved},
    )


def _cut_short(path: Path) -> BackupRefused:
    return BackupRefused(f"{path} is cut short: its end is missing. Copy it again.")


def _foreign(path: Path) -> BackupRefused:
    empty = ": it is empty" if not path.stat().st_size else ""
    return BackupRefused(f"{path} is not a file that the command 'backup' made{empty}.")
