"""Print a benchmark workload for peers.py as JSON.

python -m benchmarks.workloads incident | python -m benchmarks.peers asyncio -
"""

from __future__ import annotations

import argparse
import json
import math
import random
from typing import TypedDict


class Branch(TypedDict):
    id: str
    sleep: float
    depends_on: list[str]


class Workload(TypedDict):
    limit: int
    branches: list[Branch]


def branch(name: str, sleep: float, *depends_on: str) -> Branch:
    return {"id": name, "sleep": sleep, "depends_on": list(depends_on)}


def fanout(size: int = 1024) -> Workload:
    """Independent no-ops: measures throughput."""
    return {"limit": 16, "branches": [branch(f"b{i}", 0) for i in range(size)]}


def chain(size: int = 200) -> Workload:
    """No-ops in a line: measures the delay from an outcome to its dependant."""
    rest = [branch(f"b{i}", 0, f"b{i - 1}") for i in range(1, size)]
    return {"limit": 16, "branches": [branch("b0", 0), *rest]}


def incident() -> Workload:
    """Three levels, with one slow source that only one branch needs."""
    return {
        "limit": 4,
        "branches": [
            branch("logs", 2.0),
            branch("metrics", 0.3),
            branch("deploys", 0.2),
            branch("pods", 0.4),
            branch("log_patterns", 0.2, "logs"),
            branch("traces", 0.6, "metrics"),
            branch("diff", 0.5, "metrics", "deploys"),
            branch("pod_events", 0.3, "pods"),
            branch("slow_queries", 0.6, "traces"),
            branch("flags", 0.4, "diff"),
            branch("owners", 0.1, "diff"),
            branch("node_health", 0.3, "pod_events"),
        ],
    }


def layered(seed: int = 1, depth: int = 10, width: int = 20) -> Workload:
    """Each branch needs 1-3 of the layer before; log-normal sleeps (50 ms, sigma 1)."""
    rng = random.Random(seed)
    branches: list[Branch] = []
    previous: list[str] = []
    for level in range(depth):
        names = [f"l{level}_{i}" for i in range(width)]
        for name in names:
            parents = rng.sample(previous, min(len(previous), rng.randint(1, 3)))
            sleep = round(rng.lognormvariate(math.log(0.05), 1.0), 4)
            branches.append(branch(name, sleep, *parents))
        previous = names
    return {"limit": 16, "branches": branches}


def uneven(seed: int = 1, chains: int = 16) -> Workload:
    """Chains of 1 to 16 calls, in random order, compete for four slots; sleeps of 20-80 ms."""
    rng = random.Random(seed)
    branches: list[Branch] = []
    for number in range(chains):
        length = rng.choice([1, 1, 2, 2, 3, 5, 8, 16])
        for step in range(length):
            before = [f"c{number}_{step - 1}"] if step else []
            branches.append(branch(f"c{number}_{step}", round(rng.uniform(0.02, 0.08), 4), *before))
    return {"limit": 4, "branches": branches}


FIXED = {"fanout": fanout, "chain": chain, "incident": incident}
SEEDED = {"layered": layered, "uneven": uneven}


def workload(shape: str, seed: int = 1) -> Workload:
    return SEEDED[shape](seed) if shape in SEEDED else FIXED[shape]()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=[*FIXED, *SEEDED])
    parser.add_argument("--seed", type=int, default=1, help="for layered and uneven")
    args = parser.parse_args()
    print(json.dumps(workload(args.shape, args.seed)))


if __name__ == "__main__":
    main()
