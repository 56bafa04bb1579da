import os
import platform

import pytest

from benchmarks.site import rss_mb
from planner.worker import memory
from tests.support.programs import eventually


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is trimmed")
def test_memory_freed_between_live_objects_goes_back_to_the_system():
    blocks = [b"x" * size for size in [50_000] * 2000]
    blocks = blocks[::10]
    before = rss_mb(os.getpid())
    memory.give_back_freed()
    assert before - rss_mb(os.getpid()) > 50


def test_a_worker_gives_memory_back_as_it_runs(start_worker, monkeypatch):
    trims = []
    monkeypatch.setattr(memory, "_trim", trims.append)
    monkeypatch.setattr("planner.store.leases.RENEW_SECONDS", 0.01)
    start_worker()
    assert eventually(lambda: len(trims) > 1)
