"""The functions that fast math breaks."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.shims import native_mask
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check, device_definitions
from cudascope.rules.framework.repeats import first_on_each_line

FAST_MATH = Rule(
    id="fast-math",
    category="precision",
    title="A function that fast math breaks",
    explanation=(
        "Metal compiles with fast math unless told otherwise. Its `tanh` then gives NaN for "
        "large arguments, and tests for NaN or infinity may be optimised away. It only bites "
        "where such values occur."
    ),
    confidence=Confidence.LOW,
    fires=(Example("__global__ void squash(float *v) { v[0] = tanhf(v[0]); }\n"),),
    quiet=(
        Example("__global__ void squash(float *v) { v[0] = tanhf(fminf(v[0], 9.f)); }\n"),
        Example("float squash(float v) { return tanhf(v); }\n"),
    ),
)

_TANH = ("tanh", "tanhf", "__tanhf", "htanh")
_SPECIAL_TESTS = ("isnan", "isinf", "isfinite", "__isnanf", "__isinff", "__hisnan", "__hisinf")
_CLAMPS = ("fminf", "fmin", "min", "clamp")


@check(FAST_MATH, over=device_definitions(*_TANH, *_SPECIAL_TESTS))
def fast_math(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    return first_on_each_line(_calls(context, context.resolver.frame(symbol)))


def _calls(context: Context, frame: Frame) -> Iterator[Hazard]:
    for call in frame.body.all(ir.Call):
        if call.name not in (*_TANH, *_SPECIAL_TESTS) or not isinstance(call.callee, ir.Name):
            continue
        mask = native_mask(context.resolver, call.callee, frame)
        if not mask or not call.args or not context.on_device(call, frame):
            continue
        if call.name not in _TANH:
            message = f"`{call.name}` looks for a value that fast math assumes away."
        elif _is_bounded(context, call.args[0], frame):
            continue
        else:
            message = f"Nothing bounds the argument of `{call.name}`."
        types = context.types.of(call.args[0], frame)
        is_double = {each.name for each in types} == {"double"} and call.name != "tanhf"
        around = (each for each in frame.body.ancestors(call) if isinstance(each, ir.Call))
        facts: dict[str, str | bool] = {
            "name": call.name,
            "double": is_double,
            "asserted": any("assert" in each.name.lower() for each in around),
        }
        yield context.hazard(FAST_MATH, frame, call, message, mask=mask, facts=facts)


def _is_bounded(context: Context, node: ir.Node, frame: Frame) -> bool:
    found = context.origins.of(node, frame, _operands)
    return all(_is_clamp(each.node) or context.values.exact(*each) is not None for each in found)


def _is_clamp(node: ir.Node) -> bool:
    return isinstance(node, ir.Call) and node.name in _CLAMPS


def _operands(node: ir.Node, frame: Frame) -> tuple[ir.Node, ...] | None:
    """The larger of two values is bounded if both are. A clamp isn't looked into."""
    if isinstance(node, ir.Call) and node.name in ("fmaxf", "fmax", "max"):
        return node.args
    return () if _is_clamp(node) else None
