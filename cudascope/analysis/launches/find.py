"""Finds every launch and the kernel that it starts, through wrappers, macros and aliases.

A launch stands where its kernel is chosen. So one in a macro that names its kernel is a single
launch, while a wrapper that is handed the kernel makes one at each call.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cudascope.analysis.launches.resolve_kernel import FoundKernels, KernelFinder
from cudascope.analysis.semantics.arguments import arguments_at
from cudascope.analysis.semantics.resolver import (
    CALL_OPERATOR,
    ExprInFrame,
    Frame,
    Resolver,
    named_by,
)
from cudascope.model import ir
from cudascope.model.assessment import BlindSpot
from cudascope.model.grammars import grammar
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition
from cudascope.program.recall import Recall

_MAX_WRAPPERS = 8
_MAX_SITES = 20_000


class _Site(NamedTuple):
    node: ir.Call | ir.Launch
    frame: Frame
    kernel: list[ExprInFrame]
    args: list[ExprInFrame]
    config: dict[str, ExprInFrame]


@dataclass(frozen=True, eq=False)
class KernelLaunch:
    """`node` is the launch, or the call of a wrapper, in `frame`; `named` spells the kernel."""

    kernel: KernelDefinition
    node: ir.Node
    frame: Frame
    named: ExprInFrame
    args: Sequence[ExprInFrame]
    #: Those of `grid`, `block` and `shared` that are given.
    config: dict[str, ExprInFrame] = field(default_factory=dict)

    @property
    def location(self) -> Location:
        return self.frame.symbol.locate(self.node.at, self.node.end)


class Launches:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._program = program = resolver.program
        self._finder = KernelFinder(resolver)
        self._apis: dict[str, dict[str, str]] = dict(grammar("cuda")["launch_apis"])
        self._configured = {
            w.name.rpartition("::")[2]: {"kernel": str(w.kernel), "arguments": f"{w.arguments}..."}
            for w in program.settings.launch_wrappers
        }
        self._apis |= self._configured
        self._wrappers: set[Symbol] = set()
        self._wrapper_names: set[str] = set()
        self._budget = 0
        #: The functions and macros that launch, themselves or through a wrapper.
        self.hosts: dict[Symbol, list[KernelLaunch]] = {}
        self.unresolved: list[BlindSpot] = []
        self._find_wrappers()
        self.host_names = {host.name for host in self.hosts}
        self._of_kernel: dict[KernelDefinition, list[KernelLaunch]] = defaultdict(list)
        for host in self.hosts:
            self._record(host)

    @property
    def kernels(self) -> Collection[KernelDefinition]:
        """Those with a launch."""
        self._program.trace.words.add("launched")
        return self._of_kernel.keys()

    @property
    def macros(self) -> set[str]:
        """The names of those that launch."""
        self._program.trace.words.add("launch macros")
        return {host.name for host in self.hosts if host.kind is Kind.MACRO}

    def by_host(self) -> Iterator[tuple[Symbol, list[KernelLaunch]]]:
        for kernel in self.kernels:
            self.of(kernel)
        return ((host, launches) for host, launches in self.hosts.items() if launches)

    def of(self, kernel: KernelDefinition) -> Sequence[KernelLaunch]:
        self._program.trace.words.add(kernel.id)
        found = self._of_kernel.get(kernel, ())
        for launch in found:
            for _, frame in _places(launch):
                frame.symbol.file.note_read()
        return found

    def publish(self, recall: Recall) -> None:
        """An edit to one file can make a host, a wrapper or a launch of another's code."""
        program, wrappers = self._program, self._wrappers
        numbers = program.kernel_numbers
        recall.publish_roles(
            "launches",
            {host: host in wrappers for host in self.hosts}
            | {s: (k.id, s in numbers, s in self.hosts) for s, k in program.kernel_of.items()},
        )
        recall.publish("launch macros", dict.fromkeys(self.macros))
        recall.publish(
            "launched",
            {
                kernel.id: [
                    ([(f.symbol.id, n.at, n.end) for n, f in _places(each)], *each.config)
                    for each in launches
                ]
                for kernel, launches in self._of_kernel.items()
            },
        )

    def within(self, frame: Frame) -> list[KernelLaunch]:
        """The launches that a function makes, given the arguments in its frame."""
        if frame.symbol not in self.hosts:
            return []
        return [made for site, found in self._resolved(frame) for made in _launches(site, found)]

    def locations(self, kernel: KernelDefinition) -> list[Location]:
        return sorted({launch.location for launch in self.of(kernel)})

    def _find_wrappers(self) -> None:
        program = self._program
        seen = program.includes.closure(file for file in program.files if file.counted)
        pending = deque(program.mentions.of(["<<<", *self._apis]))
        while pending:
            symbol = pending.popleft()
            is_code = symbol.kind in (Kind.FUNCTION, Kind.MACRO)
            if not is_code or symbol in self._wrappers or not seen >> symbol.file.id & 1:
                continue
            found = [each for _, each in self._resolved(self._resolver.frame(symbol))]
            if found:
                self.hosts[symbol] = []
            if found and (symbol.kind is Kind.MACRO or any(each.is_open for each in found)):
                self._wrappers.add(symbol)
                self._wrapper_names.add(symbol.name)
                pending += program.users([named_by(symbol)])
        self.hosts = dict(sorted(self.hosts.items(), key=lambda item: item[0].id))

    def _record(self, host: Symbol) -> None:
        if not host.file.counted:
            return
        resolved = self._resolved(self._resolver.frame(host))
        settled = {_outermost(site).node for site, found in resolved if found.kernels}
        for site, found in resolved:
            for launch in _launches(site, found):
                self.hosts[host].append(launch)
                self._of_kernel[launch.kernel].append(launch)
            node = _outermost(site).node
            is_live = self._program.compiled(host, node.at) & self._program.conditions.cuda
            if node in settled or host.kind is Kind.MACRO or not is_live:
                continue
            if found.is_open and self._resolver.callers(host):
                continue
            settled.add(node)
            what = f"`{found.unknown}`" if found.unknown else "its kernel"
            problem = "is a parameter, and no caller was found" if found.is_open else found.problem
            where = host.locate(node.at, node.end)
            reason = f"a launch is unresolved: {what} {problem}"
            self.unresolved.append(BlindSpot("launch", where.file, where.line, reason))

    def _resolved(self, frame: Frame) -> list[tuple[_Site, FoundKernels]]:
        self._budget = _MAX_SITES
        return [
            (site, self._finder.resolve(site.kernel, site.frame, len(site.args)))
            for site in self._sites(frame, 0)
        ]

    def _sites(self, frame: Frame, depth: int) -> Iterator[_Site]:
        resolver, body = self._resolver, frame.body
        for node in body.all(ir.Launch):
            config = dict(
                zip(("grid", "block", "shared"), resolver.spread(node.config, frame), strict=False)
            )
            yield _Site(
                node,
                frame,
                [ExprInFrame(node.callee, frame)],
                resolver.spread(node.args, frame),
                config,
            )
        uses: list[ir.Call | ir.Name] = [*body.all(ir.Call)]
        for name in sorted(self._wrapper_names.intersection(body.names)):
            # An object-like macro may hold a launch too.
            uses += [n for n in body.named(name) if not isinstance(body.parents.get(n), ir.Call)]
        for use in uses:
            name = use.name if isinstance(use, ir.Call) else use.id
            if isinstance(use, ir.Call) and (
                isinstance(use.callee, ir.Call) or body.declares(name)
            ):
                name = CALL_OPERATOR
            self._budget -= name in self._wrapper_names
            if isinstance(use, ir.Call) and name in self._apis:
                if self._is_launch(use, frame, self._apis[name]):
                    yield self._api_site(use, frame, self._apis[name])
            elif name in self._wrapper_names and depth < _MAX_WRAPPERS and self._budget > 0:
                for callee in self._targets(use, frame):
                    if callee in self._wrappers and not frame.is_inside(callee):
                        yield from self._sites(resolver.enter(callee, use, frame), depth + 1)

    def _targets(self, use: ir.Call | ir.Name, frame: Frame) -> Sequence[Symbol]:
        if isinstance(use, ir.Call):
            return self._resolver.callees(use, frame)
        symbols = self._resolver.resolve(use, frame).symbols
        return [s for s in symbols if s.kind is Kind.MACRO and not s.definition.header]

    def _is_launch(self, call: ir.Call, frame: Frame, api: dict[str, str]) -> bool:
        position, _, wanted = api.get("only_if", "").partition("=")
        given = arguments_at(self._resolver, call, frame, position or None)
        return not wanted or any(isinstance(v, ir.Name) and v.id == wanted for v, _ in given)

    def _api_site(self, call: ir.Call, frame: Frame, api: dict[str, str]) -> _Site:
        def at(key: str) -> list[ExprInFrame]:
            return arguments_at(self._resolver, call, frame, api.get(key))

        config = {key: found[0] for key in ("grid", "block", "shared") if (found := at(key))}
        return _Site(call, frame, at("kernel"), at("arguments"), config)


def _places(launch: KernelLaunch) -> Iterator[ExprInFrame]:
    """Each expression that a launch is made of, and each call that leads to one."""
    seen = set()
    for node, frame in (
        ExprInFrame(launch.node, launch.frame), launch.named, *launch.args, *launch.config.values(),
    ):  # fmt: skip
        yield ExprInFrame(node, frame)
        while frame.site and frame.caller and frame not in seen:
            seen.add(frame)
            yield ExprInFrame(frame.site, frame.caller)
            frame = frame.caller


def _outermost(site: _Site, depth: int = 0) -> ExprInFrame:
    """The launch, or the call that leads to it, in the frame at this depth."""
    node: ir.Node = site.node
    frame = site.frame
    while frame.depth > depth and frame.caller and frame.site:
        node, frame = frame.site, frame.caller
    return ExprInFrame(node, frame)


def _launches(site: _Site, found: FoundKernels) -> Iterator[KernelLaunch]:
    for kernel, named, depth in found.kernels:
        yield KernelLaunch(kernel, *_outermost(site, depth), named, site.args, site.config)
