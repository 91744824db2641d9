"""The project's atomics for old GPUs, which a target needs too but doesn't compile."""

from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.operands import parameter_type
from cudascope.model.hazard import Confidence, Facts, Hazard
from cudascope.model.index import FUNCTION
from cudascope.model.location import RelatedLocation
from cudascope.program.builds.switches import HIP, platforms_named
from cudascope.program.files import Symbol
from cudascope.rules.dialect.common import in_directive
from cudascope.rules.dialect.overloads import MISSING_OVERLOAD
from cudascope.rules.framework.check import check

_NAME = "atomicAdd"
_HALVES = frozenset({"half", "half2", "at::Half", "c10::Half"})


@check(MISSING_OVERLOAD)
def lost_fallbacks(context: Context) -> Iterator[Hazard]:
    """`defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700` is false on HIP, which lacks the overload."""
    conditions, hazards = context.conditions, {}
    own = [s for s in context.program.named(_NAME) if s.kind is FUNCTION and s.file.counted]
    halves = [symbol for symbol in own if _adds_halves(context, symbol)]
    if not conditions.hip or any(conditions.at(s.file, s.at) & conditions.hip for s in halves):
        return iter(())
    for symbol in halves:
        file, condition = symbol.file, conditions.text(symbol.file, symbol.at)
        # A test that names HIP is a port's own choice.
        if "__CUDA_ARCH__" not in condition or HIP in platforms_named(condition):
            continue
        branch = file.unit.branches[conditions.branch_at(file, symbol.at)]
        facts: Facts = {"name": _NAME, "operand": "fallback", "arguments": 2}
        message = f"The project's `{_NAME}` for halves is left out without `__CUDA_ARCH__`."
        hazard = in_directive(
            context, MISSING_OVERLOAD, file, branch.at, branch.body, message, _NAME, facts
        )
        related = (RelatedLocation(symbol.location, "the overload"),)
        hazards[file, branch.at] = replace(hazard, related=related, confidence=Confidence.MEDIUM)
    return iter(hazards.values())


def _adds_halves(context: Context, overload: Symbol) -> bool:
    frame = context.resolver.frame(overload)
    params = frame.body.code.params
    operand = parameter_type(context, params[0], frame) if params else None
    return operand is not None and operand.name in _HALVES
