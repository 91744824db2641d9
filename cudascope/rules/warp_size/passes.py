"""A width that a target's host pass and device pass define differently."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.values import Site
from cudascope.analysis.semantics.resolver import is_value
from cudascope.analysis.widths.hints import host_uses
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check
from cudascope.rules.framework.sites import named, related

HOST_DEVICE = Rule(
    id="warp-size-host-device",
    category="warp-size",
    title="The warp width differs between host and device code",
    explanation=(
        "The width is chosen by a macro that only the device pass defines, such as `__GFX9__`. "
        "Host code that uses it sees the other value, and sizes launches and buffers for a warp "
        "that the kernel doesn't have."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "#ifdef __GFX9__\n#define LANES 64\n#else\n#define LANES 32\n#endif\n"
            "__global__ void rows(int *out) { out[threadIdx.x / LANES] = 0; }\n"
            "void run(int *out) { rows<<<1, 4 * LANES>>>(out); }\n"
        ),
    ),
    quiet=(
        Example(
            "#ifdef __HIP_PLATFORM_AMD__\n#define LANES 64\n#else\n#define LANES 32\n#endif\n"
            "__global__ void rows(int *out) { out[threadIdx.x / LANES] = 0; }\n"
            "void run(int *out) { rows<<<1, 4 * LANES>>>(out); }\n"
        ),
    ),
)


def _redefined(context: Context) -> list[Symbol]:
    """The constants of 32 or 64 that have another definition."""
    values = filter(is_value, context.symbols(["32", "64", "32u", "64u", "32U", "64U"]))
    return [each for each in values if len(context.program.names.lookup(each.name, each)) > 1]


@check(HOST_DEVICE, over=_redefined)
def split_widths(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    program, conditions = context.program, context.conditions
    values = {}
    for each in program.names.lookup(symbol.name, symbol):
        value = program.body(each).value
        if isinstance(value, ir.Number) and value.value in (32, 64):
            values[each] = value.value
    others = [program.branch_mask(each) for each in values if values[each] != values.get(symbol)]
    own = program.branch_mask(symbol)
    split = own & conditions.host & ~(own >> 1) & ~conditions.cuda
    split &= sum({(mask & conditions.device) >> 1 for mask in others})
    uses = host_uses(context, symbol) if split and symbol in values else []
    if uses and (value := program.body(symbol).value):
        site, name = named(context, Site(symbol, value))
        message = (
            f"`{name}` is {values[symbol]} in host code, while device code sees another definition."
        )
        places = [related(use, "used on the host") for use in uses]
        yield context.hazard(HOST_DEVICE, symbol, site.node, message, mask=split, related=places)
