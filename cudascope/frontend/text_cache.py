"""Remembers what a text gave, since libraries repeat their declarations thousands of times."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

#: A longer text seldom comes again.
_LONGEST = 4096
#: What an entry counts for besides its text, so that many tiny ones are bounded too.
_ENTRY_CHARS = 200


class Memo(dict[str, Result]):
    """`memo[text]` is `compute(text)`, which must depend on the text alone.

    Its bound is on characters, which `lru_cache` can't count. When full, it starts again.
    """

    def __init__(self, compute: Callable[[str], Result], chars: int = 4_000_000) -> None:
        self._compute = compute
        self._chars = self._room = chars

    def __missing__(self, text: str) -> Result:
        result = self._compute(text)
        if len(text) <= _LONGEST:
            if self._room < 0:
                self.clear()
                self._room = self._chars
            self._room -= len(text) + _ENTRY_CHARS
            self[text] = result
        return result
