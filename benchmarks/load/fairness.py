"""How long a turn of 4 branches waits beside one of 10,000 calls that holds every slot.

The tools note when they begin and end. A wait runs from the first slot that came free after the
request was sent, until the small turn's first call began. So it includes accepting the turn.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from random import Random

from benchmarks.chaos.witness import Event, Witness
from benchmarks.load.plans import groups, require_status
from benchmarks.load.tools import SOURCE
from benchmarks.site import Site, percentile, report, temporary_site

SLOTS = 64
SAMPLES = 200


def measure(call_seconds: float, *, apart: bool) -> bool:
    with temporary_site({"load": SOURCE | {"max_concurrency": SLOTS}}) as site:
        site.serve(*["--no-worker"] * apart)
        if apart:
            site.worker()
        require_status(site.turn(site.submit(_small("warm-up")), wait=60))
        waits: list[float] = []
        witness, chance = Witness(site.home), Random(1)
        while len(waits) < SAMPLES:
            sent = _submit_beside_a_large_turn(site, call_seconds, chance)
            if not (found := list(_waits(sent, witness.news()))):
                raise RuntimeError("The large turn ended before any small one was submitted")
            waits += found
    where = "a worker apart" if apart else "serve"
    name = f"Start beside {call_seconds * 1000:g} ms calls, {where}: 95%"
    note = f"median {percentile(waits, 50):.0f}, longest {max(waits):.0f}, of {len(waits)}"
    return report(name, percentile(waits, 95), 100, "ms", note)


def _small(name: str) -> dict[str, object]:
    call = {"tool": "load.watched", "args": {"turn": name}}
    return {"branches": [{"id": f"b{n}", **call} for n in range(4)]}


def _submit_beside_a_large_turn(site: Site, seconds: float, chance: Random) -> dict[str, float]:
    """When each small turn was sent. They go one at a time, at random moments."""
    large = site.submit(
        groups(10_000, "load.watched", {"turn": "large", "seconds": seconds}, SLOTS)
    )
    sent: dict[str, float] = {}
    give_up = time.monotonic() + 600
    while site.sql(f"SELECT 1 FROM planner_turn WHERE id = '{large}' AND ended_at IS NULL"):
        if time.monotonic() > give_up:
            break
        time.sleep(chance.uniform(0, 0.1))
        name = f"{large} {len(sent)}"
        sent[name] = time.time()
        require_status(site.turn(site.submit(_small(name)), wait=60))
    require_status(site.turn(large))
    return sent


def _waits(sent: dict[str, float], events: list[Event]) -> Iterator[float]:
    runs = defaultdict(list)
    for event in events:
        runs[event["turn"]].append(event)
    large = runs["large"]
    first, last = min(run["began"] for run in large), max(run["began"] for run in large)
    for name, sent_at in sent.items():
        if first < sent_at < last:  # otherwise the large turn wanted no slot
            freed = min(run["ended"] for run in large if run["ended"] > sent_at)
            yield max(min(run["began"] for run in runs[name]) - freed, 0) * 1000


CASES = {
    "slow-calls": partial(measure, 0.1, apart=False),
    "instant-calls": partial(measure, 0, apart=False),
    "worker-apart": partial(measure, 0.1, apart=True),
}
