"""Finds the groups of functions whose mentions allow a cycle, without reading their IR."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.device_code import is_run_on_device
from cudascope.incremental.query import query, table_query
from cudascope.model.index import FUNCTION, PROTOTYPE
from cudascope.program.files import File, Symbol
from cudascope.program.scc import components
from cudascope.program.source_text import text_of
from cudascope.program.word_index import BY_PLACE

_WORD_END = re.compile(r"\w")
_CALL = re.compile(r"\s*+(?:<[\w\s,]*+>\s*+)?\(")
#: What may end a recursion at run time. A match too many only costs reading the function's IR.
_TEST_SIGNS = ("?", "||", "&&", "while", "switch")
_TEST_HEAD = re.compile(r"(?:if|for)\s*+\(")
_MAX_OVERLOADS = 4
MAX_CYCLE = 12


def possible_cycles(context: Context) -> list[tuple[Symbol, ...]]:
    """The groups of functions that may call one another, each once."""
    # Built here, so that the processes which share the files don't each build it.
    _declared_ahead(context)
    found = _cycles_from.map(context, context.program.files)
    return list(dict.fromkeys(tuple(group) for groups in found for group in groups))


@table_query()
def _declared_ahead(context: Context) -> Mapping[str, list[Symbol]]:
    """By name, the device functions with a prototype. Only through one can a cycle leave a file."""
    program = context.program
    declared = {(s.name, s.scope) for f in program.files for s in f.symbols if s.kind is PROTOTYPE}
    names = {name for name, _ in declared}
    functions = (s for n in sorted(names) for s in program.named(n) if (n, s.scope) in declared)
    return _device_functions(context, functions)


@query
def _cycles_from(context: Context, file: File) -> list[list[Symbol]]:
    declared = _declared_ahead(context)
    by_file = {file: _device_functions(context, file.symbols)}

    def callees(symbol: Symbol) -> Iterator[Symbol]:
        if symbol.file not in by_file:
            by_file[symbol.file] = _device_functions(context, symbol.file.symbols)
        for word in symbol.definition.mentions.split():
            if word[-1] == "(":
                name = word[:-1].lstrip(".").rpartition(":")[2]
                found = by_file[symbol.file].get(name) or declared.get(name, [])
                yield from found if len(found) <= _MAX_OVERLOADS else ()

    # A cycle of several functions holds a method, or a function that was declared ahead.
    roots = (
        s
        for s in sorted(chain.from_iterable(by_file[file].values()), key=BY_PLACE)
        if s in declared.get(s.name, ()) or (s.owner and _has_test(s)) or _repeats_name(s)
    )
    return [
        sorted(group, key=BY_PLACE)
        for group in components(roots, callees)
        if len({symbol.name for symbol in group}) > 1 or any(map(_repeats_name, group))
        if len(group) <= MAX_CYCLE and any(map(_has_test, group))
    ]


def _device_functions(context: Context, symbols: Iterable[Symbol]) -> dict[str, list[Symbol]]:
    table = defaultdict(list)
    for symbol in symbols:
        is_function = symbol.kind is FUNCTION
        if is_function and is_run_on_device(context, symbol) and context.is_analysed(symbol):
            table[symbol.name].append(symbol)
    return dict(table)


def _has_test(function: Symbol) -> bool:
    text = text_of(function)
    return any(map(text.__contains__, _TEST_SIGNS)) or bool(_TEST_HEAD.search(text))


def _repeats_name(function: Symbol) -> bool:
    """Whether a function calls something of its own name."""
    name, text = function.name, text_of(function)
    if not name.isidentifier() or text.count(name) < 2:
        return False
    pieces = text.split(name)
    calls = (not _WORD_END.match(a[-1:]) and _CALL.match(b) for a, b in pairwise(pieces))
    return sum(map(bool, calls)) > 1
