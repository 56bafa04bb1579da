"""Who may see and do what on the pages."""

from django.conf import settings
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest

from planner.intake.setup import watched_setup
from planner.models import Role, Turn
from planner.store import accounts
from planner.store.accounts import DEFAULT_WORKSPACE, Access


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User), "the view must require a sign-in"
    return request.user


def address_of(request: HttpRequest) -> str:
    """The site's own, for a link that is used elsewhere."""
    return str(settings.EVIDENCE_URL or f"{request.scheme}://{request.get_host()}")


def roles_for(request: HttpRequest) -> dict[str, Role]:
    accounts.ensure_workspaces(watched_setup().current().workspaces)
    return accounts.roles_of(user_of(request))


def operated_by(request: HttpRequest) -> list[str]:
    """The workspaces in which the user may start a turn, the likeliest first."""
    names = [name for name, role in roles_for(request).items() if role >= Role.OPERATOR]
    with_sources = watched_setup().latest.workspaces
    return sorted(names, key=lambda name: (name not in with_sources, name != DEFAULT_WORKSPACE))


def config_error_for(request: HttpRequest) -> str | None:
    """It may name any workspace's sources, so only the admin of them all sees it."""
    return watched_setup().error if user_of(request).is_superuser else None


def access_to_turn(user: User, turn: str) -> Access | None:
    workspace = Turn.objects.filter(id=turn).values_list("workspace", flat=True).first()
    return accounts.access_of(user, workspace) if workspace else None


def require_access(request: HttpRequest, turn: str, role: Role = Role.VIEWER) -> Access:
    """Another workspace's turn looks the same as one that does not exist."""
    access = access_to_turn(user_of(request), turn)
    if access is None:
        raise Http404
    access.require(role)
    return access
