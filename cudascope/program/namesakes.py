"""Symbols of one name, which a file sees only some of."""

from collections.abc import Iterable
from functools import cached_property

from cudascope.program.files import File, Symbol
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.scc import bits

#: Up to this many symbols are searched in turn, without an index.
_FEW = 12


class Namesakes:
    """The symbols of one name, indexed by file: a thousand programs have a thousand `main`s."""

    def __init__(self, symbols: Iterable[Symbol] = ()) -> None:
        self.symbols = list(symbols)

    def seen_from(self, file: File, includes: Includes) -> tuple[Symbol, ...]:
        """The symbols that a file includes or, failing that, those that it is compiled with."""
        return self.within(includes.below[file]) or self.within(includes.around[file])

    def within(self, files: int) -> tuple[Symbol, ...]:
        """The symbols in a set of files."""
        if len(self.symbols) <= _FEW:
            return tuple([symbol for symbol in self.symbols if files & symbol.file.bit])
        own, by_file, known = self._index
        shared = files & own
        if shared not in known:
            known[shared] = tuple([symbol for file in bits(shared) for symbol in by_file[file]])
        return known[shared]

    @cached_property
    def _index(self) -> tuple[int, dict[int, list[Symbol]], dict[int, tuple[Symbol, ...]]]:
        by_file: dict[int, list[Symbol]] = {}
        for symbol in self.symbols:
            by_file.setdefault(symbol.file.number, []).append(symbol)
        return sum(1 << file for file in by_file), by_file, {}
