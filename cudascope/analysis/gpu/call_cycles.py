"""Finds the groups of functions whose mentions allow a cycle, without reading their IR."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, pairwise
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.device_code import is_run_on_device
from cudascope.incremental.query import query, table_query
from cudascope.model.index import FUNCTION, PROTOTYPE
from cudascope.program.files import File, Symbol
from cudascope.program.namesakes import Namesakes
from cudascope.program.scc import components
from cudascope.program.source_text import text_of
from cudascope.program.word_index import BY_PLACE

_WORD_END = re.compile(r"\w")
_CALL = re.compile(r"\s*+(?:<[\w\s,]*+>\s*+)?\(")
#: What may end a recursion at run time. A match too many only costs reading the function's IR.
_TEST_SIGNS = ("?", "||", "&&", "while", "switch")
_TEST_HEAD = re.compile(r"(?:if|for)\s*+\(")


class _Overloads(NamedTuple):
    """What a name may mean in a file. One node for them all keeps the graph's size linear."""

    name: str
    file: File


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

    def callees(node: Symbol | _Overloads) -> Iterable[Symbol | _Overloads]:
        if isinstance(node, _Overloads):
            return _named(context, node, by_file[node.file])
        if node.file not in by_file:
            by_file[node.file] = _device_functions(context, node.file.symbols)
        called = (word[:-1] for word in node.definition.mentions.split() if word[-1] == "(")
        names = (word.lstrip(".").rpartition(":")[2] for word in called)
        return [_Overloads(n, node.file) for n in names if n in by_file[node.file] or n in declared]

    # A cycle of several functions holds a method, or a function that was declared ahead.
    roots: Iterable[Symbol | _Overloads] = (
        s
        for s in sorted(chain.from_iterable(by_file[file].values()), key=BY_PLACE)
        if s in declared.get(s.name, ()) or (s.owner and has_test(s)) or _repeats_name(s)
    )
    groups = ([s for s in each if isinstance(s, Symbol)] for each in components(roots, callees))
    return [
        sorted(group, key=BY_PLACE)
        for group in groups
        if len({symbol.name for symbol in group}) > 1 or any(map(_repeats_name, group))
        if any(map(has_test, group))
    ]


def _named(context: Context, called: _Overloads, own: Mapping[str, list[Symbol]]) -> list[Symbol]:
    """The calling file's own functions of a name, or else those whose prototype it can see."""
    if called.name in own:
        return own[called.name]
    program = context.program
    seen = program.includes.around[called.file]
    scopes = {s.scope for s in _prototypes(context, called.name).within(seen)}
    return [each for each in _declared_ahead(context)[called.name] if each.scope in scopes]


@query
def _prototypes(context: Context, name: str) -> Namesakes:
    return Namesakes(each for each in context.program.named(name) if each.kind is PROTOTYPE)


def _device_functions(context: Context, symbols: Iterable[Symbol]) -> dict[str, list[Symbol]]:
    table = defaultdict(list)
    for symbol in symbols:
        is_function = symbol.kind is FUNCTION
        if is_function and is_run_on_device(context, symbol) and context.is_analysed(symbol):
            table[symbol.name].append(symbol)
    return dict(table)


def has_test(function: Symbol) -> bool:
    """Whether its text may hold something that ends a recursion at run time."""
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
