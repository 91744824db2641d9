"""Every launch of the program, by its host and by its kernel."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from cudascope.analysis.launches.find import (
    FUNCTOR_CALLS,
    KernelLaunch,
    LaunchFinder,
    launches_at,
    outermost,
    places,
)
from cudascope.analysis.semantics.context import SemanticContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.jitify import JITIFY
from cudascope.analysis.semantics.resolver import named_by
from cudascope.incremental.query import query, table_query
from cudascope.model.assessment import BlindSpot
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition
from cudascope.program.word_index import BY_PLACE


class Launches:
    def __init__(self, context: SemanticContext) -> None:
        self._context = context
        #: The functions and macros that launch, themselves or through a wrapper. Each maps to
        #: whether it is a wrapper itself.
        self.hosts = _hosts(context)
        self.host_names = _host_names(context)
        self._of_kernel = _by_kernel(context)
        self._finder = LaunchFinder(context.resolver, self.hosts, self.host_names)
        self._read: dict[KernelDefinition, Sequence[KernelLaunch]] = {}

    @property
    def kernels(self) -> Collection[KernelDefinition]:
        """The kernels that have a launch."""
        return self._of_kernel.keys()

    @property
    def macros(self) -> set[str]:
        """The names of the macros that launch."""
        return set(_macros(self._context))

    @property
    def unresolved(self) -> Sequence[BlindSpot]:
        return _search(self._context).unresolved

    def by_host(self) -> Iterator[tuple[Symbol, Sequence[KernelLaunch]]]:
        return ((host, _read(found)) for host, found in _by_host(self._context).items())

    def of(self, kernel: KernelDefinition) -> Sequence[KernelLaunch]:
        if kernel not in self._read:
            self._read[kernel] = _read(self._of_kernel.get(kernel, ()))
        return self._read[kernel]

    def within(self, frame: Frame) -> list[KernelLaunch]:
        """The launches that a function makes, given the arguments in its frame."""
        resolved = self._finder.resolved(frame) if frame.symbol in self.hosts else ()
        return [made for site, found in resolved for made in launches_at(site, found)]

    def locations(self, kernel: KernelDefinition) -> list[Location]:
        return sorted({launch.location for launch in self.of(kernel)})


def _read(launches: Sequence[KernelLaunch]) -> Sequence[KernelLaunch]:
    """A launch holds IR, so whoever gets one has read the files that it is made from."""
    for launch in launches:
        for _, frame in places(launch):
            frame.symbol.note_read()
    return launches


class _Found(NamedTuple):
    hosts: dict[Symbol, bool]
    host_names: dict[str, bool]
    by_host: dict[Symbol, list[KernelLaunch]]
    unresolved: list[BlindSpot]


@query
def _search(context: SemanticContext) -> _Found:
    program = context.program
    found = _Found({}, {}, defaultdict(list), [])
    finder = LaunchFinder(context.resolver, found.hosts, found.host_names)
    seen = program.includes.closure(file for file in program.files if file.counted)
    pending = deque(program.mentions.of(["<<<", *finder.apis, *FUNCTOR_CALLS]))
    chained = program.mentions.among(JITIFY["launches"])
    pending += filter(chained.__contains__, program.mentions.of([JITIFY["configure"]]))
    while pending:
        symbol = pending.popleft()
        is_code = symbol.kind in (Kind.FUNCTION, Kind.MACRO)
        if not is_code or found.hosts.get(symbol) or not seen & symbol.file.bit:
            continue
        if kernels := [each for _, each in finder.resolved(context.resolver.frame(symbol))]:
            is_wrapper = symbol.kind is Kind.MACRO or any(each.is_open for each in kernels)
            found.hosts[symbol] = is_wrapper
            found.host_names[symbol.name] = is_wrapper or found.host_names.get(symbol.name, False)
            pending += program.users([named_by(symbol)]) if is_wrapper else ()
    for host in sorted(found.hosts, key=BY_PLACE):
        if host.file.counted:
            _add_launches(context, finder, host, found)
    return found


def _add_launches(context: SemanticContext, finder: LaunchFinder, host: Symbol, to: _Found) -> None:
    resolved = finder.resolved(context.resolver.frame(host))
    settled = {outermost(site).node for site, found in resolved if found.kernels}
    for site, found in resolved:
        for launch in launches_at(site, found):
            to.by_host[host].append(launch)
        node = outermost(site).node
        is_live = context.program.compiled(host, node.at) & context.conditions.cuda
        if node in settled or host.kind is Kind.MACRO or not is_live:
            continue
        if found.is_open and context.resolver.callers(host):
            continue
        settled.add(node)
        what = f"`{found.unknown}`" if found.unknown else "its kernel"
        problem = "is a parameter, and no caller was found" if found.is_open else found.problem
        where = host.locate(node.at, node.end)
        reason = f"a launch is unresolved: {what} {problem}"
        to.unresolved.append(BlindSpot("launch", where.file, where.line, reason))


def _summary(launches: Sequence[KernelLaunch]) -> object:
    return [
        (each.kernel, [(f.symbol, n.at, n.end) for n, f in places(each)], *each.config)
        for each in launches
    ]


@table_query()
def _hosts(context: SemanticContext) -> Mapping[Symbol, bool]:
    return dict(sorted(_search(context).hosts.items(), key=lambda item: BY_PLACE(item[0])))


@table_query()
def _host_names(context: SemanticContext) -> Mapping[str, bool]:
    return _search(context).host_names


@table_query()
def _macros(context: SemanticContext) -> Mapping[str, None]:
    return {host.name: None for host in _hosts(context) if host.kind is Kind.MACRO}


@table_query(_summary)
def _by_host(context: SemanticContext) -> Mapping[Symbol, Sequence[KernelLaunch]]:
    return dict(_search(context).by_host)


@table_query(_summary)
def _by_kernel(context: SemanticContext) -> Mapping[KernelDefinition, Sequence[KernelLaunch]]:
    found = defaultdict(list)
    for launches in _search(context).by_host.values():
        for launch in launches:
            found[launch.kernel].append(launch)
    return dict(found)
