"""Atomics, by the type of their operand and the memory that it is in."""

from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.fallbacks import fallback_at
from cudascope.analysis.gpu.atomics import Atomic, atomics, kind_of
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.rules.framework.api_hazards import spelled_through
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

ATOMIC_OPERATION = Rule(
    id="atomic-operation",
    category="atomic",
    title="Atomic that a target lacks",
    explanation=(
        "Atomics on 32-bit integers exist everywhere. Those on 64-bit integers, floats, doubles "
        "and halves, the wrapping increment and the block scope each are missing somewhere, "
        "sometimes only in shared memory. The operand's type is followed through typedefs, "
        "helpers and templates."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "typedef unsigned long long Count;\n"
            "__global__ void tally(Count *total) { atomicAdd(total, Count(1)); }\n"
        ),
    ),
    quiet=(Example("__global__ void tally(unsigned *total) { atomicAdd(total, 1u); }\n"),),
)
ATOMIC_ON_HOST_MEMORY = Rule(
    id="atomic-on-host-memory",
    category="atomic",
    title="Atomic on mapped host memory",
    explanation=(
        "An atomic on pinned or mapped memory crosses the bus. Where the host lacks PCIe atomics, "
        "AMD GPUs get some operations wrong with no error. The pointer is followed from the "
        "allocation through the launch to the kernel."
    ),
    confidence=Confidence.MEDIUM,
    fires=(
        Example(
            "__global__ void largest(const int *v, int *top) { atomicMax(top, v[threadIdx.x]); }\n"
            "void run(const int *v) {\n"
            "  int *top;\n"
            "  cudaHostAlloc(&top, sizeof(int), cudaHostAllocMapped);\n"
            "  largest<<<1, 64>>>(v, top);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "__global__ void largest(const int *v, int *top) { atomicMax(top, v[threadIdx.x]); }\n"
            "void run(const int *v) {\n"
            "  int *top;\n"
            "  cudaMalloc(&top, sizeof(int));\n"
            "  largest<<<1, 64>>>(v, top);\n"
            "}\n"
        ),
    ),
)

_DESCRIPTIONS = {
    "int16": "a 16-bit integer", "int32": "a 32-bit integer", "int64": "a 64-bit integer",
    "half": "a 16-bit float", "float": "a float", "double": "a double", "vector": "a vector",
    "unknown": "a value",
}  # fmt: skip
_MAX_RELATED = 4


@check(ATOMIC_OPERATION, ATOMIC_ON_HOST_MEMORY)
def atomic_operations(context: Context) -> Iterator[Hazard]:
    hazards = (hazard for atomic in atomics(context) for hazard in _hazards(context, atomic))
    return fold(context, hazards, lambda hazard: (hazard.facts["op"], hazard.facts.get("type")))


def _hazards(context: Context, atomic: Atomic) -> Iterator[Hazard]:
    name, op, scope, call, operand, frame, types, aliases, options = atomic
    related = spelled_through(context, frame.symbol, aliases)
    if group := fallback_at(context, frame.symbol, call.at):
        test = group.file.locate(group.at, group.branches[0].body)
        related.append(RelatedLocation(test, "another branch of this test may serve instead"))
    paths = context.memory.origins(operand, frame)
    memory = context.memory.space_of(paths)
    for kind, mask in types.items():
        facts = {"name": name, "op": op, "type": kind, "memory": memory, "scope": scope}
        if any(context.effects(ATOMIC_OPERATION, facts)):
            where = " in shared memory" if memory == "shared" else ""
            hazard = context.hazard(
                ATOMIC_OPERATION,
                frame,
                call,
                f"`{name}` updates {_DESCRIPTIONS[kind]}{where}.",
                mask=mask,
                # One helper serves every atomic of an operation and type.
                subject=f"{name} on {_DESCRIPTIONS[kind]}",
                cause=f"{name}:{kind}",
                facts=facts,
                related=[*_callers_with(context, atomic, kind), *related],
            )
            yield replace(hazard, option=hazard.option or dict(options).get(kind, ""))
    allocations = context.memory.allocations_of(paths) if memory != "shared" else []
    if pinned := [each.site for each in allocations if each.kind == "pinned"]:
        places = [related_at(site.frame, site.call, "the host memory") for site in pinned]
        yield context.hazard(
            ATOMIC_ON_HOST_MEMORY,
            frame,
            call,
            f"`{name}` updates host memory that is mapped to the device.",
            facts={"name": name, "op": op},
            related=[*places[:_MAX_RELATED], *related],
        )


def _callers_with(context: Context, atomic: Atomic, kind: str) -> list[RelatedLocation]:
    """In a template or a macro, the callers that give the operand this type."""
    if context.types.of(atomic.operand, atomic.frame):
        return []
    found = [
        related_at(entered.caller, entered.site, f"called with {_DESCRIPTIONS[kind]}")
        for entered in context.resolver.callers(atomic.frame.symbol)
        if entered.caller
        and entered.site
        and kind in map(kind_of, context.types.of(atomic.operand, entered, merge_callers=True))
    ]
    return found[:_MAX_RELATED]
