"""Starts the sample incident."""

import threading
from importlib.resources import files

from django.contrib.auth.models import User

from planner.demo import WORKSPACE
from planner.demo.service import service_url
from planner.demo.staging import stage_incident
from planner.engine.document import read_document
from planner.intake.setup import watched_setup
from planner.intake.submitting import Submission, submit
from planner.models import Role
from planner.store import accounts

_staging = threading.Lock()


def start_sample(user: User) -> str:
    folder = watched_setup().latest.sample_folder
    with _staging:
        run = stage_incident(folder)
        service = f"{service_url(folder)}/{run}"
    accounts.admit(user, WORKSPACE, Role.OPERATOR)
    return submit(
        Submission(
            workspace=WORKSPACE,
            actor=user.username,
            origin="sample",
            plan=read_document(files("planner.demo").joinpath("plan.yaml").read_bytes()),
            params={"run": run, "service": service},
        )
    )
