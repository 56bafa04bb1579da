"""A plan may hold a secret that its tool needs. The journal shows it redacted, and seals it."""

import base64
import json
from dataclasses import replace
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.crypto import salted_hmac

from planner.engine.entries import Accepted
from planner.tools.redaction import redact, redact_text


def redacted(accepted: Accepted) -> Accepted:
    return replace(
        accepted,
        question=redact_text(accepted.question),
        text=redact_text(accepted.text),
        params=redact(accepted.params),
        plan=_redacted_plan(accepted.plan),
    )


def seal(body: dict[str, Any]) -> str:
    return _cipher().encrypt(json.dumps(body).encode()).decode()


def unseal(sealed: str) -> str | None:
    """None if the secret key has changed since; the redacted plan is then all there is."""
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        return None


def _cipher() -> Fernet:
    key = salted_hmac("sealed plans", "", settings.SECRET_KEY, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def _redacted_plan(plan: dict[str, Any]) -> dict[str, Any]:
    """Only the free text: a secret that happens to spell an id must not break the plan."""
    shown = _redacted_keys(plan, "params", "defaults")
    shown["branches"] = [
        _redacted_keys(branch, "objective", "args", "for_each")
        | ({"body": _redacted_plan(branch["body"])} if "body" in branch else {})
        for branch in plan["branches"]
    ]
    return shown


def _redacted_keys(values: dict[str, Any], *keys: str) -> dict[str, Any]:
    return values | {key: redact(values[key]) for key in keys if key in values}
