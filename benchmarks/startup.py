"""How soon `serve` answers a page and `run` ends, and what an idle server holds in memory.

    python -m benchmarks.startup [--runs N]

Each time runs from starting the process, and the median is reported. An untimed first start
caches the bytecode, as installing the package does.
"""

import argparse
import json
import socket
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from subprocess import Popen

from benchmarks.site import Site, report, rss_mb, temporary_site

SOURCES = {
    "repo": {"kind": "git", "path": Path(__file__).parents[1]},
    "logs": {"kind": "files", "root": Path(__file__).parent},
    "web": {"kind": "http", "allow": ["127.0.0.1"]},
}
PLAN = {"branches": [{"id": "files", "tool": "logs.list"}]}
IDLE_SECONDS = 3
WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}


@contextmanager
def serving(site: Site, cookie: str = "") -> Iterator[tuple[Popen[bytes], float]]:
    """The server, and the seconds until it sent a whole page: the home page, or else sign-in."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site.url, began = f"http://127.0.0.1:{port}", time.perf_counter()
    server = site.start("serve", "--port", port)
    while not _answers(port, "/" if cookie else "/sign-in", cookie):
        if server.poll() is not None or time.perf_counter() - began > 60:
            raise RuntimeError(f"serve did not start:\n{server.output()}")
        time.sleep(0.01)
    yield server, time.perf_counter() - began
    server.terminate()
    server.wait()


def _answers(port: int, path: str, cookie: str) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    with suppress(ConnectionRefusedError):
        connection.request("GET", path, headers={"Cookie": cookie})
        reply = connection.getresponse()
        if b"</html>" not in reply.read() or reply.status != 200:
            raise RuntimeError(f"{path} answered {reply.status}")
        connection.close()
        return True
    return False


def run_seconds(site: Site) -> float:
    began = time.perf_counter()
    site.command("run", "-", stdin=json.dumps(PLAN), check=True)
    return time.perf_counter() - began


def idle_mb(site: Site, server: Popen[bytes]) -> float:
    """After it has run a turn and drawn its page, since that loads more of the program."""
    turn = site.submit(PLAN)
    if site.turn(turn, wait=30)["status"] != "succeeded":
        raise RuntimeError("the turn did not succeed")
    site.api.get(f"/turns/{turn}", headers={"Cookie": site.cookie}).raise_for_status()
    time.sleep(IDLE_SECONDS)
    return rss_mb(server.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = range(parser.parse_args().runs)
    new_serve, old_serve, new_run, old_run = [], [], [], []
    with temporary_site(SOURCES, env=WITH_BYTECODE) as site:
        with serving(site) as (server, _):
            memory = idle_mb(site, server)
        run_seconds(site)
        for _ in runs:
            old_run.append(run_seconds(site))
            with serving(site, site.cookie) as (_, seconds):
                old_serve.append(seconds)
    for _ in runs:
        with temporary_site(SOURCES, env=WITH_BYTECODE) as site, serving(site) as (_, seconds):
            new_serve.append(seconds)
        with temporary_site(SOURCES, env=WITH_BYTECODE) as site:
            new_run.append(run_seconds(site))
    met = [
        report(name, statistics.median(times) * 1000, target, "ms", f"worst {max(times):.2f} s")
        for name, times, target in (
            ("serve answers a page, on a new home", new_serve, 2000),
            ("serve answers a page, on an existing home", old_serve, 2000),
            ("run of a one-branch plan, on a new home", new_run, 1500),
            ("run of a one-branch plan, on an existing home", old_run, 1500),
        )
    ]
    met.append(report("Memory of serve and its children, idle", memory, 200, "MB"))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
