"""Spells out the names that namespace aliases and `using` shorten."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import Kind
from cudascope.program.files import File, Symbol
from cudascope.program.program import Program
from cudascope.program.source_text import text_of
from cudascope.targets import members_of

#: The namespaces whose imports are followed.
_ROOTS = ("cooperative_groups", "cg", "nvcuda", "wmma", "cub", "thrust", "cuda", "cutlass", "cute",
          "cudnn_frontend", "nvinfer1", "nvtx3")  # fmt: skip
#: Aliases so usual that they hold even where the header that declares them is absent.
_CUSTOMARY = {"cg": "cooperative_groups", "wmma": "nvcuda::wmma"}
#: Thrust has these for its complex numbers, and a bare call nearly always means the C library's.
_IN_C = frozenset({
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "log", "log10",
    "pow", "sin", "sinh", "sqrt", "tan", "tanh", "malloc", "free",
})  # fmt: skip


class Import(NamedTuple):
    """Under `mask`, `short` stands for `full`. For `using namespace`, `short` is empty."""

    short: str
    full: str
    mask: ConfigSet

    def applied(self, name: str) -> str:
        return f"{self.full}{name[len(self.short) :]}" if self.short else f"{self.full}::{name}"


class Imports:
    """`own` holds the namespaces that are the project's, whose imports lead to no library."""

    def __init__(self, program: Program, own: frozenset[str]) -> None:
        self._program = program
        self._global: dict[str, list[tuple[File, Import]]] = defaultdict(list)
        self._local: dict[tuple[Symbol, str], list[Import]] = defaultdict(list)
        self._visible: dict[tuple[File, str], list[Import]] = {}
        self._full: dict[str, set[str]] = defaultdict(set)
        for short, full in _CUSTOMARY.items():
            self._full[short].add(full)
        for symbol in program.mentions.of(root for root in _ROOTS if root not in own):
            for each in self._declared_in(symbol):
                if each.full.partition("::")[0] not in own:
                    self._full[each.short].add(each.full)
                    if symbol.kind is Kind.ALIAS:
                        self._global[each.short].append((symbol.file, each))
                    else:
                        self._local[symbol, each.short].append(each)
        self._opened = {name for full in self._full.get("", ()) for name in members_of(full)}
        self._opened -= _IN_C

    def _declared_in(self, symbol: Symbol) -> Iterator[Import]:
        text = text_of(symbol)
        is_code = symbol.kind in (Kind.ALIAS, Kind.FUNCTION, Kind.MACRO)
        if not is_code or not ("namespace" in text or any(f"using {r}::" in text for r in _ROOTS)):
            return
        for alias in self._program.body(symbol).all(ir.Alias):
            written = alias.type.name
            first, separator, rest = written.qualified.partition("::")
            full = _CUSTOMARY.get(first, first) + separator + rest
            if full.partition("::")[0] in _ROOTS and not written.args:
                yield Import(alias.name, full, self._program.branch_mask(symbol, alias.at))

    def at_file_level(self) -> list[tuple[int, Import]]:
        """The imports that apply in other files too, each with its file's id."""
        return [(file.id, each) for found in self._global.values() for file, each in found]

    def may_shorten(self, name: str) -> bool:
        """Whether an import anywhere in the program may make an API of a name."""
        return name in self._opened or name.partition("::")[0] in self._full

    def in_force(self, name: str, user: Symbol) -> list[Import]:
        """The imports that may apply to a name in one definition, the most specific first."""
        first = name.partition("::")[0]
        named = self._named(first, user)
        if not named and first in _CUSTOMARY and first != name:
            named = [Import(first, _CUSTOMARY[first], self._program.conditions.everywhere)]
        # A using-directive could claim any name at all, so it brings in the listed ones only.
        opened = self._named("", user) if name in self._opened else []
        return named + [each for each in opened if name in members_of(each.full)]

    def _named(self, short: str, user: Symbol) -> list[Import]:
        if short not in self._full:
            return []
        if (user.file, short) not in self._visible:
            around = self._program.includes.around[user.file]
            below = self._program.includes.below[user.file]
            seen = (each for file, each in self._global[short] if (around | below) & file.bit)
            self._visible[user.file, short] = list(dict.fromkeys(seen))
        return self._local.get((user, short), []) + self._visible[user.file, short]
