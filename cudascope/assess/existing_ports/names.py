"""Tells whether a back end has a counterpart of a CUDA kernel, by the words in their names."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations

from cudascope.model.grammars import grammar

_WORDS = grammar("ports")["words"]
_GENERIC = frozenset(_WORDS["generic"])
_DISTINCT: dict[str, str] = {
    spelling: word for word, each in _WORDS["distinct"].items() for spelling in each
}
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z][A-Z0-9]*(?![a-z])")
_DIMENSIONS = re.compile(r"(?<=[a-z])(?=[123]d$)")
#: A version, as in `kernel6` or `wkv7`. In `q4` or `fp8` the number is the name.
_NUMBERED = re.compile(r"(?<=[a-z]{3})\d{1,2}$")
#: A longer name is generated, and says no more than its start does.
_MAX_WORDS = 8


@lru_cache(maxsize=65536)
def words(name: str) -> tuple[str, ...]:
    """The words that say what a function does: `k_pool2dF32` has `pool` and `2d`."""
    parts = (part for word in _WORD.findall(name) for part in _DIMENSIONS.split(word.lower()))
    telling = (part for part in parts if _GENERIC.isdisjoint((part, _NUMBERED.sub("", part))))
    return tuple(_DISTINCT.get(part, part) for part in telling)[:_MAX_WORDS]


def stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


class Names:
    """Each run of words in some names, with the sets of distinguishing words that it comes with."""

    def __init__(self, names: Iterable[str], *, loose: bool = False) -> None:
        """With `loose`, one word at either end of a longer name is a run too.

        A name then also stands for itself without its version.
        """
        self._runs: dict[str, set[frozenset[str]]] = {}
        found = set(map(words, names))
        if loose:
            found |= {tuple(_NUMBERED.sub("", part) for part in parts) for parts in found}
        for parts in found:
            own, size = marks(parts), len(parts)
            for start, end in combinations(range(size + 1), 2):
                if end - start > 1 or size == 1 or (loose and (start == 0 or end == size)):
                    self._runs.setdefault("".join(parts[start:end]), set()).add(own)

    def has(self, run: tuple[str, ...], kernel: tuple[str, ...]) -> bool:
        """Whether a name holds the run, and is as much a backward or a 3D one as the kernel is."""
        spelled, own = "".join(run), marks(kernel)
        found = self._runs.get(spelled, ()) if len(spelled) > 2 else ()
        return any(own <= each and _is_backward(own) == _is_backward(each) for each in found)


def marks(parts: tuple[str, ...]) -> frozenset[str]:
    """The words that make a kernel another operation than its namesake without them."""
    return frozenset(part for part in parts if part in _WORDS["distinct"])


def _is_backward(found: frozenset[str]) -> bool:
    return "backward" in found
