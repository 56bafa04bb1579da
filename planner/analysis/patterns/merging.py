"""Finds the words that are values, such as names, by comparing messages with each other."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from planner.analysis.patterns.masking import SIGNS, VALUE
from planner.analysis.patterns.severity import LEVELS, TROUBLE

Words = tuple[str, ...]

# How many different words one place must hold to be a value.
_FOR_A_FIELD = 3
_FOR_A_WORD = 4
_FOR_AN_ACTION = 12

_FIXED = TROUBLE | {*LEVELS, "not", "4xx", "get", "post", "put", "patch", "delete", "head"}
_MEANINGFUL = frozenset(
    sign + cased
    for word in _FIXED
    for cased in (word, word.upper(), word.title())
    for sign in ("", *SIGNS)
)
_VALUES = frozenset(sign + VALUE for sign in ("", *SIGNS))


def merge(
    messages: Iterable[Words], paced: Callable[[Iterable[list[Words]]], Iterable[list[Words]]]
) -> Iterator[list[Words]]:
    """The groups of two or more messages that differ only where they hold values."""
    alike: defaultdict[tuple[object, ...], list[Words]] = defaultdict(list)
    for words in messages:
        alike[len(words), *filter(_MEANINGFUL.__contains__, words)].append(words)
    pending = [group for group in alike.values() if len(group) > 1]
    while pending:
        parts: list[list[Words]] = []
        for group in paced(pending):
            if (place := _place_to_split(group)) is None:
                yield group
                continue
            by_word = defaultdict(list)
            for words in group:
                by_word[words[place]].append(words)
            parts += [part for part in by_word.values() if len(part) > 1]
        pending = parts


def _place_to_split(group: Sequence[Words]) -> int | None:
    """The place that best tells the messages apart, or None if they are one template."""
    varying, shared = [], 0
    for place, words in enumerate(map(set, zip(*group, strict=True))):
        if len(words) == 1:
            shared += group[0][place] not in _VALUES
        elif _VALUES.isdisjoint(words) and _are_too_few(words):
            return place
        else:
            varying.append((place, words))
    varying.sort(key=lambda column: len(column[1]))
    for place, words in varying:
        if not _holds_values(place, words, shared) or _says_what_failed(group[0][:place], words):
            return place
    # A field's name vouches for its value. A bare word needs two shared words around it.
    needed = sum(1 if _are_fields(words) else 2 for _, words in varying)
    if shared >= needed or (
        shared >= max(len(varying), 2) and len(varying[0][1]) >= _FOR_AN_ACTION
    ):
        return None
    return varying[0][0]


def _holds_values(place: int, words: set[str], shared: int) -> bool:
    if len(words) >= _FOR_AN_ACTION:
        return True
    if not _VALUES.isdisjoint(words) and shared >= 3:
        return True
    return place > 0 and not _are_too_few(words) and 2 * sum(map(_is_action, words)) < len(words)


def _are_too_few(words: set[str]) -> bool:
    return len(words) < _FOR_A_FIELD or (len(words) < _FOR_A_WORD and not _are_fields(words))


def _says_what_failed(before: Words, words: set[str]) -> bool:
    """However many there are, each is a failure of its own."""
    lead = " ".join(before[-2:]).lower()
    return lead.endswith(("failed to", "unable to", "could not", "cannot")) or all(
        word.endswith(("Error", "Exception")) for word in words
    )


def _are_fields(words: set[str]) -> bool:
    return all(word[0] in SIGNS for word in words)


def _is_action(word: str) -> bool:
    """Verbs, states and exceptions say what happened, not to whom."""
    return word.rstrip(".").endswith(("ed", "ing", "Error", "Exception")) or (
        word.isupper() and len(word) > 4
    )
