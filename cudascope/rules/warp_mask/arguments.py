"""The masks that `_sync` functions are given."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.events import Collective, Evaluation
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at, in_order, named, related, subject_of

_ACTIVE = Example("__device__ int first(int v) { return __shfl_sync(__activemask(), v, 0); }\n")

NARROW_MASK = Rule(
    id="mask-32-bit",
    category="warp-mask",
    title="A 32-bit mask is given to a `_sync` function",
    explanation=(
        "The first argument of a `_sync` function has a bit for each lane that takes part. HIP "
        "wants 64 bits there on every GPU, and refuses a narrower type at compile time."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "#define FULL_MASK 0xffffffff\n"
            "__device__ int first(int v) { return __shfl_sync(FULL_MASK, v, 0); }\n"
        ),
    ),
    quiet=(_ACTIVE,),
)

HALF_WAVE = Rule(
    id="mask-half-wave",
    category="warp-mask",
    title="A 64-bit mask names only 32 lanes",
    explanation=(
        "Widening `0xffffffff` with a suffix or a cast satisfies the compiler, but sets no more "
        "bits. On 64 lanes the upper half then calls the function without being in its mask."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__device__ int first(int v) { return __shfl_sync(0xffffffffULL, v, 0); }\n"),),
    quiet=(_ACTIVE, Example("__device__ int first(int v) { return __shfl_sync(~0ull, v, 0); }\n")),
)

_LOW_HALF = (1 << 32) - 1


@instance_check(NARROW_MASK, HALF_WAVE)
def mask_arguments(context: Context, run: Evaluation) -> Iterator[Hazard]:
    for call in run.all(Collective):
        mask = call.mask
        if mask is None:
            continue
        if 1 < mask.type.bits <= 32:
            rule, sites = NARROW_MASK, [mask.typed_at or call.site]
        elif mask.constant == _LOW_HALF and run.threads > 32 and not call.path.dead:
            rule, sites = HALF_WAVE, in_order(each.site for each in mask.literals) or [call.site]
        else:
            continue
        for found in sites:
            site, name = named(context, found)
            what = f"`{name}`" if name else f"The mask of `{call.source.name}`"
            fault = "is a 32-bit mask" if name else "has 32 bits"
            fault = "has 64 bits, but sets only 32" if rule is HALF_WAVE else fault
            use = related(call.site, f"the mask of `{call.source.name}`")
            subject = subject_of(site, name)
            hazard = hazard_at(
                context, run, rule, site, f"{what} {fault}.", subject=subject, related=[use]
            )
            yield context.held_by(hazard, [call.site.symbol])
