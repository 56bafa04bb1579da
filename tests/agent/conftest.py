from contextlib import ExitStack

import pytest

from planner.agent import client
from tests.support.servers.model import PROVIDERS, scripted_model


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def model(provider, configure, worker, monkeypatch):
    """`model(script, …)` starts a scripted model, and configures it with those settings."""
    monkeypatch.setattr(client, "FIRST_WAIT", 0.01)
    with ExitStack() as stack:

        def start(script, config=None, **settings):
            scripted = stack.enter_context(scripted_model(script, provider))
            configure(model=scripted.settings(**settings), **(config or {}))
            return scripted

        yield start
