"""What a name says about warps."""

import re
from functools import cache

from cudascope.model.grammars import grammar

_PATTERNS = {key: re.compile(pattern) for key, pattern in grammar("warp")["names"].items()}
_VALUES = {"half": 16, "shift": 5, "lane_mask": 31, "width": 32}
_NOTHING: frozenset[int] = frozenset()
_PLANE = re.compile(r"plane|[^a-z]warp(ed|ing)")


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


@cache
def promised_values(name: str) -> frozenset[int]:
    """The values with which a constant of this name would be about the warp's width."""
    plain = _plain(name)
    if not _PATTERNS["stem"].search(plain):
        return _NOTHING
    return frozenset(v for key, v in _VALUES.items() if _PATTERNS[key].search(plain))


@cache
def is_about_warps(name: str) -> bool:
    search, plain = _PATTERNS["index"].search, _plain(name)
    return bool(search(plain) and search(_PLANE.sub("", plain)))


def counts_threads(name: str) -> bool:
    return "hread" in name and bool(_PATTERNS["threads"].search(_plain(name)))


def is_block_size(name: str) -> bool:
    return bool(_PATTERNS["block_size"].search(_plain(name)))


def is_lane(name: str) -> bool:
    return bool(_PATTERNS["lane"].search(_plain(name)))
