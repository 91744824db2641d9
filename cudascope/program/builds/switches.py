"""Tells from its name whether a variable or a macro chooses the platform."""

import re
from functools import lru_cache

from cudascope.model.grammars import grammar

_DATA = grammar("build")
_PLATFORMS = {w: name for name, words in _DATA["platforms"].items() for w in words}
_FILLERS = frozenset(_DATA["switches"]["fillers"])
_NEGATIONS = frozenset(_DATA["switches"]["negations"])
_OTHERS = frozenset(_DATA["switches"]["other_platforms"])
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

CUDA, HIP = "cuda", "hip"


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name.replace("ROCm", "ROCM"))]


@lru_cache(maxsize=4096)
def platform_switched(name: str) -> str:
    """`hip` for `USE_ROCM` or `GGML_HIP`, and "" for `GGML_HIP_GRAPHS`, which is a feature."""
    words = _words(name)
    platforms = {_PLATFORMS[word] for word in words if word in _PLATFORMS}
    if len(platforms) != 1 or not _NEGATIONS.isdisjoint(words):
        return ""
    first = next(i for i, word in enumerate(words) if word in _PLATFORMS or word in _FILLERS)
    # What comes before those is the project's prefix.
    is_switch = all(word in _PLATFORMS or word in _FILLERS for word in words[first:])
    return platforms.pop() if is_switch else ""


def platforms_named(name: str) -> set[str]:
    """Those whose word is part of a name, with `other` for any that is no target."""
    words = _words(name)
    return {_PLATFORMS.get(w, "other") for w in words if w in _PLATFORMS or w in _OTHERS}
