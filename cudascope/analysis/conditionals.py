"""The `#if` groups of a file, and the definitions around and inside their branches."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from cudascope.analysis.kernel_context import KernelContext
from cudascope.frontend.cpp.conditions import macro_names
from cudascope.incremental.query import query, table_query
from cudascope.model.index import Branch, Kind
from cudascope.program.files import File, Symbol
from cudascope.program.source_text import text_of


class IfGroup:
    """The branches from an `#if` to its `#endif`. `parent` indexes the branch around them."""

    def __init__(self, conditionals: "Conditionals", first: Branch) -> None:
        self.conditionals = conditionals
        self.file = conditionals.file
        self.branches = [first]
        self.at = first.at
        self.parent = first.parent

    @property
    def end(self) -> int:
        return self.branches[-1].end

    @cached_property
    def names(self) -> list[str]:
        """The macros that the group tests."""
        return [name for branch in self.branches for name in macro_names(branch.test)]

    @cached_property
    def function(self) -> Symbol | None:
        """The function that the group is in."""
        functions = self.conditionals.functions
        before = bisect_right(functions, self.at, key=_start)
        found = functions[before - 1] if before else None
        return found if found and self.end <= found.definition.end else None


class Conditionals:
    """The `#if` groups of one file."""

    def __init__(self, file: File) -> None:
        self.file = file
        by_branch: list[IfGroup] = []
        for branch in file.unit.branches:
            if branch.previous < 0:
                by_branch.append(IfGroup(self, branch))
            else:
                by_branch.append(by_branch[branch.previous])
                by_branch[-1].branches.append(branch)
        self.groups = list(dict.fromkeys(by_branch))

    @cached_property
    def _symbols(self) -> list[Symbol]:
        return sorted(self.file.symbols, key=_start)

    @cached_property
    def functions(self) -> list[Symbol]:
        return [s for s in self._symbols if s.kind is Kind.FUNCTION and not s.expansion]

    def symbols_in(self, branch: Branch | None) -> Sequence[Symbol]:
        if branch is None:
            return ()
        first, last = (bisect_left(self._symbols, at, key=_start) for at in (branch.at, branch.end))
        return self._symbols[first:last]

    def starting_at(self, at: int) -> IfGroup:
        return self.groups[bisect_left(self.groups, at, key=lambda group: group.at)]

    def groups_in(self, function: Symbol) -> list[IfGroup]:
        span = (function.definition.start, function.definition.end)
        first, last = (bisect_left(self.groups, at, key=lambda group: group.at) for at in span)
        return self.groups[first:last]


def code_length(branch: Branch, function: Symbol) -> int:
    """The characters of a function in a branch, without comments and spaces."""
    start = function.definition.start
    return sum(map(len, text_of(function)[branch.body - start : branch.end - start].split()))


def files_with_conditionals(context: KernelContext) -> list[File]:
    files = (file for file in context.program.files if file.unit.branches)
    return [file for file in files if file.counted or context.reach.has_any(file)]


@query
def conditionals_of(context: KernelContext, file: File) -> Conditionals:
    return Conditionals(file)


def groups_testing(context: KernelContext, macro: str) -> Iterator[IfGroup]:
    places = _tests(context).get(macro, ())
    return (conditionals_of(context, file).groups[position] for file, position in places)


@table_query()
def _tests(context: KernelContext) -> Mapping[str, list[tuple[File, int]]]:
    found: dict[str, list[tuple[File, int]]] = defaultdict(list)
    for file in files_with_conditionals(context):
        for position, group in enumerate(conditionals_of(context, file).groups):
            for name in dict.fromkeys(group.names):
                found[name].append((file, position))
    return dict(found)


def _start(symbol: Symbol) -> int:
    return symbol.at if symbol.expansion else symbol.definition.start
