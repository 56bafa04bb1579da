"""The memory that one call adds when its source holds 1 GB, for each way of reading.

Each case has a new `serve`. The figure is the peak of it and of every program that it starts, from
the submission until the turn's document has been read.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.load.gigabyte import local, remote
from benchmarks.load.gigabyte.case import Case, Stage, Unavailable
from benchmarks.site import peak_mb, report, reset_peak, rss_mb, temporary_site


def measure(name: str, stage: Stage) -> bool:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="evidence-gigabyte-"))
        try:
            case = stage(Path(folder), stack)
        except Unavailable as reason:
            print(f"1 GB, {name}: not measured, since {reason}")
            return True
        added, note = _run(case)
    return report(f"1 GB, {name}", added, 200, "MB", note)


def _run(case: Case) -> tuple[float, str]:
    call = {"id": "big", "tool": f"big.{case.tool}", "args": case.args, "timeout": "5m"}
    with temporary_site({"big": case.source}) as site, ThreadPoolExecutor(1) as client:
        pid = site.serve().pid
        site.api.get("/api/turns").raise_for_status()
        idle = most = rss_mb(pid)
        reset_peak(pid)
        began = time.monotonic()
        turn = site.submit({"window": "1d", "branches": [call, *case.then]})
        reply = client.submit(site.api.get, f"/api/turns/{turn}?wait=600", timeout=610)
        while not reply.done():  # a program's peak can be read only while it lives
            most = max(most, peak_mb(pid))
            time.sleep(0.01)
        most, seconds = max(most, peak_mb(pid)), time.monotonic() - began
    branch, *others = reply.result().raise_for_status().json()["branches"]
    whole = "truncated" if branch["truncated"] else "whole"
    outcome = branch["error"]["category"] if branch["error"] else whole
    if outcome != case.outcome or any(other["status"] != "succeeded" for other in others):
        said = [one["error"] or one["summary"] for one in (branch, *others)]
        raise RuntimeError(f"The call should end as {case.outcome}, not {outcome}: {said}")
    return most - idle, f"{outcome}, in {seconds:.1f} s"


CASES = {
    name: partial(measure, name, stage) for name, stage in (local.STAGES | remote.STAGES).items()
}
