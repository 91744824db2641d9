"""What all of a program's runs share: the meanings of names, and facts about the IR alone."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from msgspec import Struct

from cudascope.analysis.semantics.context import SemanticContext
from cudascope.incremental.query import query
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import MACRO
from cudascope.program.files import Symbol
from cudascope.program.program import Program
from cudascope.program.resolve.lookup import Symbols
from cudascope.program.source_text import text_of

_PRAGMAS = ("#pragma", "_Pragma", "__pragma")


class Selection(Struct):
    """The `symbols` that a configuration compiles, and the configurations that are `agreeing`."""

    symbols: Symbols
    agreeing: ConfigSet


class Definitions:
    def __init__(self, program: Program, wide: ConfigSet) -> None:
        self.program = program
        #: The configurations whose warps have 64 lanes.
        self.wide = wide
        #: For what is worked out from the IR alone, by node.
        self.syntax: dict[Hashable, Any] = {}
        #: By a name and the definition that uses it.
        self.meanings: dict[tuple[str, Symbol], Symbols] = {}
        #: By configuration, and then by the definitions to choose from.
        self._selections: dict[int, dict[Symbols, Selection]] = defaultdict(dict)

    def select(self, symbols: Symbols, config: int) -> Selection:
        for symbol in symbols:
            symbol.note_read()
        return self._selections[config].get(symbols) or self._select(symbols, config)

    def _select(self, symbols: Symbols, config: int) -> Selection:
        program = self.program
        masks = {s: program.branch_mask(s) for s in symbols if s not in program.stand_ins}
        chosen = tuple([symbol for symbol, mask in masks.items() if mask & config])
        agreeing = -1
        if chosen and all(map(_is_blank, masks)):
            # Which of several blank macros is used changes nothing, and isn't worth another run.
            chosen, agreeing = chosen[:1], 0
            for mask in masks.values():
                agreeing |= mask
        else:
            for mask in masks.values():
                agreeing &= mask if mask & config else ~mask
        found = self._selections[config][symbols] = Selection(chosen, agreeing)
        return found


@query
def definitions(context: SemanticContext) -> Definitions:
    return Definitions(context.program, context.wide)


def _is_blank(symbol: Symbol) -> bool:
    """Whether it is a macro for nothing, or for a pragma such as `unroll`."""
    if symbol.kind is not MACRO:
        return False
    text = text_of(symbol).strip()
    return not text or (text.startswith(_PRAGMAS) and ";" not in text and len(text) < 40)
