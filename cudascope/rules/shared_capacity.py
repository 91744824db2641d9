"""Each kernel instance's shared memory, summed, against the targets' limits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf

from msgspec.structs import replace

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.dataflow.domains.bounds import choices, largest, upper_bound
from cudascope.analysis.dataflow.events import Declaration, Evaluation
from cudascope.analysis.gpu import shared_needs
from cudascope.analysis.gpu.shared_needs import Request
from cudascope.analysis.gpu.shared_roles import WIDEST_ELEMENT
from cudascope.analysis.launches.opt_ins import DEFAULT_BYTES, opt_ins_of
from cudascope.analysis.semantics.frames import ExprInFrame
from cudascope.analysis.semantics.provenance import definitions_behind, expanded
from cudascope.analysis.switches import Switches
from cudascope.model.hazard import Confidence, Example, Facts, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.program.kernels import KernelDefinition
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.merging import joined
from cudascope.rules.framework.sites import related

SHARED_CAPACITY = Rule(
    id="shared-capacity",
    category="shared-capacity",
    title="More shared memory than a block gets",
    explanation=(
        "A block gets 48 KiB on NVIDIA without asking, and more by opting in. It gets 64 KiB on "
        "most AMD GPUs, 32 KiB on Apple's and 16 KiB in WebGPU. The sum covers the arrays in the "
        "kernel and its helpers, and what the launch adds. Where the launch's size isn't constant, "
        "the expression is shown with low confidence."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void blur(float *v) {\n"
            "  __shared__ float rows[80][128];\n"
            "  v[0] = rows[0][threadIdx.x];\n"
            "}\n"
        ),
    ),
    quiet=(
        Example("__global__ void blur(float *v) { __shared__ float row[128]; v[0] = row[0]; }\n"),
    ),
)

#: Related places of each kind that a finding lists.
_LISTED = 12
_Arrays = Sequence[tuple[int, Declaration]]


def _worst(context: Context, hazards: list[Hazard]) -> Iterator[Hazard]:
    """For each kernel and target: its largest sum, and its first launch of an unknown size."""
    groups: dict[tuple[str, bool], list[Hazard]] = defaultdict(list)
    for hazard in hazards:
        groups[hazard.cause, "bytes" in hazard.facts].append(hazard)
    for group in groups.values():
        group.sort(key=lambda each: (-int(each.facts.get("bytes", 0)), each.facts["rank"]))
        is_tuned = any(each.facts.get("tuned") for each in group)
        taken: frozenset[str] = frozenset()
        by_size: dict[object, list[Hazard]] = defaultdict(list)
        for hazard in group:
            if targets := hazard.targets - taken:
                taken |= targets
                facts = {key: value for key, value in hazard.facts.items() if key != "rank"}
                facts |= {"tuned": is_tuned} if "tuned" in facts else {}
                by_size[facts.get("bytes")].append(replace(hazard, targets=targets, facts=facts))
        yield from map(joined, by_size.values())


@instance_check(SHARED_CAPACITY, merge=_worst)
def shared_capacity(context: Context, run: Evaluation) -> Iterator[Hazard]:
    arrays = shared_needs.static_arrays(run)
    kernel = context.program.kernel_of.get(run.root)
    if kernel is None:
        # No instance was followed into this code, so only its own arrays are summed.
        for number in context.reach.kernels([run.root]) if arrays else ():
            yield from _sum(context, run, context.program.kernels[number], arrays, None, [])
        return
    launches = shared_needs.launch_requests(context, run, kernel)
    # Asking for more than the device has fails, whatever the launch then takes.
    requests = [*launches, *shared_needs.opt_in_requests(context, run, kernel)]
    yield from _sum(context, run, kernel, arrays, None, requests)
    for request in requests:
        if largest(request.size):
            yield from _sum(context, run, kernel, arrays, request, requests)
    unknown = [each for each in launches if None in choices(each.size)]
    is_open = unknown and not opt_ins_of(context, kernel)
    if is_open and shared_needs.has_dynamic_array(context, run, kernel):
        for request in unknown:
            yield from _open_size(context, kernel, arrays, request)


def _sum(
    context: Context,
    run: Evaluation,
    kernel: KernelDefinition,
    arrays: _Arrays,
    request: Request | None,
    requests: Sequence[Request],
) -> Iterator[Hazard]:
    static, dynamic = sum(size for size, _ in arrays), largest(request.size) if request else 0
    total = static + dynamic
    is_tuned = total > DEFAULT_BYTES and bool(opt_ins_of(context, kernel))
    facts: Facts = {"bytes": total, "tuned": is_tuned}
    if not total or not (is_tuned or any(context.effects(SHARED_CAPACITY, facts))):
        return
    places = [related(each.site, f"`{each.name}`: {n:,} bytes") for n, each in arrays[:_LISTED]]
    if request:
        node, symbol = request.place.node, request.place.frame.symbol
        others = [*dict.fromkeys(each.place for each in requests if each.place != request.place)]
        places += [related_at(each.frame, each.node, "also sizes it") for each in others[:_LISTED]]
        places += definitions_behind(context.resolver, *request.expression)
    else:
        node, symbol = arrays[0][1].site.node, arrays[0][1].site.symbol
        places = [*places[1:], RelatedLocation(kernel.location, "the kernel")]
    is_exact = run.is_kernel and (not request or request.size.constant is not None)
    parts = f": {static:,} static and {dynamic:,} dynamic" if static and dynamic else ""
    bound = "" if is_exact else "up to "
    hazard = context.hazard(
        SHARED_CAPACITY,
        symbol,
        node,
        f"`{kernel.name}` needs {bound}{total:,} bytes of shared memory{parts}.",
        mask=context.conditions.both_passes(request.configs if request else run.configs),
        subject=kernel.name,
        cause=kernel.id,
        facts={**facts, "rank": request.rank if request else -1},
        related=places,
        confidence=None if is_exact else Confidence.MEDIUM,
    )
    sizes = [request.expression] if request else []
    sizes += (
        ExprInFrame(e.site.node, context.resolver.frame(e.site.symbol)) for _, e in arrays[:1]
    )
    option = hazard.option or max(context.analysis(Switches).of_largest(*each) for each in sizes)
    yield context.held_by(replace(hazard, option=option), kernel.symbols)


def _open_size(
    context: Context, kernel: KernelDefinition, arrays: _Arrays, request: Request
) -> Iterator[Hazard]:
    """Without an opt-in it stays within 48 KiB, which is still more than some targets have."""
    static = sum(size for size, _ in arrays)
    most = static + upper_bound(request.size, request.block, WIDEST_ELEMENT)
    if most == inf or any(context.effects(SHARED_CAPACITY, {"bytes": int(most)})):
        expression = expanded(context.resolver, *request.expression)
        yield context.hazard(
            SHARED_CAPACITY,
            request.place.frame,
            request.place.node,
            f"`{kernel.name}` is launched with `{expression}` bytes of shared memory.",
            mask=context.conditions.both_passes(request.configs),
            subject=kernel.name,
            cause=kernel.id,
            facts={"expression": expression, "rank": request.rank},
            related=definitions_behind(context.resolver, *request.expression),
            holders=kernel.symbols,
            confidence=Confidence.LOW,
        )
