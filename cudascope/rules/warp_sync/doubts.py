"""Tests that depend on the thread, where a block's threads may well agree all the same."""

import re
from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.launches.dimensions import block_shapes
from cudascope.analysis.semantics.resolver import Frame
from cudascope.model import ir
from cudascope.program.body import without_casts
from cudascope.program.files import Symbol

_ROUNDS = re.compile(r"round_?(up|down|to)|align", re.IGNORECASE)
_DIVIDES = re.compile(r"div|ceil", re.IGNORECASE)
#: A longer helper's result is only known to vary because its arguments do.
_FOLLOWED_LINES = 12
_MAX_DEPTH = 4
_HELPER, _OUTER_AXIS, _THREAD = range(3)


def may_agree(context: Context, decision: ir.If | ir.Loop, frame: Frame) -> bool:
    test = decision.test
    if test is None:
        return False
    if isinstance(decision, ir.Loop):
        bounds = (n.right for n in ir.walk(test) if isinstance(n, ir.Binary) and n.op == "<")
        if any(_is_rounded(context, bound, frame, _MAX_DEPTH) for bound in bounds):
            return True
    causes = set(_causes(context, test, frame, _MAX_DEPTH, set()))
    symbol = frame.symbol
    if _OUTER_AXIS in causes and (_is_launched(context, symbol) or block_shapes(context, symbol)):
        return False
    # Blocks whose launch can't be seen may be one thread high or deep.
    return bool(causes) and _THREAD not in causes


def _is_launched(context: Context, symbol: Symbol) -> bool:
    kernel = context.program.kernel_of.get(symbol)
    return bool(kernel and kernel.symbol is symbol and context.launches.of(kernel))


def _is_rounded(context: Context, node: ir.Node, frame: Frame, depth: int) -> bool:
    """As `round_up(n, tile)` or `ceil_div(n, tile) * tile`, the same for every thread."""
    node = without_casts(node)
    if isinstance(node, ir.Name) and depth:
        sources = list(context.resolver.definitions(node, frame))
        return bool(sources) and all(_is_rounded(context, *each, depth - 1) for each in sources)
    if context.threads.of(node, frame, merge_callers=True).per_thread:
        return False
    if isinstance(node, ir.Binary) and node.op == "*":
        return any(_is_quotient(without_casts(side)) for side in (node.left, node.right))
    return isinstance(node, ir.Call) and bool(_ROUNDS.search(node.name))


def _is_quotient(node: ir.Node) -> bool:
    if isinstance(node, ir.Call):
        return bool(_DIVIDES.search(node.name))
    return isinstance(node, ir.Binary) and node.op == "/"


def _causes(
    context: Context, node: ir.Node, frame: Frame, depth: int, seen: set[ir.Node]
) -> Iterator[int]:
    """Where an expression gets its dependence on the thread from."""
    stack = [node]
    while stack:
        node = stack.pop()
        if node in seen or not context.threads.of(node, frame, merge_callers=True).per_thread:
            continue
        seen.add(node)
        if isinstance(node, ir.Member) and getattr(node.base, "id", "") == "threadIdx":
            yield _THREAD if node.field == "x" else _OUTER_AXIS
        elif isinstance(node, ir.Call):
            sizes = [each.definition.lines for each in context.resolver.callees(node, frame)]
            is_opaque = min(sizes) > _FOLLOWED_LINES if sizes else _is_method(node)
            yield _HELPER if is_opaque else _THREAD
        elif isinstance(node, ir.Name):
            sources = list(context.resolver.definitions(node, frame)) if depth else []
            if not sources:
                yield _THREAD
            for value, scope in sources:
                yield from _causes(context, value, scope, depth - 1, seen)
        else:
            stack += filter(None, node.children())


def _is_method(call: ir.Call) -> bool:
    return isinstance(call.callee, ir.Member) and len(call.args) > 1
