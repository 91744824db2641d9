"""Finds the groups of functions whose mentions allow a cycle, without reading their IR."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.device_code import is_run_on_device
from cudascope.analysis.steps import Step
from cudascope.model.index import FUNCTION, PROTOTYPE
from cudascope.program.files import File, Symbol
from cudascope.program.scc import components
from cudascope.program.word_index import BY_ID

_WORD_END = re.compile(r"\w")
_CALL = re.compile(r"\s*+(?:<[\w\s,]*+>\s*+)?\(")
_TESTS = ("if (", "if(", "?", "||", " && ", ")&&", "for (", "for(", "while", "switch")
_MAX_OVERLOADS = 4
MAX_CYCLE = 12


class Suspects(Step[File, list[list[Symbol]]]):
    item_type = File
    result_type = list[list[Symbol]]

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        program = context.program
        declared = {
            (s.name, s.scope) for f in program.files for s in f.symbols if s.kind is PROTOTYPE
        }
        names = dict.fromkeys(name for name, _ in declared)
        functions = (s for n in names for s in program.named(n) if (n, s.scope) in declared)
        #: A cycle can leave its file only through a declaration.
        self._declared = self._by_name(functions)
        self._own: dict[File, dict[str, list[Symbol]]] = context.program.trace.memo()
        self._is_declared = dict.fromkeys(s for found in self._declared.values() for s in found)
        context.recall.publish_roles("declared", self._is_declared)

    def items(self) -> list[File]:
        return self.context.program.files

    def run(self, item: File) -> list[list[Symbol]]:
        # Any longer cycle holds a method, or a function that was declared ahead.
        roots = (
            s
            for s in filter(self._runs, item.symbols)
            if s in self._is_declared or (s.owner and _has_test(s)) or _repeats_name(s)
        )
        groups = components(roots, self._callees)
        return [
            sorted(group, key=BY_ID)
            for group in groups
            if len({symbol.name for symbol in group}) > 1 or any(map(_repeats_name, group))
            if len(group) <= MAX_CYCLE and any(map(_has_test, group))
        ]

    def _runs(self, symbol: Symbol) -> bool:
        context, is_function = self.context, symbol.kind is FUNCTION
        return is_function and is_run_on_device(context, symbol) and context.is_analysed(symbol)

    def _by_name(self, symbols: Iterable[Symbol]) -> dict[str, list[Symbol]]:
        table = defaultdict(list)
        for function in filter(self._runs, symbols):
            table[function.name].append(function)
        return table

    def _callees(self, symbol: Symbol) -> Iterator[Symbol]:
        if symbol.file not in self._own:
            self._own[symbol.file] = self._by_name(symbol.file.symbols)
        for word in symbol.definition.mentions.split():
            if word[-1] == "(":
                name = word[:-1].lstrip(".").rpartition(":")[2]
                found = self._own[symbol.file].get(name) or self._declared.get(name, [])
                yield from found if len(found) <= _MAX_OVERLOADS else ()


def suspects(context: Context) -> list[tuple[Symbol, ...]]:
    """A group that spans files is found from each."""
    found = context.runner.results(Suspects)
    return list(dict.fromkeys(tuple(group) for _, groups in found for group in groups))


def _has_test(function: Symbol) -> bool:
    return any(map(function.definition.text.__contains__, _TESTS))


def _repeats_name(function: Symbol) -> bool:
    """Whether its name is called in it, besides standing in its head."""
    name, text = function.name, function.definition.text
    if not name.isidentifier() or text.count(name) < 2:
        return False
    pieces = text.split(name)
    calls = (not _WORD_END.match(a[-1:]) and _CALL.match(b) for a, b in pairwise(pieces))
    return sum(map(bool, calls)) > 1
