"""Finds double constants that pull float arithmetic into double."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.double_constants import (
    STANDARD_DOUBLES,
    double_constants,
    is_double,
    widens,
)
from cudascope.analysis.semantics.frames import ExprInFrame
from cudascope.analysis.text_filters import double_literal_holders
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.rules.framework.check import check
from cudascope.rules.framework.places import Gathered, name_of
from cudascope.rules.framework.repeats import first_on_each_line

DOUBLE_LITERAL = Rule(
    id="double-literal",
    category="precision",
    title="A double literal widens float arithmetic",
    explanation=(
        "A literal without an `f`, or a constant such as `M_PI`, is a double, and so is any "
        "arithmetic on it. That is rarely meant, and a suffix fixes it. One that is converted "
        "at compile time, as in `float half = 0.5`, costs nothing."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void scale(float *v) { v[threadIdx.x] *= 0.1; }\n"),),
    quiet=(
        Example("__global__ void scale(float *v) { v[threadIdx.x] *= 0.1f; }\n"),
        Example("double seconds(long ticks) { return ticks * 1e-9; }\n"),
        Example("__global__ void clear(float *v) { v[threadIdx.x] = 0.0; }\n"),
    ),
)


@check(DOUBLE_LITERAL)
def double_literals(context: Context) -> Iterator[Hazard]:
    mentions = context.program.mentions
    symbols = mentions.among(STANDARD_DOUBLES).union(double_literal_holders(context))
    constants = double_constants(context, symbols)
    names = {constant.name for constant in constants}
    symbols.update(mentions.of(names))
    gathered = Gathered(context, DOUBLE_LITERAL)
    code = (s for s in symbols if s.kind in (Kind.FUNCTION, Kind.MACRO) and s not in constants)
    for frame in context.device_code(code):
        symbol, body = frame.symbol, frame.body
        leaves: list[ir.Node] = [*body.all(ir.Number), *body.all(ir.Name)]
        for node in leaves:
            named = []
            if isinstance(node, ir.Name) and node.id in names:
                named = [s for s in context.resolver.resolve(node, frame).symbols if s in constants]
            if not (named or is_double(node)) or not widens(context, node, frame):
                continue
            mask = context.program.compiled(symbol, node.at)
            for constant in named:
                gathered.add(
                    ExprInFrame(name_of(constant), context.resolver.frame(constant)),
                    constant.name,
                    f"`{constant.name}` is a double, which widens float arithmetic in device code.",
                    mask,
                    symbol,
                    related_at(frame, node, f"used in `{symbol.name}`"),
                )
            if not named:
                message = "A double constant widens the arithmetic on this line."
                gathered.add(ExprInFrame(node, frame), "", message, mask, symbol)
    return first_on_each_line(gathered.hazards())
