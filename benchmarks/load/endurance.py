"""Whether `serve` and its worker keep growing over 10,000 turns.

Every turn has names, references and errors of its own, so that nothing keyed by them can hide.
Bounded caches fill during the first fifth, so growth is counted from there.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import httpx2

from benchmarks.load.plans import Plan, require_status
from benchmarks.load.tools import SOURCE
from benchmarks.site import Site, report, rss_mb, temporary_site
from tests.support.web_server import Reply, WebServer

TURNS = 10_000
READINGS = 10
CLIENTS = 4
FLAT_MB = 5


def measure() -> bool:
    with WebServer({"/health": Reply({"status": "ok"})}) as web:
        sources = {
            "load": SOURCE,
            "web": {"kind": "http", "allow": [web.address]},
            "logs": {"kind": "files", "root": "."},
        }
        with temporary_site(sources) as site, ThreadPoolExecutor(CLIENTS) as clients:
            (site.home / "app.log").write_text("ERROR no connection\nINFO connected\n" * 10)
            pid = site.serve().pid
            sizes, objects = [rss_mb(pid)], [_objects(site)]
            with closing(site.signed_in()) as browser:
                use, step = partial(_use, site, browser, web.url), TURNS // READINGS
                use(0)
                for first in range(1, TURNS, step):
                    list(clients.map(use, range(first, first + step)))
                    sizes.append(rss_mb(pid))
                    objects.append(_objects(site))
    print(f"Thousands of live objects: {', '.join(f'{count / 1000:.1f}' for count in objects)}")
    growth = max(sizes[-2:]) - sizes[READINGS // 5]
    note = f"MB at each {step:,} turns: {', '.join(f'{size:.0f}' for size in sizes)}"
    return report(f"Growth from turn {TURNS // 5:,} to {TURNS:,}", growth, FLAT_MB, "MB", note)


def _objects(site: Site) -> int:
    turn = site.submit({"branches": [{"id": "objects", "tool": "load.objects"}]})
    return int(site.turn(turn, wait=60)["branches"][0]["data"]["count"])


def _use(site: Site, browser: httpx2.Client, url: str, number: int) -> None:
    turn = site.submit(_plan(url, number))
    if number % 50 == 25:
        site.api.post(f"/api/turns/{turn}/cancel").raise_for_status()
        return
    require_status(site.turn(turn, wait=60), "partial")
    if number % 50 == 0:
        site.api.post(f"/api/turns/{turn}/retry").raise_for_status()
        site.api.get(f"/api/turns/{turn}/export", params={"format": "json"}).raise_for_status()
    if number % 10 == 0:
        browser.get(f"/turns/{turn}").raise_for_status()
        browser.get("/").raise_for_status()


def _plan(url: str, number: int) -> Plan:
    lister, failing = f"list{number}", f"fail{number}"
    branches = [
        {"id": lister, "tool": "load.numbers", "args": {"count": 1 + number % 3}},
        {
            "id": f"each{number}",
            "tool": "load.echo",
            "for_each": f"${{{{ {lister}.data.items }}}}",
            "args": {"value": {f"key{number}": f"${{{{ {lister}.data.items[0] }}}}"}},
        },
        {"id": "health", "tool": "web.get", "args": {"url": f"{url}/health?turn={number}"}},
        {"id": "log", "tool": "logs.read", "args": {"path": "app.log"}},
        {"id": "patterns", "tool": "analyze.patterns", "after": ["log"]},
        {"id": failing, "tool": "load.fail", "args": {"reason": f"No order {number}"}},
        {"id": "skipped", "tool": "load.echo", "args": {"value": f"${{{{ {failing}.data }}}}"}},
    ]
    return {"question": f"Why did order {number} fail?", "branches": branches}


CASES = {"turns": measure}
