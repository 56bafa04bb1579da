"""python -m tests.engine.simulation SEEDS [FIRST]"""

import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.engine.simulation.world import simulate


def named(seed):
    try:
        return simulate(seed)
    except Exception as error:
        error.add_note(f"seed {seed}")
        raise


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), 0)[:2]
    began, seen = time.monotonic(), Counter()
    with ProcessPoolExecutor() as pool:
        for counts in pool.map(named, range(first, first + count), chunksize=200):
            seen.update(counts)
    print(f"{count:,} seeds kept every rule, in {time.monotonic() - began:.0f} s")
    print(*(f"{number:>12,} {name}" for name, number in seen.most_common()), sep="\n")
