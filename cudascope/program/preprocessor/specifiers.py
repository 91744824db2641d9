"""Tells kernels, device code and host code apart, through the project's specifier macros."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cudascope.model import limits
from cudascope.model.grammars import grammar
from cudascope.model.index import Kind
from cudascope.program.files import DEVICE, HOST, HOST_DEVICE, KERNEL, File, Symbol
from cudascope.program.preprocessor.macros import Macros
from cudascope.program.word_index import WordIndex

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
_FUNCTIONS = (Kind.FUNCTION, Kind.PROTOTYPE)


class Specifiers:
    def __init__(self, macros: Macros) -> None:
        self._macros = macros
        self._expansions: dict[tuple[File, str], frozenset[str]] = {}
        self._spaces: dict[tuple[File, str], str] = {}
        #: The definitions that take their specifiers from a declaration.
        self.declarations: dict[Symbol, Symbol] = {}

    def among(self, words: Iterable[str], file: File) -> frozenset[str]:
        """The specifiers that these words are, or expand to under any condition."""
        found = _NONE
        for word in words:
            if word in _KEPT:
                # A shim for other compilers may define these as nothing.
                found |= {word}
            elif word in self._macros.by_name or word in _WELL_KNOWN:
                if (file, word) not in self._expansions:
                    self._expansions[file, word] = self._expand(word, file)
                found |= self._expansions[file, word]
        return found

    def of(self, symbol: Symbol) -> frozenset[str]:
        symbol = self.declarations.get(symbol, symbol)
        return self.among(symbol.untracked_definition.header.split(), symbol.file)

    def space(self, function: Symbol) -> str:
        if function.kind not in _FUNCTIONS:
            return HOST
        function = self.declarations.get(function, function)
        key = (function.file, function.untracked_definition.header)
        space = self._spaces.get(key)
        if space is None:
            found = self.of(function)
            space = HOST_DEVICE if "__host__" in found else DEVICE
            space = KERNEL if "__global__" in found else space if "__device__" in found else HOST
            self._spaces[key] = space
        return space

    def hosts_with_device_macros(self, mentions: WordIndex) -> Iterator[Symbol]:
        """The host functions that name a macro for `__device__`, as a lambda in them may."""
        spellers = self.spellers()
        for user in mentions.among(spellers):
            if user.kind is Kind.FUNCTION and self.space(user) == HOST:
                words = user.untracked_definition.mentions.replace("(", "").split()
                if "__device__" in self.among(spellers.intersection(words), user.file):
                    yield user

    def spellers(self) -> set[str]:
        """The names that may stand for a specifier, in any file."""
        users = defaultdict(list)
        for macro in self._macros.all:
            for word in _inner_words(macro):
                users[word].append(macro.name)
        found, pending = set(_WELL_KNOWN), [*_KEPT, *_WELL_KNOWN]
        while pending:
            names = users.pop(pending.pop(), [])
            found.update(names)
            pending += names
        return found

    def _expand(self, word: str, file: File) -> frozenset[str]:
        found: set[str] = set()
        level, seen = {word}, set()
        for _ in range(limits.EXPANSION_DEPTH + 1):
            seen |= level
            inner: set[str] = set()
            for name in level:
                macros = self._macros.visible(name, file)
                found |= _NONE if macros else _WELL_KNOWN.get(name, _NONE)
                for macro in macros:
                    inner.update(_inner_words(macro))
            found |= inner & _KEPT
            if not (level := inner - _KEPT - seen):
                break
        return frozenset(found)


def _inner_words(macro: Symbol) -> list[str]:
    """The words in a macro's body. A macro that holds definitions or statements has none."""
    definition = macro.untracked_definition
    is_code = ";" in definition.text or "{" in definition.text
    return [] if is_code else definition.mentions.replace("(", "").split()
