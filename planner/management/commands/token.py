import re
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from planner.config.file import NAME
from planner.management import base
from planner.models import Role
from planner.store import accounts


class Command(base.Command):
    help = "Print a new API token, creating the user, workspace and membership if needed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("--workspace", default=accounts.DEFAULT_WORKSPACE, metavar="W")
        parser.add_argument("--role", choices=Role.labels, help="default: operator")

    def handle(self, user: str, workspace: str, role: str | None, **options: Any) -> None:
        if not re.fullmatch(r"[\w.@+-]{1,150}", user):
            message = "A user's name may hold only letters, digits and . @ + - _"
            raise CommandError(message, returncode=base.REFUSED)
        if not NAME.fullmatch(workspace):
            message = "A workspace's name may hold only letters, digits, _ and -"
            raise CommandError(message, returncode=base.REFUSED)
        self.stdout.write(
            accounts.issue_token(user, workspace, Role[role.upper()] if role else None)
        )
