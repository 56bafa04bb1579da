from argparse import ArgumentParser
from typing import Any

from planner.management import base
from planner.management.plans import add_common_arguments, by_this_user
from planner.management.running import finish, run_here


class Command(base.Command):
    help = "Ask the model, which plans the evidence and cites it. Ctrl-C cancels."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("question", metavar="QUESTION")
        parser.add_argument("--window", default="1h", help="how far back to look (default 1h)")
        parser.add_argument("--investigation", metavar="ID", help="follow up on earlier turns")
        add_common_arguments(parser)

    def handle(self, **options: Any) -> None:
        asked = {name: options[name] for name in ("question", "window", "investigation")}
        finish(self, run_here(by_this_user(options, **asked)), as_json=options["json"])
