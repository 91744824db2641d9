"""Searches each candidate for the places that stand for the warp width."""

from msgspec import Struct

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.warps import TILES
from cudascope.incremental.query import query
from cudascope.model import ir
from cudascope.program.files import Symbol
from cudascope.rules.warp_size.arithmetic import arithmetic_slots, stride_slots
from cudascope.rules.warp_size.counts import count_slots, possible_counts, shows_warps
from cudascope.rules.warp_size.indices import index_slots
from cudascope.rules.warp_size.launches import launch_slots
from cudascope.rules.warp_size.named import named_constants, named_locals
from cudascope.rules.warp_size.operands import operand_slots
from cudascope.rules.warp_size.scratch import scratch_slots
from cudascope.rules.warp_size.slots import Site, Slot
from cudascope.rules.warp_size.surroundings import Surroundings
from cudascope.rules.warp_size.trees import tree_slots
from cudascope.rules.warp_size.uses import StoredOrigin, Use


class Searched(Struct, array_like=True):
    """`counts` is None where they count only if another definition finds a slot in this one."""

    own: list[Use]
    counts: list[Use] | None
    named: list[StoredOrigin]
    has_operations: bool


@query
def slots_in(context: Context, symbol: Symbol) -> Searched:
    return search(context, symbol, has_slots=False)


def search(context: Context, symbol: Symbol, *, has_slots: bool) -> Searched:
    site = Site(context, context.analysis(Surroundings), context.resolver.frame(symbol))
    own = [Use.of(context, slot) for slot in _own_slots(site)]
    has_slots |= any(use.slot.symbol is symbol for use in own)
    numbers = possible_counts(site)
    counts = None
    if not numbers or has_slots or shows_warps(site):
        counts = [Use.of(context, slot) for slot in count_slots(site, numbers)]
    named = list(map(StoredOrigin.of, named_locals(site.frame)))
    return Searched(own, counts, named, bool(context.warps.of(symbol)))


@query
def slots_in_launches(context: Context, in_warps: list[Symbol]) -> list[Use]:
    return [Use.of(context, slot) for slot in launch_slots(context, set(in_warps))]


@query
def named_widths(context: Context) -> list[StoredOrigin]:
    return list(map(StoredOrigin.of, named_constants(context)))


def _own_slots(site: Site) -> list[Slot]:
    """Those that show by themselves that the code works in warps."""
    found = [*index_slots(site), *tree_slots(site)]
    for operation in site.context.warps.of(site.frame.symbol):
        found += operand_slots(site, operation)
    site.has_slots = bool(found)
    for node in site.body.nodes:
        if type(node) is ir.Name:
            if node.args and node.id in TILES:
                found += site.slot(node.args[0], 32, "a tile's width", is_safe=True)
        elif type(node) is ir.Binary:
            found += arithmetic_slots(site, node)
        elif type(node) is ir.Loop:
            found += stride_slots(site, node)
        elif type(node) is ir.Decl and node.dims:
            found += scratch_slots(site, node)
    return found
