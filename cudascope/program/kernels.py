"""Lists the kernels: each `__global__` definition or functor once, with an id that stays put."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from cudascope.incremental.trace import Trace
from cudascope.model.index import FUNCTION
from cudascope.model.location import Location
from cudascope.program.files import KERNEL, File, Symbol
from cudascope.program.preprocessor.conditions import LENIENT, Conditions
from cudascope.program.preprocessor.specifiers import Specifiers

#: The word that a query reads by going through the list of kernels. No name holds a space.
KERNEL_LIST = "all kernels"


class KernelDefinition:
    """One kernel. It has several `symbols` where the branches of an `#if` each define it.

    For a functor they are its entry methods, and `functor` is its class.
    """

    __slots__ = ("functor", "id", "symbols")

    def __init__(self, id: str, symbols: tuple[Symbol, ...], functor: Symbol | None) -> None:
        self.id = id
        self.symbols = symbols
        self.functor = functor

    @property
    def symbol(self) -> Symbol:
        return self.symbols[0]

    @property
    def name(self) -> str:
        return (self.functor or self.symbol).name

    @property
    def location(self) -> Location:
        return (self.functor or self.symbol).location


class KernelList(list[KernelDefinition]):
    """A list of kernels. A query that iterates over it depends on which kernels there are."""

    def __init__(self, kernels: Iterable[KernelDefinition], trace: Trace) -> None:
        super().__init__(kernels)
        self._trace = trace

    def __iter__(self) -> Iterator[KernelDefinition]:
        self._trace.reads.words.add(KERNEL_LIST)
        return super().__iter__()

    def __len__(self) -> int:
        self._trace.reads.words.add(KERNEL_LIST)
        return super().__len__()


def find_kernels(
    symbols: Iterable[Symbol],
    specifiers: Specifiers,
    conditions: Conditions,
    functors: Mapping[Symbol, Symbol],
) -> list[KernelDefinition]:
    """`functors` maps each functor's entry method to its class."""
    namesakes: dict[tuple[File, str], list[Symbol]] = defaultdict(list)
    for symbol in symbols:
        if symbol.kind is FUNCTION and specifiers.space(symbol) == KERNEL:
            namesakes[symbol.file, symbol.qualified].append(symbol)
    for method, functor in functors.items():
        namesakes[functor.file, functor.qualified].append(method)
    kernels = []
    taken: Counter[str] = Counter()
    for (file, name), found in namesakes.items():
        for twins in _twins(found, conditions):
            # A kernel that only a port compiles is not CUDA code, and isn't counted.
            twins.sort(key=lambda s: not conditions.at(s.file, s.at, LENIENT) & conditions.cuda)
            if conditions.at(twins[0].file, twins[0].at, LENIENT) & conditions.cuda:
                base = f"{file.path}::{name}"
                taken[base] += 1
                suffix = f"#{taken[base]}" if taken[base] > 1 else ""
                kernels.append(
                    KernelDefinition(base + suffix, tuple(twins), functors.get(twins[0]))
                )
    kernels = _switched_on(kernels, conditions)
    return sorted(kernels, key=lambda kernel: (kernel.symbol.file.path, kernel.symbol.at))


def _switched_on(kernels: list[KernelDefinition], conditions: Conditions) -> list[KernelDefinition]:
    """A kernel that the project's own `#define`s turn off is dead, unless they turn all off."""
    on = {
        kernel
        for kernel in kernels
        if any(conditions.at(each.file, each.at) & conditions.cuda for each in kernel.symbols)
    }
    scopes = {kernel.symbol.file.scope for kernel in on}
    return [kernel for kernel in kernels if kernel in on or kernel.symbol.file.scope not in scopes]


def _twins(namesakes: list[Symbol], conditions: Conditions) -> list[list[Symbol]]:
    groups: list[list[Symbol]] = []
    conditional: list[list[Symbol]] = []
    by_place: dict[tuple[int, int], list[Symbol]] = {}
    for symbol in namesakes:
        place = (symbol.at, symbol.definition.at)
        group = by_place.get(place)
        is_conditional = conditions.branch_at(symbol.file, symbol.at) >= 0
        if group is None and is_conditional:
            fits = (g for g in conditional if all(_exclusive(symbol, s, conditions) for s in g))
            group = next(fits, None)
        if group is None:
            groups.append(group := [])
            conditional += [group] if is_conditional else []
        group.append(symbol)
        by_place[place] = group
    return groups


def _exclusive(one: Symbol, other: Symbol, conditions: Conditions) -> bool:
    """Whether two symbols lie in different branches of one `#if`, or under opposite tests."""
    branches = one.file.unit.branches

    def choices(symbol: Symbol) -> dict[int | str, int]:
        taken: dict[int | str, int] = {}
        index = conditions.branch_at(symbol.file, symbol.at)
        while index >= 0:
            first, test = index, branches[index].test
            while branches[first].previous >= 0:
                first = branches[first].previous
            taken[first] = index
            if test:
                taken[test.removeprefix("!")] = test.startswith("!")
            index = branches[index].parent
        return taken

    mine, theirs = choices(one), choices(other)
    return any(theirs.get(key, choice) != choice for key, choice in mine.items())
