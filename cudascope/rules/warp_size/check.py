"""Gathers the places that stand for the warp width, and reports each number behind them once."""

from collections.abc import Iterable, Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.warps import TILES
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.program.files import Symbol
from cudascope.rules.warp_size.arithmetic import arithmetic_slots, stride_slots
from cudascope.rules.warp_size.candidates import candidates
from cudascope.rules.warp_size.counts import count_slots
from cudascope.rules.warp_size.hardware import constant_uses, cub_defaults
from cudascope.rules.warp_size.hazards import width_hazards
from cudascope.rules.warp_size.indices import index_slots
from cudascope.rules.warp_size.launches import launch_slots
from cudascope.rules.warp_size.named import named_widths
from cudascope.rules.warp_size.operands import operand_slots
from cudascope.rules.warp_size.origins import Origin, origins
from cudascope.rules.warp_size.scratch import scratch_slots
from cudascope.rules.warp_size.slots import Site, Slot
from cudascope.rules.warp_size.surroundings import Surroundings
from cudascope.rules.warp_size.trees import tree_slots


def check(context: Context) -> Iterator[Hazard]:
    surroundings = Surroundings(context)
    found: dict[tuple[Symbol, int], tuple[Origin, list[Slot]]] = {}

    def add(origin: Origin, slots: Iterable[Slot]) -> None:
        found.setdefault((origin.frame.symbol, origin.node.at), (origin, []))[1].extend(slots)

    frames = candidates(context)
    sites = [Site(context, surroundings, frame) for frame in frames]
    slots = [slot for site in sites for slot in _own_slots(site)]
    with_slots = {slot.frame.symbol for slot in slots}
    counts = [slot for site in sites for slot in count_slots(site, with_slots)]
    slots += _on_new_lines([*counts, *launch_slots(context, surroundings, with_slots)], slots)
    for slot in dict.fromkeys(slots):
        for origin in origins(context, slot.node, slot.frame, slot.value):
            add(origin, [slot])
    for origin in named_widths(context, frames):
        add(origin, [])
    for origin, uses in found.values():
        if not uses or not all(slot.is_weak for slot in uses):
            yield from width_hazards(context, surroundings, origin, uses)
    yield from constant_uses(context)
    yield from cub_defaults(context, {slot.frame.symbol for slot in slots if not slot.is_safe})


def _own_slots(site: Site) -> list[Slot]:
    """Those that show by themselves that the code works in warps."""
    found = [*index_slots(site), *tree_slots(site)]
    for operation in site.context.warps.of(site.frame.symbol):
        found += operand_slots(site, operation)
    site.has_slots = bool(found)
    for node in site.body.nodes:
        if isinstance(node, ir.Binary):
            found += arithmetic_slots(site, node)
        elif isinstance(node, ir.Loop):
            found += stride_slots(site, node)
        elif isinstance(node, ir.Decl) and node.dims:
            found += scratch_slots(site, node)
        elif isinstance(node, ir.Name) and node.id in TILES and node.args:
            found += site.slot(node.args[0], 32, "a tile's width", is_safe=True)
    return found


def _on_new_lines(slots: list[Slot], known: list[Slot]) -> list[Slot]:
    """The literals of one line take one edit, so a line that has a slot needs no second."""

    def line(slot: Slot) -> tuple[Symbol, int]:
        symbol = slot.frame.symbol
        return symbol, symbol.locate(slot.node.at, slot.node.end).line

    seen = {line(slot) for slot in known if isinstance(slot.node, ir.Number)}
    found = []
    for slot in slots:
        if not isinstance(slot.node, ir.Number):
            found.append(slot)
        elif line(slot) not in seen:
            seen.add(line(slot))
            found.append(slot)
    return found
