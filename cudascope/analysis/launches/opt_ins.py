"""Finds the calls that raise a kernel's limit of shared memory, and the sizes that they ask for."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.builtins.launches import OPT_IN
from cudascope.analysis.dataflow.domains.bounds import upper_bound
from cudascope.analysis.dataflow.domains.intervals import Limit
from cudascope.analysis.dataflow.domains.uniformity import PARAMETER
from cudascope.analysis.dataflow.domains.values import Function, Value
from cudascope.analysis.dataflow.events import ExternalCall, Launch
from cudascope.analysis.launches import host_code
from cudascope.analysis.launches.host_runs import callers
from cudascope.analysis.launches.resolve_kernel import KernelFinder
from cudascope.analysis.launches.sizes import events_by_route
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.provenance import names_behind
from cudascope.incremental.query import query, table_query
from cudascope.model import ir, limits
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import FUNCTION
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition

#: What a block gets on NVIDIA without opting in.
DEFAULT_BYTES = 48 * 1024
#: Each way through the wrappers is an opt-in of its own, and ways multiply with each level.
_WRAPPER_LEVELS = 4


class OptIn(NamedTuple):
    """`place` is the call, or that of its wrapper, which names the kernels; `api` is the call."""

    kernels: tuple[KernelDefinition, ...]
    size: ExprInFrame
    place: ExprInFrame
    api: ExprInFrame
    #: The configurations that compile the call and all of its wrappers.
    mask: ConfigSet


class Asked(NamedTuple):
    """One way that host code gets to an opt-in. `functions` have the template's arguments."""

    size: Value
    most: Limit
    functions: tuple[Function, ...]
    configs: ConfigSet
    is_dead: bool


@query
def opt_ins(context: Context) -> list[OptIn]:
    finder, found = KernelFinder(context.resolver), list[OptIn]()
    for site in context.apis.calls(OPT_IN["setters"]):
        call, frame = site.call, site.frame
        names = (n for arg in call.args[1:2] for n, _ in names_behind(context.resolver, arg, frame))
        if len(call.args) > 2 and any(name.id in OPT_IN["attributes"] for name in names):
            found += _resolved(context, finder, call, [frame], site.call)
    return found


def opt_ins_of(context: Context, kernel: KernelDefinition) -> Sequence[OptIn]:
    found = _by_kernel(context).get(kernel, ())
    # An opt-in holds IR, so whoever gets one has read the files that it is made from.
    for symbol, _, _ in (place for each in found for place in _places(each)):
        symbol.note_read()
    return found


def _places(opt_in: OptIn) -> Iterator[tuple[Symbol, int, int]]:
    """The call, and that of each wrapper around it."""
    node, frame = opt_in.api
    yield frame.symbol, node.at, node.end
    while frame.site and frame.caller:
        yield frame.caller.symbol, frame.site.at, frame.site.end
        frame = frame.caller


@table_query(lambda found: [([*_places(each)], each.mask) for each in found])
def _by_kernel(context: Context) -> Mapping[KernelDefinition, Sequence[OptIn]]:
    found: dict[KernelDefinition, list[OptIn]] = {}
    for each in opt_ins(context):
        for kernel in each.kernels:
            found.setdefault(kernel, []).append(each)
    return found


def _resolved(
    context: Context, finder: KernelFinder, call: ir.Call, frames: list[Frame], place: ir.Node
) -> Iterator[OptIn]:
    """`frames` runs from the outermost known caller, which holds `place`, to the call's own."""
    resolver, outer, inner = context.resolver, frames[0], frames[-1]
    found = finder.resolve([ExprInFrame(call.args[0], inner)], inner, -1)
    is_wrapper = found.is_open and not found.kernels and len(frames) <= _WRAPPER_LEVELS
    callers = resolver.callers(outer.symbol) if is_wrapper else []
    for entered in callers[: limits.CALLERS]:
        assert entered.caller and entered.site
        chain = [entered.caller, entered]
        for frame in frames[1:]:
            assert frame.site
            chain.append(resolver.enter(frame.symbol, frame.site, chain[-1]))
        if context.is_analysed(entered.caller.symbol) and not inner.is_inside(chain[0].symbol):
            yield from _resolved(context, finder, call, chain, entered.site)
    # Callers that weren't read are reported at the wrapper, with no kernel.
    if not callers or len(callers) > limits.CALLERS:
        kernels = tuple(dict.fromkeys(kernel for kernel, _, _ in found.kernels))
        mask = resolver.program.branch_mask(inner.symbol, call.at)
        for caller, callee in pairwise(frames):
            assert callee.site
            mask &= resolver.program.branch_mask(caller.symbol, callee.site.at)
        size = ExprInFrame(call.args[2], inner)
        yield OptIn(kernels, size, ExprInFrame(place, outer), ExprInFrame(call, inner), mask)


@query
def asked(context: Context, opt_in: OptIn) -> list[Asked]:
    """It is empty if the interpreter never got to the call."""
    holder, found = opt_in.place.frame.symbol, list[Asked]()
    for host in [holder] if holder.kind is FUNCTION else callers(context, holder):
        levels, _ = host_code.settled(context, host, partial(_is_open, context, host, opt_in))
        found += _asked_in(context, host, opt_in, levels)
    return found


def _is_open(context: Context, host: Symbol, opt_in: OptIn, levels: int) -> bool:
    return any(each.size.flags & PARAMETER for each in _asked_in(context, host, opt_in, levels))


def _asked_in(context: Context, host: Symbol, opt_in: OptIn, levels: int) -> Iterator[Asked]:
    for call, run in events_by_route(context, host, levels).get(opt_in.place.node, ()):
        if (
            call.site.node is opt_in.api.node
            and isinstance(call, ExternalCall)
            and call.arguments[2:]
        ):
            kernel, size = call.arguments[0], call.arguments[2]
            # A size that grows with a block is bounded by the launch of that block.
            launches = run.live(Launch) if size.constant is None else []
            most = min(upper_bound(size, block) for block in [(), *(e.block for e in launches)])
            functions = kernel.content if isinstance(kernel.content, tuple) else ()
            yield Asked(size, most, functions, run.configs & opt_in.mask, bool(call.path.dead))
