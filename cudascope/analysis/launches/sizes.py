"""Pairs each launch that was found with what the interpreter knows of its sizes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from cudascope.analysis.dataflow.builtins.launches import OPT_IN
from cudascope.analysis.dataflow.events import Evaluation, ExternalCall, HostCall, Launch
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches import host_code
from cudascope.analysis.launches.find import KernelLaunch
from cudascope.analysis.launches.inputs import is_up_to_callers
from cudascope.incremental.query import query
from cudascope.model import ir
from cudascope.model.index import FUNCTION
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition

_Routes = dict[ir.Node, list[tuple[HostCall, Evaluation]]]


class SizedLaunch(NamedTuple):
    """`written` stands where the kernel is chosen. `event` is one way that `host` gets there."""

    written: KernelLaunch
    event: Launch
    host: Evaluation


def sized_launches(context: KernelContext, kernel: KernelDefinition) -> Iterator[SizedLaunch]:
    """The launches that may run. Callers are read only if they can make a size constant."""
    by_host: dict[Symbol, list[KernelLaunch]] = {}
    for launch in context.launches.of(kernel):
        if launch.host.kind is FUNCTION:
            by_host.setdefault(launch.host, []).append(launch)
    for host, launches in by_host.items():
        is_open = partial(_has_open_size, context, host, launches)
        levels, is_complete = host_code.settled(context, host, is_open)
        if not is_complete and is_open(levels):
            host.note_cut_short()
        yield from _sized(launches, events_by_route(context, host, levels))


def _has_open_size(
    context: KernelContext, host: Symbol, launches: Sequence[KernelLaunch], levels: int
) -> bool:
    """Nearly every grid depends on the data, so one that callers leave open says nothing."""
    events = (each.event for each in _sized(launches, events_by_route(context, host, levels)))
    sizes = ((*e.block, e.shared_bytes, *(() if levels else e.grid)) for e in events)
    return any(map(is_up_to_callers, chain.from_iterable(sizes)))


@query
def events_by_route(context: KernelContext, host: Symbol, levels: int) -> _Routes:
    """A host function's launches and settings of attributes, under each node that leads to one."""
    runs = host_code.as_called(context, host, levels)
    found: _Routes = {}
    for run in runs.evaluations:
        setters = (each for each in run.all(ExternalCall) if each.name in OPT_IN["setters"])
        events: list[HostCall] = [*run.all(Launch), *setters]
        for event in events:
            for node in _route(event):
                found.setdefault(node, []).append((event, run))
    return found


def _sized(launches: Sequence[KernelLaunch], routes: _Routes) -> list[SizedLaunch]:
    nodes = dict.fromkeys(each.node for each in launches)
    events = dict.fromkeys(pair for node in nodes for pair in routes.get(node, ()))
    return list(paired(launches, ((e, run) for e, run in events if isinstance(e, Launch))))


def paired(
    launches: Sequence[KernelLaunch], events: Iterable[tuple[Launch, Evaluation]]
) -> Iterator[SizedLaunch]:
    """Goes by place, since a kernel that is looked up by a string has no value in host code."""
    places: dict[tuple[Symbol, ir.Node], list[KernelLaunch]] = {}
    for each in launches:
        places.setdefault((each.host, each.node), []).append(each)
    for event, host in events:
        keys = ((host.root, node) for node in _route(event))
        ways = next((places[key] for key in keys if key in places), [])
        # Where a wrapper has both, chevrons spell out the sizes that a call of the runtime may not.
        choose = max if isinstance(event.site.node, ir.Launch) else min
        written = choose(ways, key=lambda each: len(each.config), default=None)
        if written and not event.path.dead and _may_launch(event, written.kernel):
            yield SizedLaunch(written, event, host)


def _route(event: HostCall) -> list[ir.Node]:
    """The event's own node, and the uses of the macros and functions that lead to it."""
    calls = (guard.statement for guard in event.path.guards() if guard.is_call)
    return [site.node for site in (event.site, *event.macros, *calls)]


def _may_launch(event: Launch, kernel: KernelDefinition) -> bool:
    return not event.kernels or any(not f.symbols for f in event.kernels) or names(event, kernel)


def names(event: Launch, kernel: KernelDefinition) -> bool:
    """Whether the interpreter saw that a launch is of this kernel."""
    return any(each.name.rpartition("::")[2] == kernel.symbol.name for each in event.kernels)
