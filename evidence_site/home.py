"""The folder that holds the database and the secret key."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def prepare_home(home: Path) -> str:
    """Create what is missing, readable by its owner alone, and return the secret key."""
    key = home / "secret-key"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not key.exists():
            with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                key.hardlink_to(draft.name)  # appears whole, and only for the first process
        # Never open an existing one: closing it would drop this process's SQLite locks.
        if not (database := home / "evidence.sqlite3").exists():
            database.touch(mode=0o600)
        return key.read_text().strip()
    except OSError as error:
        message = f"Cannot use {home} as EVIDENCE_HOME: {error.strerror}"
        raise ImproperlyConfigured(message) from None
