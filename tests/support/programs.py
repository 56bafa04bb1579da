"""Finds the real programs that tests run against."""

import os
import shutil
import socket
import time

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
