"""Users, their roles, API tokens and sign-in links. Only digests of the last two are stored."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from planner.models import Membership, Role, SignInLink, Token, Workspace

DEFAULT_WORKSPACE = "default"
LINK_LIFETIME = timedelta(minutes=15)


@dataclass(frozen=True)
class Access:
    """Who is acting, where, and with what role."""

    actor: str
    workspace: str
    role: Role

    @property
    def can_operate(self) -> bool:
        return self.role >= Role.OPERATOR


def ensure_workspaces(names: Iterable[str]) -> None:
    wanted = {DEFAULT_WORKSPACE, *names}
    missing = wanted - set(Workspace.objects.filter(name__in=wanted).values_list("name", flat=True))
    Workspace.objects.bulk_create([Workspace(name=name) for name in missing], ignore_conflicts=True)


def first_admin() -> User:
    """The user who is an admin of every workspace; made if there is none."""
    with transaction.atomic():
        admin = User.objects.filter(is_superuser=True).order_by("id").first() or _user("admin")
        if not admin.is_superuser:
            admin.is_superuser = True
            admin.save()
    return admin


def an_admin_has_signed_in() -> bool:
    return User.objects.filter(is_superuser=True, last_login__isnull=False).exists()


def roles_of(user: User) -> dict[str, Role]:
    if not user.is_active:
        return {}
    if user.is_superuser:
        return dict.fromkeys(sorted(Workspace.objects.values_list("name", flat=True)), Role.ADMIN)
    rows = Membership.objects.filter(user=user).order_by("workspace")
    return {workspace: Role(role) for workspace, role in rows.values_list("workspace", "role")}


def access_of(user: User, workspace: str) -> Access | None:
    role = roles_of(user).get(workspace)
    return Access(user.username, workspace, role) if role else None


def admit(user: User, workspace: str, role: Role | None) -> Membership:
    """Make the user a member, with at least `role`. It never lowers a role."""
    ensure_workspaces([workspace])
    first_role = Role.ADMIN if user.is_superuser else role or Role.OPERATOR
    membership, _ = Membership.objects.get_or_create(
        user=user, workspace_id=workspace, defaults={"role": first_role}
    )
    if role and membership.role < role:
        membership.role = role
        membership.save()
    return membership


def issue_token(username: str, workspace: str, role: Role | None) -> str:
    token = f"evp_{secrets.token_urlsafe(32)}"
    with transaction.atomic():
        membership = admit(_user(username), workspace, role)
        role = role or Role(min(membership.role, Role.OPERATOR))
        Token.objects.create(digest=_digest(token), membership=membership, role=role)
    return token


def access_by_token(token: str) -> Access | None:
    valid = Token.objects.filter(digest=_digest(token), membership__user__is_active=True)
    if (found := valid.select_related("membership__user").first()) is None:
        return None
    member = found.membership
    return Access(member.user.username, member.workspace_id, Role(min(found.role, member.role)))


def issue_sign_in_code(user: User) -> str:
    code, now = secrets.token_urlsafe(32), timezone.now()
    SignInLink.objects.filter(expires_at__lt=now).delete()
    SignInLink.objects.create(digest=_digest(code), user=user, expires_at=now + LINK_LIFETIME)
    return code


def redeem_sign_in_code(code: str) -> User | None:
    valid = SignInLink.objects.filter(
        digest=_digest(code), expires_at__gt=timezone.now(), user__is_active=True
    )
    link = valid.select_related("user").first()
    # Of two requests with the same link, only one deletes it.
    return link.user if link and link.delete()[0] else None


def _user(username: str) -> User:
    user, _ = User.objects.get_or_create(
        username=username, defaults={"password": make_password(None)}
    )
    return user


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
