"""Maths functions that device code calls and that some targets lack."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check, device_definitions
from cudascope.rules.framework.repeats import fold_by_cause

MISSING_MATH = Rule(
    id="missing-math",
    category="device-language",
    title="Maths function that the target lacks",
    explanation=(
        "CUDA has all of C's maths functions and adds its own, such as `erfinv` and `normcdf`. "
        "Metal and the shader languages also lack several of C's, among them `erf`, `log1p` and "
        "`expm1`. The obvious formulas for those lose precision near zero."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void gelu(float *v) { v[0] *= 1.0f + erff(v[0]); }\n"),),
    quiet=(Example("__global__ void grow(float *v) { v[0] *= 1.0f + expf(v[0]); }\n"),),
)

#: Each spelling, with the function's plain name and the standard that it comes from.
_FUNCTIONS = {
    name + suffix: (name, origin)
    for origin, names in grammar("maths").items()
    for name in names
    for suffix in ("", "f")
}


@check(MISSING_MATH, over=device_definitions(*_FUNCTIONS), merge=fold_by_cause)
def missing_maths(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    for call in frame.body.all(ir.Call):
        callee = call.callee
        if not isinstance(callee, ir.Name) or callee.id not in _FUNCTIONS:
            continue
        if callee.qualified.removeprefix("::").removeprefix("std::") != callee.id:
            continue
        meaning = context.resolver.resolve(callee, frame)
        # A wrapper of the same name, as for another type, still calls the library's function.
        is_own = meaning.locals or (meaning.symbols and symbol.name != callee.id)
        if not is_own and context.on_device(call, frame):
            name, origin = _FUNCTIONS[callee.id]
            yield context.hazard(
                MISSING_MATH, frame, callee, f"Device code calls `{callee.id}`.",
                subject=name, cause=name, facts={"function": name, "origin": origin},
            )  # fmt: skip
