"""The `oidc` section: single sign-on."""

import re
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from planner.tools.settings import EnvSecret, FileSecret, Section

RoleName = Literal["viewer", "operator", "admin"]


class OidcSettings(Section):
    issuer: str
    client_id: str = Field(min_length=1)
    client_secret_env: EnvSecret | None = None
    client_secret_file: FileSecret | None = None
    groups_claim: str = "groups"
    groups: dict[str, dict[str, RoleName]] = {}
    """For each group, its role in each workspace."""

    @field_validator("issuer")
    @classmethod
    def _is_protected(cls, issuer: str) -> str:
        url = urlsplit(issuer)
        is_loopback = url.hostname in ("localhost", "127.0.0.1", "::1")
        if not url.hostname or not (
            url.scheme == "https" or (url.scheme == "http" and is_loopback)
        ):
            raise ValueError("it must start with https://, unless the provider is on loopback")
        if "/.well-known/" in url.path:
            raise ValueError("leave out /.well-known/ and what follows")
        return issuer

    @field_validator("groups")
    @classmethod
    def _names_workspaces(cls, groups: dict[str, dict[str, RoleName]]) -> object:
        if not all(re.fullmatch(r"\w[\w-]{0,63}", name) for own in groups.values() for name in own):
            raise ValueError("a workspace's name may hold only letters, digits, _ and -")
        return groups

    @model_validator(mode="after")
    def _has_one_secret(self) -> Self:
        if self.client_secret_env and self.client_secret_file:
            raise ValueError("give either 'client_secret_env' or 'client_secret_file'")
        return self
