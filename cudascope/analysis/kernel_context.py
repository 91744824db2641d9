"""The second layer of the context: launches, what kernels reach, and where code runs."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from operator import attrgetter

from cudascope.analysis.gpu.warps import Warps
from cudascope.analysis.launches.index import Launches
from cudascope.analysis.launches.template_arguments import passed_to
from cudascope.analysis.semantics.context import SemanticContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.transfers.buffers import Buffers
from cudascope.incremental.query import query, table_query
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.callgraph.build import CallGraph
from cudascope.program.callgraph.edges import EdgeFinder
from cudascope.program.callgraph.reachability import FileReach, Reach, reach_by_file
from cudascope.program.files import HOST, Symbol
from cudascope.program.walks import closure
from cudascope.program.word_index import BY_PLACE

_NO_CODE = (Kind.OTHER, Kind.PROTOTYPE)


@query
def _call_graph(context: SemanticContext) -> CallGraph:
    program, state = context.program, context.runner.state
    edges = EdgeFinder(program, state)
    graph = CallGraph(program, edges, passed_to.map(context, program.kernels))
    state.after.edges = edges.encoded()
    return graph


@table_query(attrgetter("fingerprint"))
def _reaching(context: SemanticContext) -> Mapping[int, FileReach]:
    return reach_by_file(context.program, _call_graph(context).masks)


@table_query(list)
def _reached(context: SemanticContext) -> Mapping[int, Collection[int]]:
    return {file: found.masks for file, found in _reaching(context).items()}


@query
def _reach(context: SemanticContext) -> Reach:
    return Reach(context.program, _reached(context), _reaching(context))


class KernelContext(SemanticContext):
    """Reading a definition's IR costs time, so a rule starts from the users of its own words."""

    @cached_property
    def launches(self) -> Launches:
        return self.analysis(Launches)

    @cached_property
    def call_graph(self) -> CallGraph:
        return _call_graph(self)

    @cached_property
    def reach(self) -> Reach:
        return _reach(self)

    @cached_property
    def warps(self) -> Warps:
        return Warps(self)

    @cached_property
    def buffers(self) -> Buffers:
        return Buffers(self.resolver, self.types)

    @cached_property
    def _device(self) -> dict[Symbol, bool]:
        return {}

    def is_analysed(self, symbol: Symbol) -> bool:
        """Code is judged if its file counts, or if a counted kernel reaches it."""
        return symbol.file.counted or self.reach.has(symbol)

    def warp_candidates(self) -> list[Symbol]:
        """The analysed definitions that may hold an operation on a whole warp."""
        return list(filter(self.is_analysed, self.warps.candidates))

    def symbols(self, words: Iterable[str]) -> list[Symbol]:
        """The analysed definitions that mention any of the words."""
        found = self.program.mentions.of(words)
        return [s for s in found if s.kind not in _NO_CODE and self.is_analysed(s)]

    def users_of(self, value: Symbol) -> list[Symbol]:
        """The analysed GPU code that names a constant or a macro."""
        users = self.program.users([value])
        return [s for s in users if s is not value and self.is_analysed(s) and self.is_gpu_code(s)]

    def frames(self, words: Iterable[str]) -> list[Frame]:
        return [self.resolver.frame(symbol) for symbol in self.symbols(words)]

    def device_frames(self, words: Iterable[str]) -> list[Frame]:
        """As `frames`, for device code. In a host function, test each node with `on_device`."""
        return self.device_code(self.symbols(words))

    def device_code(self, symbols: Iterable[Symbol]) -> list[Frame]:
        """As `device_frames`, for definitions that a rule has chosen itself."""
        return list(map(self.resolver.frame, self.device_symbols(symbols)))

    def device_symbols(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        found = filter(self.is_analysed, sorted(symbols, key=BY_PLACE))
        return [s for s in found if self.is_device(s) or s in self.program.lambda_hosts]

    def is_device(self, symbol: Symbol) -> bool:
        """Whether a symbol is device code, or a macro, type or value that device code uses."""
        if symbol not in self._device:
            found = self._device[symbol] = self._runs_on_device(symbol)
            if not found and symbol.kind is Kind.MACRO:
                macros = closure(symbol, [symbol], lambda each: self.macro_users(each, Kind.MACRO))
                users = (user for m in macros for user in (m, *self.macro_users(m, Kind.FUNCTION)))
                self._device[symbol] = any(map(self._runs_on_device, users))
        return self._device[symbol]

    def _runs_on_device(self, symbol: Symbol) -> bool:
        return self.program.specifiers.space(symbol) != HOST or self.reach.has(symbol)

    def macro_users(self, macro: Symbol, kind: Kind) -> list[Symbol]:
        """The definitions of one kind that can see a macro, and mention it."""
        users = (user for user in self.program.mentions.of([macro.name]) if user.kind is kind)
        return [u for u in users if macro in self.program.names.macros(macro.name, u.file)]

    def is_gpu_code(self, symbol: Symbol) -> bool:
        """Whether a symbol has to do with CUDA at all. A repository may hold other back ends."""
        return symbol.file.has_cuda or self.is_device(symbol)

    def on_device(self, node: ir.Node, frame: Frame) -> bool:
        if self.is_device(frame.symbol):
            return True
        closures = (a for a in frame.body.ancestors(node) if isinstance(a, ir.Lambda))
        among = self.program.specifiers.among
        return any("__device__" in among(each.words, frame.symbol.file) for each in closures)
