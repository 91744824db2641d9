"""`warpSize` where a constant is needed."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.shims import native_mask
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import MACRO
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check, definitions
from cudascope.rules.warp_size.widths import PORTABLE

CONSTEXPR = Rule(
    id="warp-size-constexpr",
    category="warp-size",
    title="`warpSize` is used as a compile-time constant",
    explanation=(
        "Older ROCm releases made `warpSize` a constant, and code came to size arrays and fill "
        "template arguments with it. From ROCm 7 it is known only at run time, so that code stops "
        "building."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void f(int *v) { __shared__ int slot[1024 / warpSize]; v[0] = slot[0]; }\n"
        ),
    ),
    quiet=(PORTABLE,),
)


@check(CONSTEXPR, over=definitions("warpSize"))
def constant_uses(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    for name in frame.body.named("warpSize"):
        mask = native_mask(context.resolver, name, frame)
        if mask and _needs_constant(context, symbol, name, set()):
            message = "`warpSize` is used where a compile-time constant is needed."
            yield context.hazard(CONSTEXPR, frame, name, message, mask=mask)


def _needs_constant(context: Context, symbol: Symbol, node: ir.Node, seen: set[Symbol]) -> bool:
    body = context.program.body(symbol)
    for parent in body.ancestors(node):
        if isinstance(parent, ir.Decl):
            return node in parent.dims or "constexpr" in parent.type.words
        if isinstance(parent, ir.Name) or parent in body.code.attributes:
            return True
        if isinstance(parent, ir.If):
            return parent.keyword == "constexpr" and node is parent.test
        if not isinstance(parent, ir.Binary | ir.Unary | ir.Cast | ir.Choice | ir.Call):
            break
        node = parent
    if symbol.kind is not MACRO or body.code.params or symbol in seen:
        return False
    seen.add(symbol)
    return any(
        _needs_constant(context, user, name, seen)
        for user in context.users_of(symbol)
        for name in context.program.body(user).named(symbol.name)
    )
