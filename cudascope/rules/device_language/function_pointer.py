"""Calls through function pointers in device code."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.device_code import is_run_on_device
from cudascope.analysis.gpu.function_pointers import FunctionPointers
from cudascope.analysis.semantics.provenance import spelled
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

FUNCTION_POINTER = Rule(
    id="device-function-pointer",
    category="device-language",
    title="Call through a function pointer in device code",
    explanation=(
        "Most targets must know every callee when they compile a kernel. A function that is passed "
        "as a template argument is known then, and is not reported."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "typedef float (*Activation)(float);\n"
            "__global__ void apply(Activation f, float *v) { v[0] = f(v[0]); }\n"
        ),
    ),
    quiet=(
        Example(
            "typedef float (*Activation)(float);\n"
            "template <Activation f> __global__ void apply(float *v) { v[0] = f(v[0]); }\n"
        ),
    ),
)


@check(FUNCTION_POINTER)
def function_pointers(context: Context) -> Iterator[Hazard]:
    pointers, hazards = FunctionPointers(context), []
    for symbol in pointers.users():
        if context.is_analysed(symbol) and is_run_on_device(context, symbol):
            frame = context.resolver.frame(symbol)
            for call in frame.body.all(ir.Call):
                if declared := pointers.read_by(call.callee, frame):
                    message = f"`{spelled(call.callee)}` is called through a function pointer."
                    hazards.append(
                        context.hazard(
                            FUNCTION_POINTER, frame, call, message, mask=context.conditions.device,
                            related=[RelatedLocation(declared, "the pointer")],
                        )
                    )  # fmt: skip
    return fold(context, hazards)
