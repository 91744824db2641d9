"""What each kernel reaches: device functions, macros, constants, variables and types."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cudascope.model.index import Kind
from cudascope.program import references
from cudascope.program.closure import bits, spread
from cudascope.program.files import HOST, KERNEL, Symbol
from cudascope.program.names import Symbols

if TYPE_CHECKING:
    from cudascope.program.program import Program


class _Overloads:
    """The many symbols of one name, as one node, so that each use adds one edge."""


_Node = Symbol | _Overloads


class Reach:
    """Kernels are numbered by their position in `program.kernels`; sets of them are bit masks.

    A method is reached when it is called on a class that the caller names. Where the class isn't
    known, as with a template parameter, the method's name is *open*: every class that a kernel
    reaches then leads to its member of that name. Which of a template's many specialisations a
    use means can't be told, so each of those is reached whole.
    """

    def __init__(self, program: Program, passed: Mapping[int, Iterable[Symbol]]) -> None:
        """`passed` holds, per kernel, what its launches hand it as types or functions."""
        self._program = program
        self._names = program.names
        self._edges: dict[_Node, list[_Node]] = {}
        self._nodes: dict[Symbols, _Node | None] = {}
        self._whole: dict[Symbol, list[Symbol]] = {}
        self._open: set[str] = set()
        self._waiting: dict[str, list[Symbol]] = defaultdict(list)
        self._pending: list[Symbol] = []
        self._uses: dict[Symbol, list[Symbol]] = {}
        self._trails: dict[int, dict[Symbol, Symbol | None]] = {}
        seeds: dict[_Node, int] = {}
        for number, kernel in enumerate(program.kernels):
            for symbol in kernel.symbols:
                seeds[symbol] = 1 << number
                self._add(symbol)
                self._link(symbol, [(target,) for target in passed.get(number, ())])
        while self._pending:
            self._explore(self._pending.pop())
        found = spread(seeds, self._edges.__getitem__)
        self.masks = {node: mask for node, mask in found.items() if isinstance(node, Symbol)}
        for kind, members in self._whole.items():
            mask = self.masks[kind]
            for member in members:
                known = self.masks.get(member)
                self.masks[member] = mask if known is None else known | mask

    def mask(self, symbols: Iterable[Symbol]) -> int:
        found = 0
        for symbol in symbols:
            found |= self.masks.get(symbol, 0)
        return found

    def kernels(self, symbols: Iterable[Symbol]) -> list[int]:
        return list(bits(self.mask(symbols)))

    def successors(self, symbol: Symbol) -> Iterator[Symbol]:
        """What a reached symbol leads to directly."""
        yield from self._whole.get(symbol, ())
        for node in self._edges.get(symbol, ()):
            yield from (node,) if isinstance(node, Symbol) else self._overloads(node)

    def trail(self, kernel: int) -> dict[Symbol, Symbol | None]:
        """All that a kernel reaches, nearest first, each with the symbol that leads to it."""
        if kernel not in self._trails:
            came: dict[Symbol, Symbol | None] = dict.fromkeys(self._program.kernels[kernel].symbols)
            queue, opened = deque(came), set()
            while queue:
                symbol = queue.popleft()
                for node in (*self._whole.get(symbol, ()), *self._edges.get(symbol, ())):
                    if node not in came and node not in opened:
                        opened.add(node)
                        for target in (
                            (node,) if isinstance(node, Symbol) else self._overloads(node)
                        ):
                            if target not in came:
                                came[target] = symbol
                                queue.append(target)
            if len(self._trails) > 8:
                self._trails.clear()
            self._trails[kernel] = came
        return self._trails[kernel]

    def uses(self, symbol: Symbol) -> Sequence[Symbol]:
        """What device code in a symbol names directly, whether or not a kernel reaches it."""
        if symbol not in self._uses:
            groups = references.of_definition(self._program, symbol).groups
            named = dict.fromkeys(target for group in groups for target in group[:32])
            self._uses[symbol] = [s for s in named if s is not symbol and self._runs_on_device(s)]
        return self._uses[symbol]

    def _overloads(self, node: _Overloads) -> list[Symbol]:
        return [each for each in self._edges[node] if isinstance(each, Symbol)]

    def _add(self, symbol: Symbol) -> Symbol:
        if symbol not in self._edges:
            self._edges[symbol] = []
            self._pending.append(symbol)
        return symbol

    def _link(self, source: Symbol, groups: Iterable[Symbols]) -> None:
        edges, nodes = self._edges[source], self._nodes
        for group in groups:
            node = nodes.get(group, source)
            if node is source:
                live: list[_Node] = [self._add(s) for s in group if self._runs_on_device(s)]
                node = nodes[group] = _Overloads() if len(live) > 1 else live[0] if live else None
                if isinstance(node, _Overloads):
                    self._edges[node] = live
            if node and node is not source:
                edges.append(node)

    def _runs_on_device(self, symbol: Symbol) -> bool:
        if symbol.kind is Kind.MACRO and symbol.name.startswith("__"):
            # A debug build's stand-in for a built-in is not what the kernel is made of.
            return not self._program.option(symbol)
        if symbol.kind is not Kind.FUNCTION:
            return symbol.kind is not Kind.PROTOTYPE
        specifiers = self._program.specifiers
        space = specifiers.space(symbol)
        if space != HOST:
            return space != KERNEL
        # A specifier macro that the repository doesn't define may well mean `__device__`.
        words = symbol.definition.header.split()[:-1]
        unknown = (w for w in words if w.isupper() and len(w) > 3 and w not in self._names.by_name)
        return "constexpr" in specifiers.of(symbol) or any(unknown)

    def _explore(self, symbol: Symbol) -> None:
        names = self._names
        is_class = symbol.kind is Kind.TYPE
        if is_class and names.has_many_forms(symbol):
            members = self._whole[symbol] = list(self._device_members(symbol))
            found = references.of_whole_class(self._program, symbol, members)
        else:
            found = references.of_definition(self._program, symbol)
            for member in names.all_members(symbol) if is_class else ():
                name = member.name
                is_implicit = name == symbol.name or name.startswith(("operator", "~"))
                if is_implicit or member.kind is Kind.VARIABLE or name in self._open:
                    found.groups.append(names.members(symbol, name))
                else:
                    self._waiting[name].append(symbol)
            found.groups.extend(self._operators(symbol) if is_class else ())
        self._link(symbol, found.groups)
        for name in found.open:
            if name not in self._open:
                self._open.add(name)
                for owner in self._waiting.pop(name, ()):
                    self._link(owner, [names.members(owner, name)])

    def _operators(self, kind: Symbol) -> Iterator[Symbols]:
        """The free operators on a class, which are used without being named."""
        for operator in self._free_operators.get(kind.name, ()):
            if kind in self._names.lookup(kind.name, operator):
                yield (operator,)

    @cached_property
    def _free_operators(self) -> dict[str, list[Symbol]]:
        """By each name among their parameters."""
        table = defaultdict(list)
        for name, found in self._names.free.items():
            for operator in found if name.startswith("operator") else ():
                head = operator.definition.text.partition("{")[0]
                for word in set(re.findall(r"\w+", head)):
                    table[word].append(operator)
        return table

    def _device_members(self, kind: Symbol) -> Iterator[Symbol]:
        for member in self._names.all_members(kind):
            if member.kind is Kind.PROTOTYPE:
                yield from filter(self._runs_on_device, self._names.members(kind, member.name))
            elif self._runs_on_device(member):
                yield member
                if member.kind is Kind.TYPE:
                    yield from self._device_members(member)
