"""Uses of the hardware's own width that break: as a constant, and as CUB's default."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.warps import CUB_CLASSES
from cudascope.analysis.semantics.resolver import Frame
from cudascope.analysis.semantics.shims import native_mask
from cudascope.incremental.query import query
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Hazard
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check
from cudascope.rules.warp_size import rules
from cudascope.rules.warp_size.named import users_of


@check(rules.CONSTEXPR)
def constant_uses(context: Context) -> Iterator[Hazard]:
    for frame in context.frames(["warpSize"]):
        body = frame.body
        for name in body.named("warpSize"):
            mask = native_mask(context.resolver, name, frame)
            if mask and _needs_constant(context, name, frame, 0):
                message = "`warpSize` is used where a compile-time constant is needed."
                yield context.hazard(rules.CONSTEXPR, frame, name, message, mask=mask)


def _needs_constant(context: Context, node: ir.Node, frame: Frame, depth: int) -> bool:
    child = node
    for parent in frame.body.ancestors(node):
        if isinstance(parent, ir.Decl):
            return child in parent.dims or "constexpr" in parent.type.words
        if isinstance(parent, ir.Name) or parent in frame.body.code.attributes:
            return True
        if isinstance(parent, ir.If):
            return parent.keyword == "constexpr" and child is parent.test
        if not isinstance(parent, ir.Binary | ir.Unary | ir.Cast | ir.Choice | ir.Call):
            break
        child = parent
    symbol = frame.symbol
    if symbol.kind is not Kind.MACRO or symbol.definition.header or depth > 2:
        return False
    users = (context.resolver.frame(user) for user in users_of(context, symbol))
    return any(
        _needs_constant(context, n, f, depth + 1) for f in users for n in f.body.named(symbol.name)
    )


@query
def cub_defaults(context: Context, with_slots: list[Symbol]) -> list[Hazard]:
    return list(_cub_defaults(context, with_slots))


def _cub_defaults(context: Context, with_slots: list[Symbol]) -> Iterator[Hazard]:
    users = context.symbols(CUB_CLASSES)
    reached = context.reach.mask(with_slots) if users else 0
    for symbol in users:
        for found in context.warps.of(symbol):
            if found.source == "cub" and found.op == "collective" and found.width is None:
                is_near_32 = symbol in with_slots or context.reach.mask([symbol]) & reached
                if not is_near_32 and context.program.body(symbol).named("warpSize"):
                    # The code around it follows the hardware's width too.
                    continue
                yield context.hazard(
                    rules.CUB_DEFAULT,
                    context.resolver.frame(symbol),
                    found.node,
                    f"`{found.name}` is given no width, so it spans the hardware's warp.",
                    facts={"name": found.name},
                    confidence=None if is_near_32 else Confidence.LOW,
                )
