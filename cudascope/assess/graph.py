"""Builds the dependency graph that `Evidence.graph` describes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from cudascope.analysis.apis.uses import ApiReference
from cudascope.analysis.context import Context
from cudascope.analysis.transfers.linking import Buffer
from cudascope.model.assessment import Kernel
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition
from cudascope.program.source_text import text_of
from cudascope.targets import CORE_LIBRARIES

if TYPE_CHECKING:
    import networkx as nx

_KINDS = {
    Kind.FUNCTION: "function", Kind.MACRO: "macro", Kind.CONSTANT: "constant",
    Kind.TYPE: "type", Kind.ALIAS: "type", Kind.VARIABLE: "variable",
}  # fmt: skip


class GraphBuilder:
    def __init__(
        self, context: Context, kernels: Sequence[Kernel], rules: Mapping[int, Iterable[str]]
    ) -> None:
        """`rules` holds the rules found in each symbol, by its id."""
        self._context = context
        self._kernels = kernels
        self._numbers = {kernel.id: number for number, kernel in enumerate(kernels)}
        self._rules = rules
        self._buffers: dict[KernelDefinition, list[Buffer]] = defaultdict(list)
        for buffer in context.transfers.buffers:
            for kernel in buffer.kernels:
                self._buffers[kernel].append(buffer)
        self._library_calls: dict[Symbol, list[ApiReference]] = defaultdict(list)
        for use in context.apis.where(lambda api: api.library not in CORE_LIBRARIES):
            if use.call or use.name.args:
                self._library_calls[use.frame.symbol].append(use)

    def build(self, numbers: Sequence[int]) -> nx.DiGraph[str]:
        import networkx as nx

        self._graph: nx.DiGraph[str] = nx.DiGraph()
        self._drawn_copies: set[object] = set()
        context = self._context
        for number in numbers:
            self._kernel(number)
        for symbol in (
            context.call_graph.trail(numbers[0]) if len(numbers) == 1 else context.reach.all()
        ):
            self._device_code(symbol)
        for number in numbers:
            definition, kernel = context.program.kernels[number], self._kernels[number]
            self._launchers(definition, kernel)
            self._data(definition, kernel)
        return self._graph

    def near(self, number: int) -> tuple[nx.DiGraph[str], int]:
        """The part of the graph around one kernel. All of it may have millions of edges."""
        import networkx as nx

        self._graph = nx.DiGraph()
        self._kernel(number)
        definition = self._context.program.kernels[number]
        for symbol in definition.symbols:
            self._device_code(symbol)
        self._launchers(definition, self._kernels[number])
        reached = self._drawn.intersection(self._context.call_graph.trail(number))
        return self._graph, len(reached) - len(definition.symbols)

    @cached_property
    def _drawn(self) -> set[Symbol]:
        return set(filter(self._is_drawn, self._context.reach.all()))

    def _node(
        self, key: str, kind: str, label: str, where: Location, rules: Iterable[str] = ()
    ) -> str:
        if key not in self._graph:
            hazards = " ".join(sorted(rules))
            self._graph.add_node(
                key, kind=kind, label=label, file=where.file, line=where.line, hazards=hazards
            )
        return key

    def _edge(self, source: str, target: str, kind: str) -> None:
        if source != target:
            self._graph.add_edge(source, target, kind=kind)

    def _kernel(self, number: int) -> str:
        kernel, symbol = self._kernels[number], self._context.program.kernels[number].symbol
        return self._node(
            kernel.id, "kernel", kernel.name, kernel.location, self._rules.get(symbol.id, ())
        )

    def _symbol(self, symbol: Symbol, kind: str = "") -> str:
        if symbol in self._context.program.kernel_numbers:
            return self._kernel(self._context.program.kernel_numbers[symbol])
        kind = kind or _KINDS.get(symbol.kind, "function")
        where = symbol.location
        key = f"{kind}:{where}:{symbol.qualified}"
        return self._node(key, kind, symbol.name, where, self._rules.get(symbol.id, ()))

    def _is_drawn(self, symbol: Symbol) -> bool:
        """Whether a symbol gets a node. Plain fields and specifier macros would only crowd it."""
        program = self._context.program
        if symbol.id in self._rules:
            return True
        if symbol.kind is Kind.MACRO:
            return bool(text_of(symbol)) and not program.specifiers.among(
                [symbol.name], symbol.file
            )
        return symbol.kind is not Kind.VARIABLE or not program.names.is_member(symbol)

    def _device_code(self, symbol: Symbol) -> None:
        if not self._is_drawn(symbol):
            return
        source, successors = self._symbol(symbol), self._context.call_graph.successors
        pending = list(dict.fromkeys(successors(symbol)))
        seen = set(pending)
        for target in pending:
            if self._is_drawn(target):
                self._edge(
                    source,
                    self._symbol(target),
                    "calls" if target.kind is Kind.FUNCTION else "uses",
                )
            else:
                new = [inner for inner in dict.fromkeys(successors(target)) if inner not in seen]
                pending += new
                seen.update(new)
        self._libraries(source, symbol)

    def _libraries(self, source: str, symbol: Symbol) -> None:
        for use in self._library_calls.get(symbol, ()):
            where = symbol.locate(use.name.at, use.name.end)
            self._edge(
                source,
                self._node(f"library:{use.api.name}", "library", use.api.name, where),
                "calls",
            )

    def _launchers(self, definition: KernelDefinition, kernel: Kernel) -> None:
        context = self._context
        for launch in context.launches.of(definition):
            frame = launch.frame
            while frame.caller:
                frame = frame.caller
            if frame.symbol.kind is Kind.FUNCTION or len(context.launches.of(definition)) == 1:
                launcher = self._symbol(frame.symbol, "launcher")
                self._edge(launcher, kernel.id, "launches")
                self._libraries(launcher, frame.symbol)

    def _data(self, definition: KernelDefinition, kernel: Kernel) -> None:
        for buffer in self._buffers.get(definition, ()):
            self._edge(self._buffer(buffer), kernel.id, "passes")
        self._copies(definition, kernel)
        for other in kernel.neighbours:
            self._edge(kernel.id, self._kernel(self._numbers[other]), "shares")

    def _copies(self, definition: KernelDefinition, kernel: Kernel) -> None:
        # Edges between copies and buffers are the same for all kernels that share both.
        key = (id(kernel.copies), *self._buffers.get(definition, ()))
        if key in self._drawn_copies:
            return
        self._drawn_copies.add(key)
        for copy in kernel.copies:
            where = copy.location
            label = f"{copy.buffer} to {'device' if copy.to_device else 'host'}"
            node = self._node(f"copy:{where}:{where.column}", "copy", label, where, ["staged-copy"])
            found = self._context.transfers.buffer_of.get(where)
            if found and definition in found.kernels:
                ends = (node, self._buffer(found))
                self._edge(*(ends if copy.to_device else (ends[1], ends[0])), "copies")
            else:
                # A value that was read back sizes the launch.
                self._edge(node, kernel.id, "uses")
                self._drawn_copies.discard(key)

    def _buffer(self, buffer: Buffer) -> str:
        return self._node(
            f"buffer:{buffer.location}:{buffer.name}", "buffer", buffer.name, buffer.location
        )
