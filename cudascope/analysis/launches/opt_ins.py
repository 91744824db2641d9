"""Finds the calls that raise a kernel's limit of shared memory, and the sizes that they ask for."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.bounds import upper_bound
from cudascope.analysis.dataflow.events import Evaluation, ExternalCall, Launch
from cudascope.analysis.dataflow.intervals import Limit
from cudascope.analysis.dataflow.launches import OPT_IN
from cudascope.analysis.dataflow.uniformity import PARAMETER
from cudascope.analysis.dataflow.values import Function, Value
from cudascope.analysis.launches import host_code
from cudascope.analysis.launches.resolve_kernel import KernelFinder
from cudascope.analysis.launches.sizes import as_called, route
from cudascope.analysis.semantics.provenance import names_behind
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.incremental.query import query
from cudascope.model import ir, limits
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import FUNCTION
from cudascope.program.kernels import KernelDefinition

#: What a block gets on NVIDIA without opting in.
DEFAULT_BYTES = 48 * 1024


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


def _resolved(
    context: Context, finder: KernelFinder, call: ir.Call, frames: list[Frame], place: ir.Node
) -> Iterator[OptIn]:
    """`frames` runs from the outermost known caller, which holds `place`, to the call's own."""
    resolver, outer, inner = context.resolver, frames[0], frames[-1]
    found = finder.resolve([ExprInFrame(call.args[0], inner)], inner, -1)
    is_wrapper = found.is_open and not found.kernels and len(frames) <= limits.CALLER_LEVELS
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
    holder, found = opt_in.place.frame.symbol, []
    for host in [holder] if holder.kind is FUNCTION else host_code.callers(context, holder):
        own = list(_asked_in(host_code.alone(context, host).evaluations, opt_in))
        if any(each.size.flags & PARAMETER for each in own):
            own = list(_asked_in(as_called(context, host), opt_in))
        found += own
    return found


def _asked_in(hosts: list[Evaluation], opt_in: OptIn) -> Iterator[Asked]:
    for host in hosts:
        for call in host.all(ExternalCall):
            if call.site.node is not opt_in.api.node or opt_in.place.node not in route(call):
                continue
            kernel, _, size = (*call.arguments, None, None)[:3]
            if kernel and size:
                # A size that grows with a block is bounded by the launch of that block.
                blocks = [(), *(each.block for each in host.live(Launch))]
                most = min(upper_bound(size, block) for block in blocks)
                functions = kernel.content if isinstance(kernel.content, tuple) else ()
                configs = host.configs & opt_in.mask
                yield Asked(size, most, functions, configs, bool(call.path.dead))
