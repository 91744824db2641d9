"""Finds the symbols that mention a word, without reading any IR."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from cudascope.program.files import Symbol

_BY_ID = attrgetter("id")


class Mentions:
    def __init__(self, symbols: Iterable[Symbol]) -> None:
        self._users: dict[str, list[Symbol]] = defaultdict(list)
        users = self._users
        for symbol in symbols:
            for mention in symbol.definition.mentions.split():
                users[mention].append(symbol)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        for mention in users:
            for word in mention.strip(".:(").split("::"):
                self._spellings[word].append(mention)

    def __contains__(self, word: str) -> bool:
        return word in self._spellings

    def of(self, words: Iterable[str]) -> list[Symbol]:
        """Those that mention any of the words: alone, as a member or in a qualified name."""
        found: set[Symbol] = set()
        for word in words:
            for mention in self._spellings.get(word, ()):
                found.update(self._users[mention])
        return sorted(found, key=_BY_ID)

    def spelled(self, word: str) -> Iterator[tuple[str, list[Symbol]]]:
        """Each way in which a word is mentioned, with those that mention it so."""
        return ((mention, self._users[mention]) for mention in self._spellings.get(word, ()))

    def words(self, wanted: Callable[[str], object]) -> list[str]:
        """The mentioned words that pass a test."""
        return [word for word in self._spellings if wanted(word)]

    def spellings(self) -> dict[str, list[Symbol]]:
        """Each mention as the index spells it, with its users."""
        return self._users
