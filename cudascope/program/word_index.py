"""Finds the symbols that mention a word, without reading any IR."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter

from cudascope.incremental.trace import Trace
from cudascope.program.files import Symbol

#: Sorts symbols by their files' paths, and then as they are numbered.
BY_PLACE = attrgetter("file.number", "id")


class WordIndex:
    def __init__(self, symbols: Iterable[Symbol], trace: Trace) -> None:
        self._trace = trace
        self._users = _index(symbols)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        self._spell(self._users)

    def replace(self, replaced: Mapping[Symbol, Sequence[Symbol]]) -> None:
        """Puts what macros wrote in the place of their uses."""
        added = _index(new for written in replaced.values() for new in written)
        self._spell([mention for mention in added if mention not in self._users])
        for mention in (*_index(replaced).keys() - added.keys(), *added):
            kept = [user for user in self._users[mention] if user not in replaced]
            self._users[mention] = sorted(kept + added.get(mention, []), key=BY_PLACE)

    def of(self, words: Iterable[str]) -> list[Symbol]:
        """The symbols that mention any of the words: alone, as a member or in a qualified name."""
        return sorted(self.among(words), key=BY_PLACE)

    def among(self, words: Iterable[str]) -> set[Symbol]:
        """As `of`, in no order."""
        found: set[Symbol] = set()
        for word in words:
            self._trace.reads.words.add(word)
            for mention in self._spellings.get(word, ()):
                found.update(self._users[mention])
        return found

    def spelled(self, word: str) -> Iterator[tuple[str, list[Symbol]]]:
        """Each way in which a word is mentioned, with the symbols that mention it so."""
        self._trace.reads.words.add(word)
        return ((mention, self._users[mention]) for mention in self._spellings.get(word, ()))

    def exactly(self, mention: str) -> Sequence[Symbol]:
        """The symbols with a mention as the index spells it, such as `.size` or `run(`."""
        self._trace.reads.words.update(words_in(mention))
        return self._users.get(mention, ())

    def words(self, stems: Iterable[str], wanted: Callable[[str], object]) -> list[str]:
        """The mentioned words that pass a test, among those whose `plain` form holds a stem."""
        words, text = self._vocabulary
        found = set()
        for stem in stems:
            self._trace.reads.stems.add(stem)
            number = done = 0
            while (at := text.find(stem, done)) >= 0:
                number += text.count("\n", done, at)
                found.add(words[number])
                done = at + 1
        return sorted(filter(wanted, found))

    @cached_property
    def _vocabulary(self) -> tuple[list[str], str]:
        return list(self._spellings), plain("\n".join(self._spellings))

    def spellings(self) -> Iterable[str]:
        """Each mention as the index spells it."""
        # Every word holds the empty stem.
        self._trace.reads.stems.add("")
        return self._users.keys()

    def _spell(self, mentions: Iterable[str]) -> None:
        spellings = self._spellings
        for mention in mentions:
            for word in words_in(mention):
                spellings[word].append(mention)


def plain(name: str) -> str:
    return name.lower().replace("_", "")


def words_in(mention: str) -> list[str]:
    return mention.strip(".:(").split("::")


def _index(symbols: Iterable[Symbol]) -> dict[str, list[Symbol]]:
    users: dict[str, list[Symbol]] = defaultdict(list)
    for symbol in symbols:
        for mention in symbol.untracked_definition.mentions.split():
            users[mention].append(symbol)
    return users
