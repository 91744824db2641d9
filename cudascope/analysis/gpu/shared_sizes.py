"""How much shared memory each kernel asks for: in arrays, at its launches and by opting in."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import prod
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.shared_arrays import SharedArray, shared_in, shared_words
from cudascope.analysis.launches.find import KernelLaunch
from cudascope.analysis.launches.resolve_kernel import KernelFinder
from cudascope.analysis.semantics.constants import Possible
from cudascope.analysis.semantics.provenance import names_behind, spelled
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.program.body import without_casts
from cudascope.program.kernels import KernelDefinition

_SETTERS = ("cudaFuncSetAttribute", "cudaKernelSetAttributeForDevice", "cuFuncSetAttribute")
_ATTRIBUTES = (
    "cudaFuncAttributeMaxDynamicSharedMemorySize",
    "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
)
_MOST_THREADS = 1024
#: What a template's element type is taken to be at most.
_WIDEST_ELEMENT = 8
_MAX_DEPTH = 8
_MAX_WRAPPERS = 3
_MAX_CALLERS = 64


class OptIn(NamedTuple):
    """`place` is the call, or that of its wrapper, which names the kernels; `api` is the call."""

    kernels: tuple[KernelDefinition, ...]
    size: ExprInFrame
    place: ExprInFrame
    api: ExprInFrame
    #: The configurations that compile the call and all of its wrappers.
    mask: ConfigSet


def arrays_by_kernel(context: Context) -> dict[KernelDefinition, list[SharedArray]]:
    found: dict[KernelDefinition, list[SharedArray]] = defaultdict(list)
    for symbol in context.symbols(shared_words(context.resolver)):
        if numbers := context.reach.kernels([symbol]):
            arrays = list(shared_in(context.resolver, symbol))
            for number in numbers:
                found[context.program.kernels[number]] += arrays
    return found


def static_sizes(
    context: Context, arrays: list[SharedArray], kernel: Frame
) -> list[tuple[SharedArray, Possible]]:
    """The sizes of a kernel's static arrays, given the template arguments in its frame."""
    found = []
    for array in arrays:
        if not array.dynamic:
            frame = _frame_within(context, array, kernel)
            found.append((array, context.types.size_of(array.decl, frame, merge_callers=True)))
    return found


def instance(context: Context, launch: KernelLaunch) -> Frame:
    """The kernel's frame, with the template arguments that a launch gives it."""
    symbol, (named, caller) = launch.kernel.symbol, launch.named
    if symbol.definition.template and isinstance(named, ir.Name) and named.args:
        return context.resolver.enter(symbol, named, caller)
    return context.resolver.frame(symbol)


def _frame_within(context: Context, array: SharedArray, kernel: Frame) -> Frame:
    """A helper's frame as this kernel calls it, since another kernel may ask for another size."""
    holder = array.frame.symbol
    if holder is kernel.symbol:
        return kernel
    for name in kernel.body.named(holder.name):
        call = kernel.body.parents.get(name)
        if isinstance(call, ir.Call) and holder in context.resolver.callees(call, kernel):
            return context.resolver.enter(holder, call, kernel)
    return array.frame


def upper_bound(context: Context, size: ExprInFrame, block: ExprInFrame | None) -> int | None:
    """The most that a size can be, if all that varies in it is the block's size or a type's."""
    extents = {spelled(block.node)} if block else set()
    if block and isinstance(block.node, ir.Name):
        extents |= {f"{block.node.id}.{axis}" for axis in "xyz"}
        for given, _ in context.resolver.definitions(block.node, block.frame):
            parts = given.items if isinstance(given, ir.Items) else (given,)
            extents.update(map(spelled, parts))
    return _bound(context, size, extents, 0)


def _bound(context: Context, size: ExprInFrame, extents: set[str], depth: int) -> int | None:
    node, frame = without_casts(size.node), size.frame
    values = context.values.on_cuda(node, frame, merge_callers=True)
    if values and None not in values:
        return int(max(value or 0 for value in values))
    if spelled(node) in extents:
        return _MOST_THREADS
    parts: list[ExprInFrame] = []
    match node:
        case ir.Unary(op="sizeof", operand=ir.Name() as name):
            return _WIDEST_ELEMENT if context.resolver.resolve(name, frame).locals else None
        case ir.Binary(op="+" | "*", left=one, right=other) | ir.Choice(then=one, otherwise=other):
            parts = [ExprInFrame(one, frame), ExprInFrame(other, frame)]
        case ir.Binary(op="/" | "-" | ">>"):
            parts = [ExprInFrame(node.left, frame)]
        case ir.Name():
            given = list(context.resolver.definitions(node, frame))
            parts = given if len(given) == 1 else []
    found = [_bound(context, part, extents, depth + 1) for part in parts if depth < _MAX_DEPTH]
    known = [each for each in found if each is not None]
    if not known or len(known) < len(found):
        return None
    op = node.op if isinstance(node, ir.Binary) else ""
    return sum(known) if op == "+" else prod(known) if op == "*" else max(known)


def opt_ins(context: Context) -> Iterator[OptIn]:
    finder = KernelFinder(context.resolver)
    for site in context.apis.calls(_SETTERS):
        call, frame = site.call, site.frame
        names = (n for arg in call.args[1:2] for n, _ in names_behind(context.resolver, arg, frame))
        if len(call.args) > 2 and any(name.id in _ATTRIBUTES for name in names):
            yield from _resolved(context, finder, call, [frame], site.call)


def _resolved(
    context: Context, finder: KernelFinder, call: ir.Call, frames: list[Frame], place: ir.Node
) -> Iterator[OptIn]:
    """`frames` runs from the outermost known caller, which holds `place`, to the call's own."""
    resolver, outer, inner = context.resolver, frames[0], frames[-1]
    found = finder.resolve([ExprInFrame(call.args[0], inner)], inner, -1)
    is_wrapper = found.is_open and not found.kernels and len(frames) <= _MAX_WRAPPERS
    callers = resolver.callers(outer.symbol)[:_MAX_CALLERS] if is_wrapper else []
    for entered in callers:
        assert entered.caller and entered.site
        chain = [entered.caller, entered]
        for frame in frames[1:]:
            assert frame.site
            chain.append(resolver.enter(frame.symbol, frame.site, chain[-1]))
        if context.is_analysed(entered.caller.symbol):
            yield from _resolved(context, finder, call, chain, entered.site)
    if not callers:
        kernels = tuple(dict.fromkeys(kernel for kernel, _, _ in found.kernels))
        mask = resolver.program.branch_mask(inner.symbol, call.at)
        for caller, callee in pairwise(frames):
            assert callee.site
            mask &= resolver.program.branch_mask(caller.symbol, callee.site.at)
        size = ExprInFrame(call.args[2], inner)
        yield OptIn(kernels, size, ExprInFrame(place, outer), ExprInFrame(call, inner), mask)
