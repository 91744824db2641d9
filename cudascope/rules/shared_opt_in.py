"""Opt-ins to more shared memory, whose size isn't constant."""

from collections.abc import Iterator
from math import inf

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.dataflow.domains.bounds import choices
from cudascope.analysis.launches.opt_ins import DEFAULT_BYTES, OptIn, asked, opt_ins
from cudascope.analysis.semantics.provenance import definitions_behind, expanded
from cudascope.model.bitsets import ConfigSet
from cudascope.model.hazard import Confidence, Effect, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold
from cudascope.rules.shared_capacity import SHARED_CAPACITY

_STAGE = "__global__ void stage(float *v) { extern __shared__ float s[]; v[0] = s[0]; }\n"
SHARED_OPT_IN = Rule(
    id="shared-opt-in",
    category="shared-capacity",
    title="Opt-in to a large block of shared memory",
    explanation=(
        "A kernel raises its limit only to go beyond 48 KiB. The size isn't constant here, so it "
        "has to be checked against the target's limit, or chosen from that limit at run time. A "
        "constant size is reported as `shared-capacity`, and one with an upper bound only for the "
        "targets that have less than that."
    ),
    confidence=Confidence.MEDIUM,
    fires=(
        Example(
            _STAGE + "void prepare(int n) {\n"
            "  cudaFuncSetAttribute(stage, cudaFuncAttributeMaxDynamicSharedMemorySize, n * 512);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            _STAGE + "void prepare() {\n"
            "  cudaFuncSetAttribute(stage, cudaFuncAttributePreferredSharedMemoryCarveout, 50);\n"
            "}\n"
        ),
    ),
)


@check(SHARED_OPT_IN)
def shared_opt_ins(context: Context) -> Iterator[Hazard]:
    found = [_hazard(context, each, _exposed(context, each)) for each in opt_ins(context)]
    return fold(context, found, lambda hazard: hazard.message)


def _exposed(context: Context, opt_in: OptIn) -> ConfigSet:
    """The configurations in which it may ask for too much, unless `shared-capacity` judges that."""
    ways, conditions = asked(context, opt_in), context.conditions
    mask = 0 if ways else -1
    for each in ways:
        if each.is_dead or (opt_in.kernels and None not in choices(each.size)):
            continue
        short = -1
        if each.most != inf:
            effects = context.effects(SHARED_CAPACITY, {"bytes": int(each.most)})
            minding = (t for t, effect in zip(context.targets, effects, strict=True) if effect)
            short = sum(conditions.of_target(target.name) for target in minding)
            short |= conditions.cuda if each.most > DEFAULT_BYTES else 0
        mask |= short & conditions.both_passes(each.configs)
    return mask & opt_in.mask


def _hazard(context: Context, opt_in: OptIn, mask: ConfigSet) -> Hazard:
    kernels, size, place, api, _ = opt_in
    expression = expanded(context.resolver, *size)
    who = f"`{kernels[0].symbol.name}`" if kernels else "A kernel"
    launches = (each for kernel in kernels for each in context.launches.locations(kernel))
    related = [RelatedLocation(each, "a launch") for each in launches][:4]
    related += [related_at(api.frame, api.node, "the opt-in")] if api.node is not place.node else []
    facts = {"expression": expression}
    # A size that is the device's own limit adapts to the target, and any other may turn out to fit.
    is_doubtful = "optin" in expression.lower() or Effect.BLOCKED in context.effects(
        SHARED_OPT_IN, facts
    )
    return context.hazard(
        SHARED_OPT_IN,
        place.frame,
        place.node,
        f"{who} opts in to `{expression}` bytes of shared memory.",
        mask=mask,
        subject=kernels[0].symbol.name if kernels else "",
        cause=kernels[0].id if kernels else "",
        facts=facts,
        related=[*definitions_behind(context.resolver, *size), *related],
        holders=[symbol for kernel in kernels for symbol in kernel.symbols],
        confidence=Confidence.LOW if is_doubtful else None,
    )
