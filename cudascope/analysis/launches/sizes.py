"""Pairs each launch that was found with what the interpreter knows of its sizes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cudascope.analysis.dataflow.events import Evaluation, HostCall, Launch
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches import host_code
from cudascope.analysis.launches.find import KernelLaunch
from cudascope.analysis.launches.inputs import is_up_to_callers
from cudascope.model import ir, limits
from cudascope.model.index import FUNCTION
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition


class SizedLaunch(NamedTuple):
    """`written` stands where the kernel is chosen. `event` is one way that `host` gets there."""

    written: KernelLaunch
    event: Launch
    host: Evaluation


def sized_launches(context: KernelContext, kernel: KernelDefinition) -> Iterator[SizedLaunch]:
    """The launches that may run. Callers are read only if they can make a size constant."""
    launches = context.launches.of(kernel)
    for host in dict.fromkeys(each.host for each in launches if each.host.kind is FUNCTION):
        found = list(paired(launches, _events(host_code.alone(context, host).evaluations)))
        events = [each.event for each in found]
        if any(is_up_to_callers(v) for e in events for v in (*e.block, *e.grid, e.shared_bytes)):
            found = list(paired(launches, _events(as_called(context, host))))
        yield from found


def as_called(context: KernelContext, host: Symbol) -> list[Evaluation]:
    return host_code.as_called(context, host, limits.CALLER_LEVELS).evaluations


def _events(hosts: Iterable[Evaluation]) -> Iterator[tuple[Launch, Evaluation]]:
    return ((event, host) for host in hosts for event in host.all(Launch))


def paired(
    launches: Sequence[KernelLaunch], events: Iterable[tuple[Launch, Evaluation]]
) -> Iterator[SizedLaunch]:
    """Goes by place, since a kernel that is looked up by a string has no value in host code."""
    places = {(each.host, each.node): each for each in launches}
    for event, host in events:
        keys = ((host.root, node) for node in route(event))
        written = next((places[key] for key in keys if key in places), None)
        if written and not event.path.dead and _may_launch(event, written.kernel):
            yield SizedLaunch(written, event, host)


def route(event: HostCall) -> list[ir.Node]:
    """The event's own node, and the uses of the macros and functions that lead to it."""
    calls = (guard.statement for guard in event.path.guards() if guard.is_call)
    return [site.node for site in (event.site, *event.macros, *calls)]


def _may_launch(event: Launch, kernel: KernelDefinition) -> bool:
    return not event.kernels or any(not f.symbols for f in event.kernels) or names(event, kernel)


def names(event: Launch, kernel: KernelDefinition) -> bool:
    """Whether the interpreter saw that a launch is of this kernel."""
    return any(each.name.rpartition("::")[2] == kernel.symbol.name for each in event.kernels)
