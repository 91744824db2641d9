"""The sizes of blocks and grids, and the occupancy hint."""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import prod
from operator import or_

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.bounds import largest
from cudascope.analysis.dataflow.domains.values import Value
from cudascope.analysis.gpu.attributes import attributes
from cudascope.analysis.launches.find import KernelLaunch
from cudascope.analysis.launches.sizes import SizedLaunch, sized_launches
from cudascope.analysis.semantics.provenance import definitions_behind, spelled
from cudascope.analysis.switches import Switches
from cudascope.model.hazard import Confidence, Effect, Example, Facts, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.kernels import KernelDefinition
from cudascope.rules.framework.api_hazards import macro_uses
from cudascope.rules.framework.check import check, launched_kernels
from cudascope.rules.framework.merging import by_place
from cudascope.rules.framework.repeats import fold

#: None is an extent that isn't constant.
Shape = tuple[int | None, ...]

LAUNCH_BOUNDS = Rule(
    id="launch-bounds-occupancy",
    category="launch-config",
    title="Occupancy hint in `__launch_bounds__`",
    explanation=(
        "The second argument asks for so many blocks on each multiprocessor. HIP reads the same "
        "number as waves on each execution unit, so the compiler gets another register budget "
        "than was meant, and may spill. A hint of 1 asks for nothing, and is not reported."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void __launch_bounds__(128, 4) clear(int *v) { v[0] = 0; }\n"),),
    quiet=(Example("__global__ void __launch_bounds__(128) clear(int *v) { v[0] = 0; }\n"),),
)
_CLEAR = (
    "__global__ void clear(char *v) { v[blockIdx.x * size_t(blockDim.x) + threadIdx.x] = 0; }\n"
)
BLOCK_SIZE = Rule(
    id="block-size",
    category="launch-config",
    title="Block larger than a target allows",
    explanation=(
        "CUDA always allows 1,024 threads in a block. Vulkan and WebGPU promise 256, and on Metal "
        "the limit falls as a kernel uses more registers. A size that is counted in warps also "
        "doubles where they have 64 lanes."
    ),
    confidence=Confidence.HIGH,
    fires=(Example(_CLEAR + "void run(char *v) { clear<<<8, 1024>>>(v); }\n"),),
    quiet=(Example(_CLEAR + "void run(char *v) { clear<<<8, 128>>>(v); }\n"),),
)
GRID_SIZE = Rule(
    id="grid-size",
    category="launch-config",
    title="Grid larger than a target allows",
    explanation=(
        "CUDA limits the number of blocks. HIP, SYCL and Metal count the threads along a dimension "
        "in 32 bits, so a grid of 2^32 threads wraps or fails, and the graphics APIs promise only "
        "65,535 blocks each way. Grids of a constant size are checked."
    ),
    confidence=Confidence.HIGH,
    fires=(Example(_CLEAR + "void run(char *v) { clear<<<1 << 25, 256>>>(v); }\n"),),
    quiet=(Example(_CLEAR + "void run(char *v) { clear<<<1 << 10, 256>>>(v); }\n"),),
)


@check(BLOCK_SIZE, GRID_SIZE, over=launched_kernels, merge=fold)
def launch_sizes(context: Context, kernel: KernelDefinition) -> Iterator[Hazard]:
    """Host code alone decides these, so the kernel isn't evaluated for them."""
    found = [each for launch in sized_launches(context, kernel) for each in _sizes(context, launch)]
    found.sort(key=lambda each: [-int(each.facts.get(key, 0)) for key in ("threads", "x")])
    return by_place(context, found)


@check(LAUNCH_BOUNDS)
def occupancy_hints(context: Context) -> Iterator[Hazard]:
    resolver, cuda = context.resolver, context.conditions.cuda
    for call, root in attributes(context, "__launch_bounds__"):
        symbol = root.symbol
        is_wrapper = symbol.kind is Kind.MACRO and bool(symbol.definition.header)
        # A variadic macro has a second argument only where it is given one.
        hints = (
            resolver.spread(call.args, f)[1:2]
            for f in (resolver.callers(symbol) if is_wrapper else [root])
        )
        for hint, frame in (bound for found in hints for bound in found):
            values = context.values.of(hint, frame, merge_callers=True)
            # Where a port gives its target another number, it was tuned already.
            asking = (m for value, m in values.items() if value not in (0, 1) and m & cuda)
            mask = reduce(or_, asking, 0)
            if mask & cuda & context.program.compiled(symbol, call.at):
                yield context.hazard(
                    LAUNCH_BOUNDS,
                    root,
                    call,
                    f"`__launch_bounds__` asks for `{spelled(hint)}` blocks per multiprocessor.",
                    mask=mask,
                    related=[
                        *macro_uses(context, symbol),
                        *definitions_behind(resolver, hint, frame),
                    ],
                    confidence=Confidence.MEDIUM if None in values else None,
                )
                break


def _sizes(context: Context, sized: SizedLaunch) -> Iterator[Hazard]:
    launch, event, host = sized
    if "block" not in launch.config or "grid" not in launch.config:
        return
    name, mask = launch.kernel.name, context.conditions.both_passes(host.configs)
    block, grid = _shape(event.block), _shape(event.grid)
    if threads := _count(block):
        message = f"`{name}` is launched with {threads:,} threads in a block."
        facts = {"threads": threads, "z": block[2] or 1}
        yield from _hazard(context, BLOCK_SIZE, launch, "block", message, facts, mask)
    facts = _grid_facts(grid, block)
    size = " by ".join(f"{n:,}" if n else "?" for n in grid)
    size = size.removesuffix(" by 1").removesuffix(" by 1")
    total = f", {facts['threads']:,} threads in all" if "threads" in facts else ""
    message = f"`{name}` is launched with {size} blocks{total}."
    yield from _hazard(context, GRID_SIZE, launch, "grid", message, facts, mask)


def _shape(extents: Sequence[Value]) -> Shape:
    """One extent that a branch chooses counts at its largest. Those of several may never meet."""
    may_vary = sum(each.constant is None for each in extents) == 1
    return tuple(largest(each) or None if may_vary or each.constant else None for each in extents)


def _count(shape: Shape) -> int:
    return prod(size or 0 for size in shape)


def _grid_facts(grid: Shape, block: Shape) -> dict[str, int]:
    along = (
        blocks * threads for blocks, threads in zip(grid, block, strict=True) if blocks and threads
    )
    facts = dict(zip("xyz", grid, strict=True))
    facts |= {"threads": _count(grid) * _count(block), "threads_x": max(along, default=0)}
    return {key: value for key, value in facts.items() if value}


def _hazard(
    context: Context,
    rule: Rule,
    launch: KernelLaunch,
    part: str,
    message: str,
    facts: Facts,
    mask: int,
) -> Iterator[Hazard]:
    effects = set(context.effects(rule, facts))
    if mask and any(effects):
        # A full block is an everyday choice, and fails only where the kernel is too heavy for it.
        is_doubtful = rule is BLOCK_SIZE and effects <= {None, Effect.MANUAL}
        hazard = context.hazard(
            rule,
            launch.frame,
            launch.node,
            message,
            mask=mask,
            subject=f"{part} sizes",
            facts=facts,
            related=[
                *definitions_behind(context.resolver, *launch.config[part]),
                RelatedLocation(launch.kernel.location, "the kernel"),
            ],
            holders=launch.kernel.symbols,
            confidence=Confidence.LOW if is_doubtful else None,
        )
        option = hazard.option or context.analysis(Switches).of_largest(*launch.config[part])
        yield replace(hazard, option=option)
