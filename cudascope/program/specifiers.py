"""Tells kernels, device code and host code apart, through the project's specifier macros."""

from collections.abc import Iterable

from cudascope.model import limits
from cudascope.model.grammars import grammar
from cudascope.model.index import Kind
from cudascope.program.files import DEVICE, HOST, HOST_DEVICE, KERNEL, File, Symbol
from cudascope.program.names import Names

_KEPT = frozenset(
    {"__global__", "__device__", "__host__", "__shared__", "__constant__", "__managed__"}
    | {"extern", "volatile", "constexpr", "virtual"}
)
_WELL_KNOWN = {
    name: frozenset(meaning.split())
    for meaning, names in grammar("cuda")["specifier_macros"].items()
    for name in names
}
_NONE = frozenset[str]()


class Specifiers:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._words: dict[tuple[File, str], frozenset[str]] = {}
        self._spaces: dict[Symbol, str] = {}

    def among(self, words: Iterable[str], file: File, depth: int = 0) -> frozenset[str]:
        """The specifiers that these words are, or expand to under any condition."""
        found = _NONE
        for word in words:
            meaning = self._words.get((file, word))
            if meaning is None:
                meaning = self._meaning(word, file, depth)
            if meaning:
                found |= meaning
        return found

    def of(self, symbol: Symbol) -> frozenset[str]:
        return self.among(symbol.definition.header.split(), symbol.file)

    def space(self, function: Symbol) -> str:
        if function not in self._spaces:
            found = self.of(function) if function.kind in (Kind.FUNCTION, Kind.PROTOTYPE) else _NONE
            space = HOST_DEVICE if "__host__" in found else DEVICE
            self._spaces[function] = (
                KERNEL if "__global__" in found else space if "__device__" in found else HOST
            )
        return self._spaces[function]

    def _meaning(self, word: str, file: File, depth: int) -> frozenset[str]:
        self._words[file, word] = _NONE
        if word in _KEPT:
            # A shim for other compilers may define these as nothing.
            found = frozenset({word})
        elif (macros := self._names.macros(word, file)) and depth < limits.EXPANSION_DEPTH:
            # One that holds whole definitions or statements is not a specifier.
            plain = (m.definition for m in macros if not {";", "{"} & set(m.definition.text))
            inner = (name.rstrip("(") for macro in plain for name in macro.mentions.split())
            found = self.among(inner, file, depth + 1)
        else:
            found = _WELL_KNOWN.get(word, _NONE)
        self._words[file, word] = found
        return found
