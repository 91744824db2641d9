"""What a name says about warps."""

import re
from functools import cache

from cudascope.model.grammars import grammar
from cudascope.program.word_index import plain

_PATTERNS = {key: re.compile(pattern) for key, pattern in grammar("warp")["names"].items()}
STEMS: dict[str, list[str]] = grammar("warp")["stems"]
_VALUES = {"half": 16, "shift": 5, "lane_mask": 31, "width": 32}
_NOTHING: frozenset[int] = frozenset()
_PLANE = re.compile(r"plane|[^a-z]warp(ed|ing)")


@cache
def promised_values(name: str) -> frozenset[int]:
    """The values with which a constant of this name would be about the warp's width."""
    word = plain(name)
    if not any(stem in word for stem in STEMS["width"]):
        return _NOTHING
    return frozenset(v for key, v in _VALUES.items() if _PATTERNS[key].search(word))


@cache
def is_about_warps(name: str) -> bool:
    search, word = _PATTERNS["index"].search, plain(name)
    return bool(search(word) and search(_PLANE.sub("", word)))


def counts_threads(name: str) -> bool:
    return "hread" in name and bool(_PATTERNS["threads"].search(plain(name)))


def is_block_size(name: str) -> bool:
    return bool(_PATTERNS["block_size"].search(plain(name)))


def is_lane(name: str) -> bool:
    return bool(_PATTERNS["lane"].search(plain(name)))
