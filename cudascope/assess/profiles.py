"""Each kernel's profile, taken through everything that it reaches."""

from collections import defaultdict
from collections.abc import Sequence

from cudascope.analysis.context import Context
from cudascope.assess.findings import kernel_mask
from cudascope.assess.metrics.families import families
from cudascope.assess.metrics.stamps import Stamps
from cudascope.model.assessment import Copy, Kernel, Share, Summary, Transfer
from cudascope.model.hazard import Hazard
from cudascope.program.kernels import KernelDefinition

_TRAITS = {
    "warp-intrinsic": "warp_intrinsics",
    "warp-size-mixed": "hardcoded_warp_size",
    "warp-size-fixed": "hardcoded_warp_size",
    "shared-memory": "shared_memory",
    "shared-opt-in": "hand_tuned_shared",
}
#: Kernels that one buffer joins are listed in full up to this many, and as a chain beyond.
_MAX_CLIQUE = 24


def profiles(context: Context, hazards: Sequence[Hazard], stamped: Stamps) -> tuple[Kernel, ...]:
    program = context.program
    traits: dict[str, int] = defaultdict(int)
    for hazard in hazards:
        if hazard.rule in _TRAITS and "cuda" in hazard.targets:
            traits[_TRAITS[hazard.rule]] |= kernel_mask(context, hazard)
        if hazard.facts.get("tuned") and "cuda" in hazard.targets:
            traits["hand_tuned_shared"] |= kernel_mask(context, hazard)
    tiled = _with_own_tiles(context, hazards)
    neighbours = _neighbours(context)
    linked = _linked_copies(context)
    family = families(context, stamped)
    kernels = []
    for number, kernel in enumerate(program.kernels):
        symbol = kernel.symbol
        has = {trait: bool(traits[trait] >> number & 1) for trait in _TRAITS.values()}
        copies = linked.get(kernel, ())
        first = program.kernel_of.get(stamped.firsts.get(symbol, symbol), kernel)
        kernels.append(
            Kernel(
                id=kernel.id,
                name=kernel.name,
                location=kernel.location,
                lines=symbol.definition.lines,
                language="numba" if "numba" in symbol.definition.header.split() else "cuda",
                template=bool((kernel.functor or symbol).definition.template),
                condition=program.conditions.text(symbol.file, symbol.at)
                if len(kernel.symbols) == 1
                else "",
                option=min(program.option(twin) for twin in kernel.symbols),
                warp_intrinsics=has["warp_intrinsics"],
                hardcoded_warp_size=has["hardcoded_warp_size"],
                shared_memory=has["shared_memory"],
                hand_tuned_shared=has["hand_tuned_shared"],
                own_tiles=has["hand_tuned_shared"] and bool(tiled >> number & 1),
                transfer=_transfer(copies),
                launches=tuple(context.launches.locations(kernel)),
                copies=copies,
                neighbours=tuple(sorted(neighbours.get(kernel, ()))),
                family=family[kernel],
                definition=first.id,
            )
        )
    return tuple(kernels)


def _with_own_tiles(context: Context, hazards: Sequence[Hazard]) -> int:
    """The kernels with hand-tuned shared memory beyond the storage that CUB lays out itself."""
    tiles = storage = cub = 0
    for hazard in (each for each in hazards if "cuda" in each.targets):
        if hazard.rule == "library-call" and hazard.facts["library"] == "cub":
            cub |= kernel_mask(context, hazard)
        elif hazard.rule == "shared-memory" and hazard.facts["storage"]:
            storage |= kernel_mask(context, hazard)
        elif hazard.rule == "shared-opt-in" or (
            hazard.rule == "shared-memory" and hazard.facts["tuned"]
        ):
            tiles |= kernel_mask(context, hazard)
    return tiles | ~(storage & cub)


def _linked_copies(context: Context) -> dict[KernelDefinition, tuple[Copy, ...]]:
    """Kernels with the same copies share one tuple, which may be long."""
    linked = context.transfers.linked
    made = {
        key: tuple(sorted(Copy(at, c.buffer, c.to_device, c.scalar) for at, c in sites.items()))
        for key, sites in {id(sites): sites for sites in linked.values()}.items()
    }
    return {kernel: made[id(sites)] for kernel, sites in linked.items()}


def _transfer(copies: Sequence[Copy]) -> Transfer:
    if any(not copy.scalar for copy in copies):
        return "staged"
    return "readback" if any(not copy.to_device for copy in copies) else "none"


def _neighbours(context: Context) -> dict[KernelDefinition, set[str]]:
    counted = set(context.program.kernels)
    found: dict[KernelDefinition, set[str]] = defaultdict(set)
    for buffer in context.transfers.buffers:
        users = [kernel for kernel in buffer.kernels if kernel in counted]
        for position, kernel in enumerate(users):
            for other in (
                users[position + 1 :]
                if len(users) <= _MAX_CLIQUE
                else users[position + 1 : position + 2]
            ):
                found[kernel].add(other.id)
                found[other].add(kernel.id)
    return found


def summarise(kernels: Sequence[Kernel]) -> Summary:
    def share(count: int) -> Share:
        return Share(count, count / len(kernels) if kernels else 0.0)

    return Summary(
        len(kernels),
        share(sum(kernel.transfer == "staged" for kernel in kernels)),
        share(sum(kernel.transfer == "readback" for kernel in kernels)),
        share(sum(kernel.hand_tuned_shared for kernel in kernels)),
        share(sum(kernel.memory_model_bound for kernel in kernels)),
        len({kernel.definition or kernel.id for kernel in kernels}),
    )
