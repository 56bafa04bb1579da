"""A real Redis server on loopback."""

import contextlib
from types import SimpleNamespace

import redis

from tests.support.programs import free_port, require_program, restartable, serving


@contextlib.contextmanager
def redis_server(folder):
    """Gives its `url`, a `client`, and `stopped`, a context manager for which it is down."""
    port = free_port()
    arguments = [require_program("redis-server", "redis-server"), "--bind", "127.0.0.1"]
    arguments += ["--port", port, "--save", ""]
    url = f"redis://127.0.0.1:{port}"
    with (
        redis.Redis.from_url(url) as client,
        restartable(lambda: serving(arguments, client.ping, folder)) as stopped,
    ):
        yield SimpleNamespace(url=url, client=client, stopped=stopped)
