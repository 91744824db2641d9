"""Pairs a scan's findings with a baseline's entries."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from cudascope.assess.triage.fingerprints import CODE_LENGTH
from cudascope.model.hazard import Effect
from cudascope.model.triage import Entry
from cudascope.targets.hip_names import HIP_PREFIX, cuda_header, cuda_name, hip_name

#: Worst first.
EFFECT_RANKS = {effect: rank for rank, effect in enumerate((*Effect, "none"))}

#: Surest first. The last two follow code into another file, and a function that was renamed.
_KEYS = (("file", "symbol", "near"), ("file", "symbol"), ("symbol",), ("file",))

_HIP_WORD = re.compile(rf"\b{HIP_PREFIX}|rccl")
_PLATFORM = re.compile(r"(?i)cuda|hip|^cu|^__nv|^nvrtc|^miopen|^rccl")
_TOKEN = re.compile(r"(?<=[<\"])[\w/]++\.(?:hpp|h|cuh)\b|\w++|\S")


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
    unpaired = _match_renamed(entries, unpaired, pairs, is_gone)
    unpaired = _match_sized(entries, unpaired, pairs)
    matching = Matching(pairs, [], [])
    for entry in sorted(unpaired):
        (matching.fixed if is_gone(entry) else matching.unseen).append(entry)
    return matching


def _match_sized(
    entries: Sequence[Entry], accepted: list[Entry], pairs: dict[int, Entry]
) -> list[Entry]:
    """Adds the pairs of an opt-in and the launch that it is for, and returns the rest.

    Once its size is known, the finding on an opt-in moves to the launch in the same function.
    """
    opt_ins: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in (each for each in accepted if each.rule == "shared-opt-in"):
        opt_ins[entry.file, entry.symbol].append(entry)
    for i, new in enumerate(entries):
        if new.rule == "shared-capacity" and i not in pairs and opt_ins[new.file, new.symbol]:
            pairs[i] = opt_ins[new.file, new.symbol].pop()
    others = [each for each in accepted if each.rule != "shared-opt-in"]
    return [*others, *(entry for left in opt_ins.values() for entry in left)]


def _match_renamed(
    entries: Sequence[Entry],
    accepted: list[Entry],
    pairs: dict[int, Entry],
    is_gone: Callable[[Entry], bool],
) -> list[Entry]:
    """Adds the pairs whose code differs only in being renamed to HIP, and returns the rest.

    A hash can't be renamed, so these go by the excerpt.
    """
    renamed = [i for i, e in enumerate(entries) if i not in pairs and _HIP_WORD.search(e.code)]
    if not renamed:
        return accepted
    waiting: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in accepted:
        waiting[entry.rule, _neutral(entry.symbol)].append(entry)
    for may_move in (False, True):
        for i in renamed:
            new = entries[i]
            candidates = waiting[new.rule, _neutral(new.symbol)] if i not in pairs else []
            for old in candidates:
                is_near = old.file == new.file or (may_move and is_gone(old))
                if is_near and _is_renamed(old.code, new.code):
                    pairs[i] = old
                    candidates.remove(old)
                    break
    return [entry for candidates in waiting.values() for entry in candidates]


def _is_renamed(old: str, new: str) -> bool:
    before, after = _tokens(old), _tokens(new)
    if max(len(old), len(new)) >= CODE_LENGTH:
        # An excerpt that was cut may end within a word.
        shared = min(len(before), len(after)) - 1
        before, after = before[:shared], after[:shared]
    return before != after and list(map(_neutral, before)) == list(map(_neutral, after))


@lru_cache(maxsize=4096)
def _tokens(code: str) -> list[str]:
    return _TOKEN.findall(code)


@lru_cache(maxsize=4096)
def _neutral(word: str) -> str:
    """One form for a name's CUDA and HIP spellings, also a project's own: `cudaCheck`."""
    return _PLATFORM.sub("", cuda_header(word) or cuda_name(hip_name(word)) or word)


def is_worse(entry: Entry, than: Entry) -> bool:
    return EFFECT_RANKS[entry.effect] < EFFECT_RANKS[than.effect]
