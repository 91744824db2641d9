"""Finds the `#define`s of a name that a file can see."""

from collections import defaultdict
from collections.abc import Sequence

from cudascope.model.index import Kind
from cudascope.program.files import File, Symbol
from cudascope.program.namesakes import Namesakes
from cudascope.program.preprocessor.includes import Includes


class Macros:
    def __init__(self, files: Sequence[File], includes: Includes) -> None:
        self._includes = includes
        wanted = Kind.MACRO
        self.all = [s for file in files for s in file.symbols if s.kind is wanted]
        self.by_name: dict[str, Namesakes] = defaultdict(Namesakes)
        for macro in self.all:
            self.by_name[macro.name].symbols.append(macro)
        self._found: dict[tuple[File, str], tuple[Symbol, ...]] = {}

    def visible(self, name: str, file: File) -> tuple[Symbol, ...]:
        if name not in self.by_name:
            return ()
        found = self._found.get((file, name))
        if found is None:
            found = self._found[file, name] = self.by_name[name].seen_from(file, self._includes)
        return found
