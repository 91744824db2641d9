"""Pairs a declaration with its definitions in another file, as a linker would."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence

from cudascope.model.index import CONSTANT, FUNCTION, MACRO, PROTOTYPE, VARIABLE
from cudascope.program.files import File, Symbol
from cudascope.program.namesakes import Namesakes
from cudascope.program.preprocessor.includes import Includes

_DEFINED = (FUNCTION, VARIABLE, CONSTANT)


class Linker:
    def __init__(self, by_name: Mapping[str, Sequence[Symbol]], includes: Includes) -> None:
        self._by_name = by_name
        self._includes = includes
        self._definitions: dict[tuple[str, frozenset[str]], tuple[Namesakes, Namesakes]] = {}
        self._folders: dict[str, int] = {}

    def with_definitions(self, found: tuple[Symbol, ...], file: File) -> tuple[Symbol, ...]:
        """What a lookup from `file` found, with each declaration replaced by what it declares."""
        declared = [symbol for symbol in found if is_declaration(symbol)]
        if not declared:
            return found
        defined = tuple(symbol for symbol in found if not is_declaration(symbol))
        # A class may define one overload and only declare another.
        if any(symbol.kind is not MACRO and not symbol.owner for symbol in defined):
            return defined
        every, exported = self._candidates(declared)
        # Prefer a definition that is compiled with the declaration, then any exported one.
        header = declared[0].file
        views = (self._includes.below[header], self._includes.around[header])
        view = next((view for view in views if every.within(view)), None)
        candidates, files = (exported, -1) if view is None else (every, view)
        folder = file.path
        while folder:
            folder = posixpath.dirname(folder)
            if nearest := candidates.within(files & self._files_under(folder)):
                return defined + nearest
        return defined or found

    def _candidates(self, declared: list[Symbol]) -> tuple[Namesakes, Namesakes]:
        """The definitions that fit, and those of them that aren't `static`."""
        name, scopes = declared[0].name, frozenset(inner_scope(each.scope) for each in declared)
        if (name, scopes) not in self._definitions:
            fitting = [
                symbol
                for symbol in self._by_name.get(name, ())
                if symbol.kind in _DEFINED
                and inner_scope(symbol.scope) in scopes
                and not is_declaration(symbol)
            ]
            exported = (s for s in fitting if "static" not in s.untracked_definition.header.split())
            self._definitions[name, scopes] = Namesakes(fitting), Namesakes(exported)
        return self._definitions[name, scopes]

    def _files_under(self, folder: str) -> int:
        if not self._folders:
            beside: dict[str, int] = defaultdict(int)
            for file in self._includes.direct:
                beside[file.path.rpartition("/")[0]] |= file.bit
            for above, files in beside.items():
                self._folders[above] = self._folders.get(above, 0) | files
                while above:
                    above = posixpath.dirname(above)
                    self._folders[above] = self._folders.get(above, 0) | files
        return self._folders[folder]


def inner_scope(scope: str) -> str:
    """A scope's last name, since a definition may omit what a using-directive supplies."""
    return scope.rpartition("::")[2]


def is_declaration(symbol: Symbol) -> bool:
    """Whether a symbol only declares a definition that the linker has to find."""
    if symbol.kind is VARIABLE:
        header = symbol.untracked_definition.header
        return "extern" in header and "__shared__" not in header
    return symbol.kind is PROTOTYPE
