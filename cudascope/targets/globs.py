"""Tables keyed by names and globs."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

T = TypeVar("T")

_WILDCARD = re.compile(r"[*?]|\[[^]]*\]")


class GlobTable(Generic[T]):
    """An exact name beats any glob; otherwise the first entry wins."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._exact: dict[str, T] = {}
        self._globs: list[tuple[str, str, T]] = []
        for pattern, value in entries:
            pieces = _WILDCARD.split(pattern)
            if len(pieces) == 1:
                self._exact.setdefault(pattern, value)
            else:
                self._globs.append((max(pieces, key=len), pattern, value))
        self._heads = tuple({_WILDCARD.split(pattern)[0] for _, pattern, _ in self._globs})

    def get(self, name: str) -> T | None:
        if name in self._exact:
            return self._exact[name]
        if not name.startswith(self._heads):
            return None
        # Testing a literal piece first spares most globs from ever being compiled.
        for piece, pattern, value in self._globs:
            if piece in name and fnmatchcase(name, pattern):
                return value
        return None
