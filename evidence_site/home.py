"""The folder that holds the database and the secret key."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

SHORTEST_KEY = 32


def prepare_home(home: Path, given_key: str = "") -> str:
    """Create what is missing, readable by its owner alone, and return the secret key."""
    if 0 < len(given_key) < SHORTEST_KEY:
        raise ImproperlyConfigured(
            f"EVIDENCE_SECRET_KEY needs at least {SHORTEST_KEY} characters. "
            "Make one with: openssl rand -base64 48"
        )
    key = home / "secret-key"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (given_key or key.exists()):
            with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                key.hardlink_to(draft.name)  # appears whole, and only for the first process
        # Never open an existing one: closing it would drop this process's SQLite locks.
        if not (database := home / "evidence.sqlite3").exists():
            database.touch(mode=0o600)
        return given_key or key.read_text().strip()
    except OSError as error:
        message = f"Cannot use {home} as EVIDENCE_HOME: {error.strerror}"
        raise ImproperlyConfigured(message) from None
