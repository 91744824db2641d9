"""Groups the functions that a macro stamps out, so that its text is measured once."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.model.index import FUNCTION
from cudascope.program.files import HOST, File, Place, Symbol

_Line = tuple[File, int]


class Stamps(NamedTuple):
    #: For each function that is a further use of a definition, the first that the macro wrote.
    firsts: dict[Symbol, Symbol]
    #: For each of those uses, the source lines that it doesn't share with the first.
    own_lines: dict[Symbol, int]
    #: The lines that spell device code which a macro wrote. They are not host code.
    device_lines: dict[File, set[int]]


def stamps(context: Context) -> Stamps:
    """Functions have one definition if the same brace in the source closes them."""
    program = context.program
    found = Stamps({}, {}, defaultdict(set))
    definitions: dict[Place, tuple[Symbol, set[_Line]]] = {}
    files = {written.use.file for written in program.written}
    for file in sorted(files, key=lambda file: file.number):
        for symbol in file.symbols:
            if not (symbol.expansion and symbol.kind is FUNCTION and context.is_analysed(symbol)):
                continue
            lines = _source_lines(symbol)
            brace = symbol.place(symbol.definition.end - 1)
            first, shared = definitions.setdefault(brace, (symbol, lines))
            if first is not symbol:
                found.firsts[symbol] = first
                found.own_lines[symbol] = len(lines - shared) or 1
            for origin, line in lines if program.specifiers.space(symbol) != HOST else ():
                found.device_lines[origin].add(line)
    return found


def _source_lines(symbol: Symbol) -> set[_Line]:
    assert symbol.expansion
    _, starts, origins = symbol.expansion
    first, last = (
        bisect_left(starts, at) for at in (symbol.definition.start, symbol.definition.end)
    )
    return {(file, file.line(at)) for file, at in origins[first:last]}
