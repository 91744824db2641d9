"""Builds the call graph, by following the edges from each kernel to all that it reaches."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from cudascope.program.callgraph.edges import EdgeFinder
from cudascope.program.files import Symbol
from cudascope.program.program import Program
from cudascope.program.scc import propagate


class CallGraph:
    """What each kernel reaches. A method is reached by a call on a class that the caller names.

    Where the class isn't known, as with a template parameter, the method's name is *open*: every
    class that a kernel reaches then leads to its member of that name. Which of a template's many
    specialisations a use means can't be told, so each specialisation is reached with all its
    members.
    """

    def __init__(
        self,
        program: Program,
        finder: EdgeFinder,
        passed: Sequence[Iterable[Symbol]],
    ) -> None:
        """`passed` holds, for each kernel, the types and functions that its launches give it."""
        self._program = program
        self._finder = finder
        self._edges: dict[int, list[int]] = {}
        self._whole: dict[int, Sequence[int]] = {}
        self._open = {""}
        self._waiting: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._pending: list[int] = []
        self._trails: dict[int, dict[Symbol, Symbol | None]] = {}
        seeds: dict[int, int] = {}
        for number, kernel in enumerate(program.kernels):
            nodes = [finder.node((target,)) for target in passed[number]]
            for symbol in kernel.symbols:
                seeds[symbol.id] = 1 << number
                self._add(symbol.id)
                self._link(symbol.id, [node for node in nodes if node is not None])
        while self._pending:
            self._explore(self._pending.pop())
        found = propagate(seeds, self._edges.__getitem__)
        #: By each reached symbol's id, the kernels that reach it.
        self.masks = masks = {node: mask for node, mask in found.items() if node >= 0}
        for kind, members in self._whole.items():
            mask = masks[kind]
            for member in members:
                known = masks.get(member)
                masks[member] = mask if known is None else known | mask

    def successors(self, symbol: Symbol) -> Iterator[Symbol]:
        """The symbols that a reached symbol refers to directly."""
        for node in self._next(symbol.id):
            yield from map(self._program.symbol, (node,) if node >= 0 else self._edges[node])

    def trail(self, kernel: int) -> dict[Symbol, Symbol | None]:
        """All that a kernel reaches, nearest first, each with the symbol that leads to it."""
        if kernel not in self._trails:
            came: dict[Symbol, Symbol | None] = dict.fromkeys(self._program.kernels[kernel].symbols)
            queue, seen = deque(came), {symbol.id for symbol in came}
            while queue:
                symbol = queue.popleft()
                for node in self._next(symbol.id):
                    for id in () if node in seen else (node,) if node >= 0 else self._edges[node]:
                        if id not in seen:
                            seen.add(id)
                            queue.append(self._program.symbol(id))
                            came[queue[-1]] = symbol
                    seen.add(node)
            if len(self._trails) > 8:
                self._trails.clear()
            self._trails[kernel] = came
        return self._trails[kernel]

    def _next(self, id: int) -> Sequence[int]:
        edges = self._edges.get(id, ())
        return (*self._whole[id], *edges) if id in self._whole else edges

    def _add(self, node: int) -> None:
        if node >= 0:
            self._edges[node] = []
            self._pending.append(node)
            return
        self._edges[node] = list(self._finder.overloads[node])
        for id in self._edges[node]:
            if id not in self._edges:
                self._add(id)

    def _link(self, source: int, nodes: Sequence[int]) -> None:
        edges = self._edges
        edges[source] += nodes
        for node in nodes:
            if node not in edges:
                self._add(node)

    def _explore(self, id: int) -> None:
        out, opened = self._finder.of(id), self._open
        if out.nodes:
            self._link(id, out.nodes)
        if out.whole:
            self._whole[id] = out.whole
        if out.members:
            self._link(id, [node for name, node in out.members if name in opened])
            for name, node in out.members:
                if name not in opened:
                    self._waiting[name].append((id, node))
        for name in out.open.split():
            if name not in opened:
                opened.add(name)
                for owner, node in self._waiting.pop(name, ()):
                    self._link(owner, (node,))
