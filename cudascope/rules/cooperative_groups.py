"""Cooperative groups, by operation."""

from collections.abc import Iterator

from cudascope.analysis.apis.uses import ApiReference
from cudascope.analysis.context import Context
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.provenance import names_behind
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Facts, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.rules.framework.api_hazards import at_use, calls_first, macro_uses
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

COOPERATIVE_GROUP = Rule(
    id="cooperative-group",
    category="cooperative-groups",
    title="Cooperative groups",
    explanation=(
        "A block's indices and barrier exist everywhere. Tiles, reductions and groups of the "
        "active lanes need the target's own forms. A barrier over the whole grid needs all blocks "
        "to run at once, which most targets don't promise: the kernel has to be split there."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "namespace cg = cooperative_groups;\n"
            "__global__ void relax(float *v) {\n"
            "  cg::grid_group grid = cg::this_grid();\n"
            "  v[grid.thread_rank()] *= 0.5f;\n"
            "  grid.sync();\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "namespace cg = cooperative_groups;\n"
            "__global__ void clear(float *v) { v[cg::this_grid().thread_rank()] = 0.f; }\n"
        ),
    ),
)

#: The first word that a name holds gives its operation. Any other name is about blocks.
_OPERATIONS = {
    "multi_grid": "multi-grid", "reduce": "reduce", "scan": "scan", "coalesced": "coalesced",
    "labeled_partition": "partition", "binary_partition": "partition", "tile": "tile",
}  # fmt: skip
_DOES = {
    "block": "gives a block's or the grid's indices, or the block's barrier",
    "tile": "splits a block into tiles",
    "reduce": "reduces over a group",
    "scan": "scans over a group",
    "coalesced": "groups the lanes that are active",
    "partition": "groups lanes by a value",
    "multi-grid": "spans several devices",
}
_GRIDS = ("this_grid", "grid_group")
_SYNCS = ("sync", "synchronize")
_MAX_LAUNCHES = 3


@check(COOPERATIVE_GROUP)
def cooperative_groups(context: Context) -> Iterator[Hazard]:
    hazards, grid_users = [], {}
    for use in calls_first(context.apis.where(lambda api: api.topic == "cooperative-group")):
        name = use.api.name
        op = next((op for word, op in _OPERATIONS.items() if word in name), "block")
        message = f"`{name}` {_DOES[op]}."
        facts: Facts = {"op": op, "size": _tile_size(context, use) if op == "tile" else 0}
        hazards.append(at_use(context, COOPERATIVE_GROUP, use, message, facts=facts))
        if use.name.id in _GRIDS:
            grid_users[use.frame.symbol] = use.mask
    hazards += _grid_barriers(context, grid_users) if grid_users else ()
    return fold(context, hazards, lambda hazard: hazard.facts["op"])


def _tile_size(context: Context, use: ApiReference) -> int:
    """The threads in a tile, or 0 unless every configuration gives it the same number."""
    sizes = [*context.values.of(use.name.args[0], use.frame)] if use.name.args else []
    return sizes[0] if len(sizes) == 1 and isinstance(sizes[0], int) else 0


def _grid_barriers(context: Context, grid_users: dict[Symbol, int]) -> Iterator[Hazard]:
    """The barriers over the whole grid.

    The grid is often handed to a helper, so all the code of the kernels that use a grid is
    searched.
    """
    kernels = context.reach.mask(grid_users)
    for symbol in context.symbols(_SYNCS):
        if symbol in grid_users or context.reach.mask([symbol]) & kernels:
            frame = context.resolver.frame(symbol)
            for call in (c for c in frame.body.all(ir.Call) if c.name in _SYNCS):
                groups = (call.callee.base,) if isinstance(call.callee, ir.Member) else call.args
                if groups and _is_grid(context, groups[0], frame):
                    yield context.hazard(
                        COOPERATIVE_GROUP,
                        frame,
                        call,
                        "This barrier waits for every block of the grid.",
                        mask=grid_users.get(symbol, -1),
                        subject=f"grid barrier in {symbol.name}",
                        facts={"name": "cooperative_groups::grid_group::sync", "op": "grid-sync"},
                        related=[*macro_uses(context, symbol), *_launches(context, symbol)],
                    )


def _is_grid(context: Context, group: ir.Node, frame: Frame) -> bool:
    if types := context.types.of(group, frame, merge_callers=True):
        return any(each.name.rpartition("::")[2] in _GRIDS for each in types)
    # Where the type is lost, the nearest of the library's names says what the group is.
    names = (name.id for name, _ in names_behind(context.resolver, group, frame))
    return next((n for n in names if n.startswith("this_") or "partition" in n), "") in _GRIDS


def _launches(context: Context, symbol: Symbol) -> list[RelatedLocation]:
    kernels = (context.program.kernels[number] for number in context.reach.kernels([symbol]))
    places = [place for kernel in kernels for place in context.launches.locations(kernel)]
    return [RelatedLocation(place, "the cooperative launch") for place in places[:_MAX_LAUNCHES]]
