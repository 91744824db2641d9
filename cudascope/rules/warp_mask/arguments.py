"""Traces the mask of each `_sync` call back to the place that gives it its width."""

from collections.abc import Iterator
from typing import NamedTuple

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.launches.dimensions import is_single_warp
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.model.hazard import Hazard, Rule
from cudascope.model.index import Kind
from cudascope.rules.framework.places import Gathered, named_place
from cudascope.rules.warp_mask import rules
from cudascope.rules.warp_mask.widths import narrow, wide

_FULL = 0xFFFFFFFF
_STANDARD_LIMITS = ("UINT_MAX", "UINT32_MAX")
_MAX_DEPTH = 10


class _Fault(NamedTuple):
    rule: Rule
    place: ExprInFrame
    mask: int


def mask_arguments(context: Context) -> Iterator[Hazard]:
    gathered = {rule.id: Gathered(context, rule) for rule in (rules.NARROW_MASK, rules.HALF_WAVE)}
    for symbol in context.warp_candidates():
        frame = context.resolver.frame(symbol)
        for call in context.warps.of(symbol):
            if call.lanes is None:
                continue
            where = call.native & context.program.compiled(symbol, call.node.at)
            use = related_at(frame, call.node, f"the mask of `{call.name}`")
            for rule, place, mask in _faults(
                context, ExprInFrame(call.lanes, frame), where, False, set()
            ):
                if rule is rules.HALF_WAVE and is_single_warp(context, symbol):
                    continue
                place, name = named_place(context, place)
                what = f"`{name}`" if name else f"The mask of `{call.name}`"
                fault = "is a 32-bit mask" if name else "has 32 bits"
                fault = "has 64 bits, but sets only 32" if rule is rules.HALF_WAVE else fault
                gathered[rule.id].add(place, name, f"{what} {fault}.", mask, symbol, use)
    for each in gathered.values():
        yield from each.hazards()


def _faults(
    context: Context,
    place: ExprInFrame,
    mask: int,
    is_widened: bool,
    seen: set[ExprInFrame],
    depth: int = 0,
) -> Iterator[_Fault]:
    """`is_widened` is set once the value has passed through a 64-bit type on its way."""
    node, frame = place
    if not mask or place in seen or depth > _MAX_DEPTH:
        return
    seen.add(place)

    def onwards(inner: ir.Node, scope: Frame, where: int, widened: bool) -> Iterator[_Fault]:
        where &= context.program.branch_mask(scope.symbol, inner.at)
        return _faults(context, ExprInFrame(inner, scope), where, widened, seen, depth + 1)

    for holder, sources in _holders(context, node, frame):
        where = mask & context.program.branch_mask(holder.frame.symbol, holder.node.at)
        types = context.types.of(*holder) if _is_typed(*holder) else []
        if not is_widened and where & narrow(types):
            yield _Fault(rules.NARROW_MASK, holder, where & narrow(types))
            where &= ~narrow(types)
        if types or not _is_typed(*holder):
            for source in sources:
                yield from onwards(*source, where, is_widened or bool(where & wide(types)))
    if isinstance(node, ir.Name) and node.id in _STANDARD_LIMITS:
        yield _Fault(rules.HALF_WAVE if is_widened else rules.NARROW_MASK, place, mask)
    if isinstance(node, ir.Name | ir.Cast) or _is_own_call(context, node, frame):
        return
    if isinstance(node, ir.Items) and len(node.items) == 1:
        yield from onwards(node.items[0], frame, mask, is_widened)
        return
    types = context.types.of(node, frame)
    if not is_widened and mask & narrow(types):
        yield _Fault(rules.NARROW_MASK, place, mask & narrow(types))
    elif not isinstance(node, ir.Choice):
        values = context.values.of(node, frame)
        # `~0u` is extended with zeros, and `~0` with ones.
        unsigned = narrow([each for each in types if each.name.startswith("u")])
        if half := mask & (values.get(_FULL, 0) | values.get(-1, 0) & unsigned):
            yield _Fault(rules.HALF_WAVE, place, half)


def _is_own_call(context: Context, node: ir.Node, frame: Frame) -> bool:
    return isinstance(node, ir.Call) and bool(context.resolver.callees(node, frame))


def _is_typed(node: ir.Node, frame: Frame) -> bool:
    """Whether it sets a type of its own, as a macro, its parameter and `auto` don't."""
    if isinstance(node, ir.Decl):
        deduced = (param.name for param in frame.body.code.template)
        return node.type.name.id not in ("auto", *deduced)
    return isinstance(node, ir.Cast | ir.Call)


def _holders(
    context: Context, node: ir.Node, frame: Frame
) -> Iterator[tuple[ExprInFrame, list[ExprInFrame]]]:
    """The declarations, casts and calls that an expression stands for, and what each is given."""
    resolver = context.resolver
    if isinstance(node, ir.Cast):
        yield ExprInFrame(node, frame), [ExprInFrame(node.value, frame)]
    elif isinstance(node, ir.Call):
        for callee in resolver.callees(node, frame)[:4]:
            inner = resolver.enter(callee, node, frame)
            results = [ExprInFrame(result, inner) for result in inner.body.results]
            is_macro = callee.kind is Kind.MACRO
            yield (
                ExprInFrame(inner.body.code.body, inner) if is_macro else ExprInFrame(node, frame),
                results,
            )
    elif isinstance(node, ir.Name):
        meaning = resolver.resolve(node, frame)
        for local in meaning.locals:
            yield (
                ExprInFrame(local, meaning.frame),
                list(resolver.definitions(node, frame, merge_callers=True)),
            )
        for symbol in meaning.symbols[:8]:
            inner = resolver.inside(symbol, node, frame)
            value = inner.body.value
            holder = inner.body.declaration or inner.body.code.body
            yield ExprInFrame(holder, inner), [ExprInFrame(value, inner)] if value else []
