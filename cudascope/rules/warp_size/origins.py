"""Traces an expression that stands for the warp width back to the numbers to change."""

from collections.abc import Iterator
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.body import without_casts

_MAX_DEPTH = 12


class Origin(NamedTuple):
    """A literal, or the definition of the constant `name` that holds it."""

    node: ir.Node
    frame: Frame
    name: str = ""


def origins(context: Context, node: ir.Node, frame: Frame, value: int) -> list[Origin]:
    """`value` is what the expression comes to; 16 may also be half of a 32, and so on."""
    wanted = frozenset({32, value} if value in (16, 5) else {32, 31, 5})
    return list(dict.fromkeys(_trace(context, ExprInFrame(node, frame), wanted, set(), 0)))


def definition_origin(frame: Frame) -> Origin:
    """A constant or macro as a whole."""
    symbol = frame.symbol
    at = symbol.definition.at
    return Origin(ir.Name(at, at + len(symbol.name), symbol.name), frame, symbol.name)


def holds_number(node: ir.Node | None, wanted: frozenset[int]) -> bool:
    """Whether it is a wanted number, perhaps cast, braced or written as `1 << 5`."""
    node = without_casts(node) if node else None
    if isinstance(node, ir.Items) and len(node.items) == 1:
        node = node.items[0]
    if isinstance(node, ir.Binary) and node.op == "<<" and isinstance(node.left, ir.Number):
        return holds_number(node.right, frozenset({5})) and 32 in wanted
    return isinstance(node, ir.Number) and isinstance(node.value, int) and node.value in wanted


def _trace(
    context: Context, bound: ExprInFrame, wanted: frozenset[int], seen: set[ExprInFrame], depth: int
) -> Iterator[Origin]:
    node, frame = bound
    if bound in seen or depth > _MAX_DEPTH:
        return
    seen.add(bound)
    resolver = context.resolver
    steps: list[ExprInFrame] = []
    if holds_number(node, wanted):
        yield _named(context, bound)
    elif isinstance(node, ir.Name):
        steps = list(resolver.definitions(node, frame, merge_callers=True))
    elif isinstance(node, ir.Call) and (callees := resolver.callees(node, frame)[:4]):
        entered = (resolver.enter(callee, node, frame) for callee in callees)
        steps = [ExprInFrame(result, inner) for inner in entered for result in inner.body.results]
    elif isinstance(node, ir.Choice):
        steps = [ExprInFrame(node.then, frame), ExprInFrame(node.otherwise, frame)]
    else:
        steps = [ExprInFrame(child, frame) for child in node.children() if child]
    for step in steps:
        yield from _trace(context, step, wanted, seen, depth + 1)


def _named(context: Context, bound: ExprInFrame) -> Origin:
    """The constant that a number is the whole value of, or else the number itself."""
    node = bound.node
    frame = context.resolver.frame(bound.frame.symbol)
    body = frame.body
    if body.value is node and frame.symbol.kind is not Kind.FUNCTION:
        return definition_origin(frame)
    holder = body.parents.get(node)
    if isinstance(holder, ir.Decl) and holder.value is node and not body.assignments(holder):
        return Origin(holder, frame, holder.name)
    if node in body.results and frame.symbol.definition.lines <= 12:
        return Origin(node, frame, frame.symbol.name)
    return Origin(node, frame)
