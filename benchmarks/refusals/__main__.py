"""Sends input just past and far past each stated limit to a real server, and times the refusal.

    python -m benchmarks.refusals [GROUP ...]

A time runs from the first byte sent to the last of the reply. Each input is sent once, and the
slower of a limit's two is reported. A reply that does not name the limit is a failure.
"""

import argparse
import sys
import time

from benchmarks.refusals.cases import GROUPS, QUEUE, Case, Client
from benchmarks.refusals.plans import PLAYBOOKS
from benchmarks.site import peak_mb, report, temporary_site
from benchmarks.startup import WITH_BYTECODE
from tests.support.plans import PROBES

SETTINGS = {
    "limits": {"max_queued_turns": QUEUE},
    "alerts": {"playbook": "deep0"},
    "model": {"provider": "openai", "name": "never-called", "base_url": "http://127.0.0.1:1"},
}


def measure(case: Case) -> bool:
    case.prepare()
    times = []
    for send in case.sends:
        began = time.perf_counter()
        status, text = send()
        times.append((time.perf_counter() - began) * 1000)
        if status != case.status or case.says not in text:
            print(f"{case.name}: NOT CLEARLY REFUSED: {status} {text[:300]!r}")
            return False
    note = "just past {:,.0f}, far past {:,.0f}".format(*times) if len(times) > 1 else ""
    return report(case.name, max(times), 1000, "ms", note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    names = parser.parse_args().groups or list(GROUPS)
    if unknown := set(names) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}")
    with temporary_site({"probe": PROBES}, env=WITH_BYTECODE, **SETTINGS) as site:
        (site.home / "playbooks").mkdir()
        for name, text in PLAYBOOKS.items():
            (site.home / "playbooks" / f"{name}.yaml").write_text(text)
        server = site.serve("--no-worker")
        client = Client(site)
        for first_use in (client.get("/turns/new"), client.mcp(plan="")):
            first_use()
        met = [measure(case) for name in names for case in GROUPS[name](client)]
        print(f"{sum(met)} of {len(met)} met. The server's peak: {peak_mb(server.pid):,.0f} MB")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
