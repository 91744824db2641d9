"""Each kernel's shared memory, summed, against the targets' limits."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.shared_arrays import SharedArray
from cudascope.analysis.gpu.shared_sizes import (
    OptIn,
    arrays_by_kernel,
    instance,
    opt_ins,
    static_sizes,
    upper_bound,
)
from cudascope.analysis.semantics.constants import Possible
from cudascope.analysis.semantics.provenance import definitions_behind, expanded
from cudascope.analysis.semantics.resolver import ExprInFrame
from cudascope.model.hazard import Confidence, Example, Facts, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.program.kernels import KernelDefinition
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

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
_STAGE = "__global__ void stage(float *v) { extern __shared__ float s[]; v[0] = s[0]; }\n"
SHARED_OPT_IN = Rule(
    id="shared-opt-in",
    category="shared-capacity",
    title="Opt-in to a large block of shared memory",
    explanation=(
        "A kernel raises its limit only to go beyond 48 KiB. The size isn't constant here, so it "
        "has to be checked against the target's limit, or chosen from that limit at run time. A "
        "constant size is reported as `shared-capacity`."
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

_MAX_LAUNCHES = 32
_MAX_ARRAYS = 12


class _Request(NamedTuple):
    """One way that a kernel is run. `place` asks for the dynamic `size`, if anything does."""

    static: list[tuple[SharedArray, Possible]]
    place: ExprInFrame | None = None
    size: ExprInFrame | None = None
    block: ExprInFrame | None = None
    mask: int = -1


class _Need(NamedTuple):
    """`arrays` is largest first. It isn't `exact` where only some of the sizes are known."""

    bytes: int
    dynamic: int
    exact: bool
    arrays: list[tuple[int, SharedArray]]
    request: _Request


@check(SHARED_CAPACITY, SHARED_OPT_IN)
def shared_capacity(context: Context) -> Iterator[Hazard]:
    arrays = arrays_by_kernel(context)
    raised: dict[KernelDefinition, list[OptIn]] = defaultdict(list)
    unbounded = []
    for opt_in in opt_ins(context):
        for kernel in opt_in.kernels:
            raised[kernel].append(opt_in)
        if not opt_in.kernels or None in context.values.on_cuda(*opt_in.size, merge_callers=True):
            unbounded.append(_opt_in(context, opt_in))
    yield from fold(context, unbounded, lambda hazard: hazard.message)
    for kernel in sorted({*arrays, *raised}, key=lambda kernel: kernel.symbol.id):
        if kernel.symbol in context.program.kernel_numbers:
            requests = _requests(context, kernel, arrays.get(kernel, []), raised.get(kernel, []))
            yield from _sums(context, kernel, requests, raised.get(kernel, []))
            if kernel not in raised and any(array.dynamic for array in arrays[kernel]):
                yield from _open_size(context, kernel, requests)


def _requests(
    context: Context, kernel: KernelDefinition, arrays: list[SharedArray], raised: list[OptIn]
) -> list[_Request]:
    found = []
    for launch in context.launches.of(kernel)[:_MAX_LAUNCHES]:
        static = static_sizes(context, arrays, instance(context, launch))
        size, block = launch.config.get("shared"), launch.config.get("block")
        found.append(_Request(static, size and ExprInFrame(launch.node, launch.frame), size, block))
    found = found or [
        _Request(static_sizes(context, arrays, context.resolver.frame(kernel.symbol)))
    ]
    # Asking for more than the device has fails, whatever the launch then takes.
    return found + [
        _Request(found[0].static, each.place, each.size, mask=each.mask) for each in raised
    ]


def _sums(
    context: Context, kernel: KernelDefinition, requests: list[_Request], raised: list[OptIn]
) -> Iterator[Hazard]:
    """Sizes may depend on the target, so targets are grouped by what the kernel needs there."""
    needs: dict[int, _Need] = {}
    masks: dict[int, int] = defaultdict(int)
    for compiler in context.conditions.compilers:
        mask = context.conditions.of_target(compiler.name)
        each = (_need(context, request, mask) for request in requests)
        worst = max(each, key=lambda need: need.bytes)
        needs.setdefault(worst.bytes, worst)
        masks[worst.bytes] |= mask
    for total, need in needs.items():
        facts: Facts = {"bytes": total, "tuned": bool(raised)}
        if total and (raised or any(context.effects(SHARED_CAPACITY, facts))):
            yield _too_much(context, kernel, need, masks[total], facts, requests)


def _need(context: Context, request: _Request, mask: int) -> _Need:
    def is_compiled(place: ExprInFrame) -> int:
        return mask & context.program.compiled(place.frame.symbol, place.node.at)

    # Namesakes in one definition are alternatives, in the branches of an `#if` or `if constexpr`.
    arrays: dict[tuple[str, str], tuple[int, SharedArray]] = {}
    exact = True
    for array, sizes in request.static:
        if is_compiled(ExprInFrame(array.decl, array.frame)):
            size, is_only = _largest(sizes, mask & context.conditions.device)
            key = (array.frame.symbol.qualified, array.decl.name)
            arrays[key] = max(arrays.get(key, (0, array)), (size, array), key=lambda each: each[0])
            exact &= is_only or not size
    dynamic = 0
    if request.place and request.size and request.mask & is_compiled(request.place):
        sizes = context.values.of(*request.size, merge_callers=True)
        dynamic, is_only = _largest(sizes, mask & context.conditions.host)
        exact &= is_only or not dynamic
    ordered = sorted((each for each in arrays.values() if each[0]), key=lambda each: -each[0])
    return _Need(dynamic + sum(size for size, _ in ordered), dynamic, exact, ordered, request)


def _largest(sizes: Possible, mask: int) -> tuple[int, bool]:
    """The largest known size, and whether there can be no other."""
    live = [size for size, where in sizes.items() if where & mask]
    return int(max((size for size in live if size and size > 0), default=0)), len(live) == 1


def _too_much(
    context: Context,
    kernel: KernelDefinition,
    need: _Need,
    mask: int,
    facts: Facts,
    requests: list[_Request],
) -> Hazard:
    related = [related_at(a.frame, a.decl, f"`{a.decl.name}`: {n:,} bytes") for n, a in need.arrays]
    del related[_MAX_ARRAYS:]
    place, size = need.request.place, need.request.size
    if need.dynamic and place and size:
        others = [r.place for r in requests if r.place and r.place != place][:_MAX_ARRAYS]
        related += [related_at(other.frame, other.node, "also sizes it") for other in others]
        related += definitions_behind(context.resolver, *size)
    else:
        place = ExprInFrame(need.arrays[0][1].decl, need.arrays[0][1].frame)
        related = [*related[1:], RelatedLocation(kernel.location, "the kernel")]
    static = need.bytes - need.dynamic
    parts = f": {static:,} static and {need.dynamic:,} dynamic" if static and need.dynamic else ""
    bound = "" if need.exact else "up to "
    hazard = context.hazard(
        SHARED_CAPACITY,
        place.frame,
        place.node,
        f"`{kernel.name}` needs {bound}{need.bytes:,} bytes of shared memory{parts}.",
        mask=mask,
        subject=kernel.name,
        cause=kernel.id,
        facts=facts,
        related=related,
        confidence=None if need.exact else Confidence.MEDIUM,
    )
    return context.held_by(hazard, kernel.symbols)


def _open_size(
    context: Context, kernel: KernelDefinition, requests: list[_Request]
) -> Iterator[Hazard]:
    """Without an opt-in it stays within 48 KiB, which is still more than some targets have."""
    for request in requests:
        _, place, size, block, _ = request
        if place and size and None in context.values.on_cuda(*size, merge_callers=True):
            static = _need(context, _Request(request.static), context.conditions.cuda).bytes
            most = upper_bound(context, size, block)
            if most and not any(context.effects(SHARED_CAPACITY, {"bytes": static + most})):
                continue
            expression = expanded(context.resolver, *size)
            yield context.hazard(
                SHARED_CAPACITY,
                place.frame,
                place.node,
                f"`{kernel.name}` is launched with `{expression}` bytes of shared memory.",
                subject=kernel.name,
                cause=kernel.id,
                facts={"expression": expression},
                related=definitions_behind(context.resolver, *size),
                holders=kernel.symbols,
                confidence=Confidence.LOW,
            )
            return


def _opt_in(context: Context, opt_in: OptIn) -> Hazard:
    kernels, size, place, api, mask = opt_in
    expression = expanded(context.resolver, *size)
    who = f"`{kernels[0].symbol.name}`" if kernels else "A kernel"
    launches = (each for kernel in kernels for each in context.launches.locations(kernel))
    related = [RelatedLocation(each, "a launch") for each in launches][:4]
    related += [related_at(api.frame, api.node, "the opt-in")] if api.node is not place.node else []
    return context.hazard(
        SHARED_OPT_IN,
        place.frame,
        place.node,
        f"{who} opts in to `{expression}` bytes of shared memory.",
        mask=mask,
        subject=kernels[0].symbol.name if kernels else "",
        cause=kernels[0].id if kernels else "",
        facts={"expression": expression},
        related=[*definitions_behind(context.resolver, *size), *related],
        holders=[symbol for kernel in kernels for symbol in kernel.symbols],
        # A size that is the device's own limit adapts to the target.
        confidence=Confidence.LOW if "optin" in expression.lower() else None,
    )
