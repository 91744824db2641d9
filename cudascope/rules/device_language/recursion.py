"""Device functions that call themselves, directly or through others."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.call_cycles import possible_cycles
from cudascope.analysis.gpu.recursion import Cycle, cycles_among
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check

RECURSION = Rule(
    id="device-recursion",
    category="device-language",
    title="Recursion in device code",
    explanation=(
        "SYCL and the shader languages give a thread no call stack, so a function can't call "
        "itself, directly or through others. A call of another overload, or a template that "
        "counts down while compiling, is not recursion."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__device__ int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }\n"),),
    quiet=(
        Example(
            "template <int N> __device__ float power(float x) {\n"
            "  if constexpr (N == 0) return 1.f; else return x * power<N - 1>(x);\n"
            "}\n"
        ),
    ),
)

_MAX_RELATED = 12


@check(RECURSION, over=possible_cycles)
def recursion(context: Context, functions: tuple[Symbol, ...]) -> Iterator[Hazard]:
    for cycle in cycles_among(context, functions):
        yield _hazard(context, cycle)


def _hazard(context: Context, cycle: Cycle) -> Hazard:
    (call, frame), *others = cycle.calls
    symbol = frame.symbol
    names = [f"`{each.name}`" for each in cycle.functions if each is not symbol]
    more = f" and {len(names) - _MAX_RELATED} more" if len(names) > _MAX_RELATED else ""
    through = ", ".join(names[:_MAX_RELATED]) + more
    related = [related_at(scope, other, "also part of the recursion") for other, scope in others]
    return context.hazard(
        RECURSION,
        frame,
        call,
        f"`{symbol.name}` calls itself{' through ' + through if through else ''}.",
        mask=context.conditions.device,
        related=[RelatedLocation(symbol.location, "the function"), *related[:_MAX_RELATED]],
        holders=cycle.functions,
        # A constexpr function may only ever be evaluated while compiling.
        confidence=Confidence.LOW if "constexpr" in context.program.specifiers.of(symbol) else None,
    )
