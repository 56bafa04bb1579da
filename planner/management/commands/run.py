import sys
from argparse import ArgumentParser
from typing import Any

from planner.intake.addresses import site_url
from planner.management import base
from planner.management.plans import add_plan_arguments, submission_from
from planner.management.running import run_here
from planner.render.terminal import print_turn
from planner.store import journal


class Command(base.Command):
    help = "Run a plan in this process, and store the turn. Ctrl-C cancels it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_plan_arguments(parser)

    def handle(self, **options: Any) -> None:
        state = run_here(submission_from(options))
        if options["json"]:
            self.print_json(journal.document_of_turn(state.accepted.turn))
        else:
            print_turn(state, self.output)
            self.stdout.write(f"{site_url()}/turns/{state.accepted.turn}")
        sys.exit(0 if state.status == "succeeded" else 1)
