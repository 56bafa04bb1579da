"""Finds the real programs that tests run against."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx2
import pytest


def require_program(name, package):
    """Its path. Without it the test skips, except in CI, where that would hide a gap."""
    if path := shutil.which(name):
        return path
    message = f"{name} is not on PATH; install {package}"
    return pytest.fail(message) if os.environ.get("CI") == "true" else pytest.skip(message)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, timeout=20, pause=0.02):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout}s: {condition}"
        time.sleep(pause)
    return value


@contextlib.contextmanager
def serving(arguments, ready, folder, *, unprivileged=False, timeout=90, **options):
    """Runs a server until the block ends. `ready` is polled, and may raise until it is up."""
    if unprivileged and os.geteuid() == 0:
        options |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
    log = folder / f"{Path(arguments[0]).name}.log"
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, arguments)), cwd=folder, stdout=file, stderr=file, **options
        )

    def is_up():
        assert process.poll() is None, log.read_text()[-3000:]
        with contextlib.suppress(Exception):
            return ready()

    try:
        eventually(is_up, timeout, pause=0.1)
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def restartable(running):
    """Enters `running()`, and gives a context manager for whose block that is left."""
    with contextlib.ExitStack() as stack:

        @contextlib.contextmanager
        def stopped():
            stack.close()
            yield
            stack.enter_context(running())

        stack.enter_context(running())
        yield stopped


def answers(url, **options):
    return lambda: httpx2.get(url, trust_env=False, **options).is_success
