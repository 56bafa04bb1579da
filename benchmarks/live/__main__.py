"""How the live views of a real `serve` behave under load, on SQLite.

    python -m benchmarks.live [browser] [sockets] [page] [viewers] [branches]

With no name it takes them all. `browser`, `page` and `branches` need Chromium. The clients share
the machine with the server. It exits with 1 if a target is missed.
"""

import argparse
import sys

from benchmarks.live import crowd, pages

MEASUREMENTS = {
    "browser": pages.commit_to_screen,
    "sockets": crowd.many_sockets,
    "page": pages.large_pages,
    "viewers": crowd.ten_times_the_viewers,
    "branches": pages.ten_times_the_branches,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.live", description=__doc__.split("\n")[0]
    )
    parser.add_argument("names", nargs="*", help=", ".join(MEASUREMENTS))
    names = parser.parse_args().names or list(MEASUREMENTS)
    if unknown := [name for name in names if name not in MEASUREMENTS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(MEASUREMENTS)}")
    verdicts = [met for name in names for met in MEASUREMENTS[name]()]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
