"""Finds a definition's launches and their kernels, through wrappers, macros and aliases.

A launch stands where its kernel is chosen. So one in a macro that names its kernel is a single
launch, while a wrapper that is handed the kernel makes one at each call.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cudascope.analysis.launches.resolve_kernel import FoundKernels, KernelFinder
from cudascope.analysis.semantics.arguments import arguments_at
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.jitify import configuration, kernel_name
from cudascope.analysis.semantics.resolver import CALL_OPERATOR, Resolver
from cudascope.model import ir, limits
from cudascope.model.grammars import grammar
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.program.files import Symbol
from cudascope.program.functors import is_launcher
from cudascope.program.kernels import KernelDefinition

FUNCTOR_CALLS: dict[str, dict[str, str]] = grammar("cuda")["functors"]["calls"]
_CONFIG = ("grid", "block", "shared")


class LaunchSite(NamedTuple):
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
    #: The launch's `grid`, `block` and `shared` expressions, where it gives them.
    config: dict[str, ExprInFrame] = field(default_factory=dict)

    @property
    def host(self) -> Symbol:
        """The function or macro that it was found in, which may launch through a wrapper."""
        frame = self.frame
        while frame.caller:
            frame = frame.caller
        return frame.symbol

    @property
    def location(self) -> Location:
        return self.frame.symbol.locate(self.node.at, self.node.end)


class LaunchFinder:
    """Reads the launches in one frame, given the wrappers that are known."""

    def __init__(
        self, resolver: Resolver, hosts: Mapping[Symbol, bool], host_names: Mapping[str, bool]
    ) -> None:
        """`hosts` and `host_names` map the code that launches to whether it is a wrapper."""
        self._resolver = resolver
        self._finder = KernelFinder(resolver)
        self._hosts = hosts
        self._host_names = host_names
        self._budget = 0
        self.apis: dict[str, dict[str, str]] = grammar("cuda")["launch_apis"] | {
            w.name.rpartition("::")[2]: {"kernel": str(w.kernel), "arguments": f"{w.arguments}..."}
            for w in resolver.program.settings.launch_wrappers
        }

    def resolved(self, frame: Frame) -> list[tuple[LaunchSite, FoundKernels]]:
        self._budget = limits.WRAPPER_CALLS
        return [
            (site, self._finder.resolve(site.kernel, site.frame, len(site.args)))
            for site in self._sites(frame)
        ]

    def _sites(self, frame: Frame) -> Iterator[LaunchSite]:
        resolver, body = self._resolver, frame.body
        for node in body.all(ir.Launch):
            config = dict(zip(_CONFIG, resolver.spread(node.config, frame), strict=False))
            yield LaunchSite(
                node,
                frame,
                [ExprInFrame(node.callee, frame)],
                resolver.spread(node.args, frame),
                config,
            )
        uses: list[ir.Call | ir.Name] = [*body.all(ir.Call)]
        for name in sorted(filter(self._host_names.get, body.names)):
            # An object-like macro may hold a launch too.
            uses += [n for n in body.named(name) if not isinstance(body.parents.get(n), ir.Call)]
        for use in uses:
            name = use.name if isinstance(use, ir.Call) else use.id
            if isinstance(use, ir.Call) and (
                isinstance(use.callee, ir.Call) or body.declares(name)
            ):
                name = CALL_OPERATOR
            is_wrapper = self._host_names.get(name, False)
            self._budget -= is_wrapper
            if isinstance(use, ir.Call) and name in self.apis:
                if self._is_launch(use, frame, self.apis[name]):
                    yield self._api_site(use, frame, self.apis[name])
            elif isinstance(use, ir.Call) and self._launches_functor(use, frame):
                site = self._api_site(use, frame, FUNCTOR_CALLS[name])
                yield site._replace(kernel=[ExprInFrame(use.callee, frame)])
            elif isinstance(use, ir.Call) and (configure := configuration(use)):
                sizes = zip(_CONFIG, resolver.spread(configure.args, frame), strict=False)
                kernel = [kernel_name(resolver, configure, frame)]
                yield LaunchSite(use, frame, kernel, resolver.spread(use.args, frame), dict(sizes))
            elif is_wrapper and (self._budget <= 0 or frame.depth >= limits.WALK_DEPTH):
                frame.symbol.note_cut_short()
            elif is_wrapper:
                for callee in self._targets(use, frame):
                    if self._hosts.get(callee) and not frame.is_inside(callee):
                        yield from self._sites(resolver.enter(callee, use, frame))

    def _targets(self, use: ir.Call | ir.Name, frame: Frame) -> Sequence[Symbol]:
        if isinstance(use, ir.Call):
            return self._resolver.callees(use, frame)
        symbols = self._resolver.resolve(use, frame).symbols
        return [s for s in symbols if s.kind is Kind.MACRO and not s.definition.header]

    def _launches_functor(self, call: ir.Call, frame: Frame) -> bool:
        """Where the library is in the repository, its function is a wrapper like any other."""
        callee = call.callee
        if call.name not in FUNCTOR_CALLS or not isinstance(callee, ir.Name):
            return False
        return is_launcher(callee) and not self._resolver.resolve(callee, frame).symbols

    def _is_launch(self, call: ir.Call, frame: Frame, api: dict[str, str]) -> bool:
        position, _, wanted = api.get("only_if", "").partition("=")
        given = arguments_at(self._resolver, call, frame, position or None)
        return not wanted or any(isinstance(v, ir.Name) and v.id == wanted for v, _ in given)

    def _api_site(self, call: ir.Call, frame: Frame, api: dict[str, str]) -> LaunchSite:
        def at(key: str) -> list[ExprInFrame]:
            return arguments_at(self._resolver, call, frame, api.get(key))

        config = {key: found[0] for key in _CONFIG if (found := at(key))}
        return LaunchSite(call, frame, at("kernel"), at("arguments"), config)


def places(launch: KernelLaunch) -> Iterator[ExprInFrame]:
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


def outermost(site: LaunchSite, depth: int = 0) -> ExprInFrame:
    """The launch, or the call that leads to it, in the frame at this depth."""
    node: ir.Node = site.node
    frame = site.frame
    while frame.depth > depth and frame.caller and frame.site:
        node, frame = frame.site, frame.caller
    return ExprInFrame(node, frame)


def launches_at(site: LaunchSite, found: FoundKernels) -> Iterator[KernelLaunch]:
    for kernel, named, depth in found.kernels:
        yield KernelLaunch(kernel, *outermost(site, depth), named, site.args, site.config)
