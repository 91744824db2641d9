"""Pairs a scan's findings with a baseline's entries."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from cudascope.model.hazard import Effect
from cudascope.model.triage import Entry

#: Worst first.
EFFECT_RANKS = {effect: rank for rank, effect in enumerate((*Effect, "none"))}

#: Surest first. The last two follow code into another file, and a function that was renamed.
_KEYS = (("file", "symbol", "near"), ("file", "symbol"), ("symbol",), ("file",))


class Matching(NamedTuple):
    #: The accepted entry of each finding that has one, by the finding's position.
    pairs: dict[int, Entry]
    fixed: list[Entry]
    #: The accepted entries that the scan neither found nor could rule out.
    unseen: list[Entry]


def match(
    entries: Sequence[Entry], accepted: Iterable[Entry], is_gone: Callable[[Entry], bool]
) -> Matching:
    """Pair one to one, so that a second copy stays unpaired.

    Code has moved to another file only if `is_gone` says that it has left the old one.
    """
    pairs: dict[int, Entry] = {}
    unpaired = list(accepted)
    for fields in _KEYS:
        key = attrgetter("hash", *fields)
        waiting: dict[object, deque[Entry]] = defaultdict(deque)
        for entry in unpaired:
            waiting[key(entry) if "file" in fields or is_gone(entry) else None].append(entry)
        for i, entry in enumerate(entries):
            if i not in pairs and (candidates := waiting.get(key(entry))):
                pairs[i] = candidates.popleft()
        unpaired = [entry for candidates in waiting.values() for entry in candidates]
    matching = Matching(pairs, [], [])
    for entry in sorted(unpaired):
        (matching.fixed if is_gone(entry) else matching.unseen).append(entry)
    return matching


def is_worse(entry: Entry, than: Entry) -> bool:
    return EFFECT_RANKS[entry.effect] < EFFECT_RANKS[than.effect]
