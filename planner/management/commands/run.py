from argparse import ArgumentParser
from typing import Any

from planner.management import base
from planner.management.plans import add_plan_arguments, submission_from
from planner.management.running import finish, run_here


class Command(base.Command):
    help = "Run a plan in this process, and store the turn. Ctrl-C cancels it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_plan_arguments(parser)

    def handle(self, **options: Any) -> None:
        finish(self, run_here(submission_from(options)), as_json=options["json"])
