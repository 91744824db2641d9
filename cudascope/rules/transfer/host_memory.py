"""Memory that host and device share: pinned, mapped and managed."""

from collections import defaultdict
from collections.abc import Iterator

from cudascope.analysis.apis.uses import ApiCall
from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.specifier_macros import words_for
from cudascope.analysis.semantics.provenance import names_behind, spelled
from cudascope.analysis.transfers.allocations import Allocation
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.body import without_address
from cudascope.rules.framework.api_hazards import spelled_through
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

PINNED_MEMORY = Rule(
    id="pinned-memory",
    category="transfer",
    title="Pinned host memory",
    explanation=(
        "Page-locked memory makes copies faster and lets them overlap with kernels. Discrete GPUs "
        "have the same. With unified memory there is nothing to pin: the staging buffer and the "
        "device's copy become one."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("void reserve(float **staging) { cudaMallocHost(staging, 4096); }\n"),),
    quiet=(Example("void reserve(float **buffer) { cudaMalloc(buffer, 4096); }\n"),),
)
MAPPED_MEMORY = Rule(
    id="mapped-memory",
    category="transfer",
    title="Host memory mapped to the device",
    explanation=(
        "Kernels read and write this host memory across the bus, with no copy. When each side sees "
        "the other's writes, and which atomics work on it, differs between targets."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("void reserve(int **flag) { cudaHostAlloc(flag, 4, cudaHostAllocMapped); }\n"),),
    quiet=(
        Example("void reserve(int **flag) { cudaHostAlloc(flag, 4, cudaHostAllocDefault); }\n"),
    ),
)
MANAGED_MEMORY = Rule(
    id="managed-memory",
    category="transfer",
    title="Managed memory",
    explanation=(
        "CUDA moves managed pages to whichever side touches them. Other targets may keep them on "
        "the host, where kernels read them slowly, or give each side its own address."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("void reserve(float **v) { cudaMallocManaged(v, 4096); }\n"),
        Example("__managed__ int total;\n"),
    ),
    quiet=(Example("__device__ int total;\n"),),
)

_IS = {
    PINNED_MEMORY.id: "pinned host memory",
    MAPPED_MEMORY.id: "host memory that is mapped to the device",
    MANAGED_MEMORY.id: "managed memory",
}
_MAPPERS = ("cudaHostGetDevicePointer", "cuMemHostGetDevicePointer")
#: The calls that place managed pages. Each takes the pointer first.
_HINTS = (
    "cudaMemPrefetchAsync", "cudaMemPrefetchAsync_v2", "cudaMemAdvise", "cudaMemAdvise_v2",
    "cuMemPrefetchAsync", "cuMemPrefetchAsync_v2", "cuMemAdvise", "cuMemAdvise_v2",
)  # fmt: skip
_MAPPED_FLAGS = ("Mapped", "_DEVICEMAP")


@check(PINNED_MEMORY, MAPPED_MEMORY, MANAGED_MEMORY)
def host_memory(context: Context) -> Iterator[Hazard]:
    return fold(context, (*_allocations(context), *_variables(context)))


def _allocations(context: Context) -> Iterator[Hazard]:
    memory = context.memory
    mappings: dict[Allocation, list[RelatedLocation]] = defaultdict(list)
    for site in (each for each in context.apis.calls(_MAPPERS) if len(each.call.args) > 1):
        mapped = memory.allocations_of(memory.origins(site.call.args[1], site.frame))
        for allocation in mapped:
            mappings[allocation].append(
                related_at(site.frame, site.call, "the device's pointer to it")
            )
        if not mapped:
            yield _hazard(context, MAPPED_MEMORY, site, 1, [])
    hints: dict[Allocation, list[RelatedLocation]] = defaultdict(list)
    for site in (each for each in context.apis.calls(_HINTS) if each.call.args):
        hinted = memory.allocations_of(memory.origins(site.call.args[0], site.frame))
        for allocation in hinted:
            hints[allocation].append(
                related_at(site.frame, site.call, f"`{site.name}` places its pages")
            )
        if not hinted:
            yield _hazard(context, MANAGED_MEMORY, site, 0, [])
    for allocation in memory.allocations:
        if allocation.kind == "managed":
            rule = MANAGED_MEMORY
        elif allocation in mappings or _asks_for_mapping(context, allocation.site):
            rule = MAPPED_MEMORY
        else:
            rule = PINNED_MEMORY
        related = [*mappings.get(allocation, []), *hints.get(allocation, [])]
        yield _hazard(context, rule, allocation.site, 0, related)


def _asks_for_mapping(context: Context, site: ApiCall) -> bool:
    flags = (
        n for arg in site.call.args[2:3] for n, _ in names_behind(context.resolver, arg, site.frame)
    )
    return any(
        flag.id.startswith(("cu", "CU")) and flag.id.endswith(_MAPPED_FLAGS) for flag in flags
    )


def _hazard(
    context: Context, rule: Rule, site: ApiCall, at: int, related: list[RelatedLocation]
) -> Hazard:
    """A hazard at a call whose argument number `at` names the buffer."""
    return context.hazard(
        rule,
        site.frame,
        site.call,
        f"`{spelled(without_address(site.call.args[at]))}` is {_IS[rule.id]}.",
        mask=site.mask,
        related=[*related, *spelled_through(context, site.frame.symbol, site.aliases)],
    )


def _variables(context: Context) -> Iterator[Hazard]:
    program = context.program
    for symbol in context.symbols(words_for(program, "__managed__")):
        if symbol.kind is Kind.VARIABLE and "__managed__" in program.specifiers.of(symbol):
            frame = context.resolver.frame(symbol)
            node = frame.body.declaration or frame.body.code.body
            message = f"`{symbol.name}` is a variable in managed memory."
            yield context.hazard(MANAGED_MEMORY, frame, node, message, subject="managed variables")
