"""Run every workload on this product and on its peers, and print the ratios: `make bench`."""

import argparse
import json
import statistics
import subprocess
import sys
from typing import Any

from benchmarks.workloads import FIXED, SEEDED, workload

OURS = "planner"
PEERS = ["langgraph", "langgraph-send", "langgraph-tasks", "dbos", "dbos-wait"]
# It saves results in the background, so a dependant can start before its input is durable.
STARTS_BEFORE_COMMITTING = {"langgraph-tasks"}


def measure(python: str, engine: str, shape: str, seed: int, runs: int) -> dict[str, Any]:
    command = [python, "-m", "benchmarks.peers", engine, "-", "--runs", str(runs)]
    given = json.dumps(workload(shape, seed))
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{engine} failed on {shape}:\n{done.stderr}")
    result: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return result


def report(shape: str, results: dict[str, list[dict[str, Any]]]) -> None:
    times = {name: [s for one in own for s in one["runs_s"]] for name, own in results.items()}
    median = {name: statistics.median(own) for name, own in times.items()}
    first = results[OURS][0]
    bound = first["lower_bound_s"]
    print(f"\n{shape}: {first['branches']:,} branches, {first['limit']} at a time", end="")
    print(f", lower bound {bound:.3f} s" if bound else "")
    print(f"  {'engine':<18}{'median s':>9}{'range':>16}{'÷ ours':>9}{'÷ bound':>9}")
    for name, seconds in sorted(median.items(), key=lambda pair: pair[1]):
        spread = f"{min(times[name]):.3f}-{max(times[name]):.3f}"
        print(
            f"  {name + '*' * (name in STARTS_BEFORE_COMMITTING):<18}{seconds:>9.3f}{spread:>16}"
            f"{seconds / median[OURS]:>9.2f}{f'{seconds / bound:.3f}' if bound else '':>9}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", help="the Python of an environment with benchmarks/peers.txt")
    parser.add_argument("--shapes", nargs="+", choices=[*FIXED, *SEEDED], default=[*FIXED, *SEEDED])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=2, help="engines take turns, against drift")
    parser.add_argument("--runs", type=int, default=3, help="in each round")
    args = parser.parse_args()
    versions: dict[str, str] = {}
    for shape in args.shapes:
        results: dict[str, list[dict[str, Any]]] = {name: [] for name in (OURS, *PEERS)}
        for _ in range(args.rounds):
            for name, own in results.items():
                python = sys.executable if name == OURS else args.peers
                own.append(measure(python, name, shape, args.seed, args.runs))
                versions |= own[-1]["versions"]
        report(shape, results)
    print("\n* starts a dependant before its input is committed")
    print(", ".join(f"{name} {version}" for name, version in versions.items()))


if __name__ == "__main__":
    main()
