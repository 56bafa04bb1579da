"""Plans that pass each limit of docs/plans.md: first just, then far."""

from collections.abc import Iterable
from itertools import islice, product

MIB = 2**20
ECHO = "tool: probe.echo"


def listing(branches: Iterable[str]) -> str:
    return "branches:\n" + "".join(f"- {{id: b{n}, {keys}}}\n" for n, keys in enumerate(branches))


def echoing(value: str) -> str:
    return f"{ECHO}, args: {{value: {value}}}"


def then_too_many_retries(value: str) -> str:
    """The fault is in the last line, so everything before it is read and checked."""
    return listing([ECHO, echoing(value), f"{ECHO}, retries: 11"])


def _references(expressions: Iterable[str]) -> str:
    return then_too_many_retries(_quoted(expressions))


def _quoted(expressions: Iterable[str]) -> str:
    return "[" + ",".join(f'"${{{{ {expression} }}}}"' for expression in expressions) + "]"


def _each_unlike_the_rest(count: int) -> Iterable[str]:
    steps = product(["[0]", "[]", "[*]", ".*", ".a", "|a"], repeat=6)
    return ("b0.data" + "".join(each) for each in islice(steps, count))


def _items(count: int) -> str:
    return f"{ECHO}, for_each: [{'1,' * count}]"


def _doubling(times: int) -> str:
    return "a0: &a0 [[]]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(times))


PLAYBOOKS = {
    "deep0": listing([ECHO]),
    **{f"deep{n}": listing([f"playbook: deep{n - 1}"]) for n in range(1, 50)},
    "wide": listing([ECHO] * 1000),
    "heavy": listing([echoing("a" * 100_000)]),
}

# The limit, words that its refusal must hold, and the plans.
PAST_A_LIMIT: list[tuple[str, str, list[str]]] = [
    ("size, 1 MiB", "1 MiB", ["#" * size for size in (MIB + 1, 7 * MIB)]),
    ("size with aliases, 1 MiB", "aliases", [_doubling(17), _doubling(10_000)]),
    (
        "size with parameters, 8 MiB",
        "8 MiB",
        [
            f"params: {{a: [{'1,' * 50_000}]}}\n" + listing([echoing("'${{ params.a }}'")] * n)
            for n in (56, 1024)
        ],
    ),
    ("size with playbooks, 8 MiB", "8 MiB", [listing(["playbook: heavy"] * n) for n in (84, 1024)]),
    ("branches, 1,024", "1,024", [listing([ECHO] * n) for n in (1025, 30_000)]),
    ("for_each items, 1,024", "1,024", [listing([_items(n)]) for n in (1025, 100_000)]),
    (
        "calls, 10,000",
        "10,000 calls",
        [
            listing(["playbook: wide"] * 9 + [_items(1001)]),
            listing(["playbook: wide"] * 1024),
        ],
    ),
    ("group depth, 3", "3 deep", [listing([f"playbook: deep{n}"]) for n in (3, 49)]),
    ("value depth, 64", "64 deep", [listing([echoing("[" * n + "]" * n)]) for n in (62, 500_000)]),
    (
        "reference length, 1,000",
        "1,000 characters",
        [listing([echoing("'${{ " + "a" * n + " }}'")]) for n in (1001, 1_000_000)],
    ),
    (
        "references in a value, 100",
        "100 references",
        [listing([echoing("'" + "${{ window.end }}" * n + "'")]) for n in (101, 60_000)],
    ),
    ("id length, 128", "128", [f"branches: [{{id: {'a' * n}, {ECHO}}}]" for n in (129, 1_000_000)]),
    ("retries, 10", "0 to 10", [listing([f"{ECHO}, retries: {n}"]) for n in (11, "9" * 1_000_000)]),
    (
        "errors, 200",
        "Did you mean",
        [listing([f"{ECHO}, after: bb1"] * n) for n in (201, 1024)],
    ),
]

# Each is close to 1 MiB, and passes one limit at its very end.
FULL: list[tuple[str, str]] = [
    ("500,000 numbers", then_too_many_retries(f"[{'1,' * 500_000}]")),
    ("340,000 empty lists", then_too_many_retries(f"[{'[],' * 340_000}]")),
    ("30,000 paths", _references(f"b0.data.items[{n}].x" for n in range(30_000))),
    ("28,000 like filters", _references(f"b0.data[?x=={n}].y|[0]" for n in range(28_000))),
    ("30,000 unlike expressions", _references(_each_unlike_the_rest(30_000))),
]

# Only JMESPath can find this one, after it has parsed all the others.
LAST_OF_UNLIKE = listing(
    [ECHO, echoing(_quoted([*_each_unlike_the_rest(30_000), "b0.data" + "|[@,@]" * 10]))]
)
