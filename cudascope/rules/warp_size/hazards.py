"""Judges a number that stands for the width: alone, or at odds with the hardware's."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.launches.dimensions import is_single_warp
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.model.index import Kind
from cudascope.program.files import HOST
from cudascope.rules.framework.repeats import one_per_line
from cudascope.rules.warp_size import rules
from cudascope.rules.warp_size.meeting import meets
from cudascope.rules.warp_size.named import users_of
from cudascope.rules.warp_size.naming import promised_values
from cudascope.rules.warp_size.origins import Origin
from cudascope.rules.warp_size.slots import Slot
from cudascope.rules.warp_size.surroundings import HardwareWidth, Surroundings


def width_hazards(
    context: Context, surroundings: Surroundings, origin: Origin, uses: list[Slot]
) -> Iterator[Hazard]:
    program, symbol = context.program, origin.frame.symbol
    defined = program.branch_mask(symbol, origin.node.at)
    is_constant = symbol.kind is not Kind.FUNCTION and origin.name == symbol.name
    used = 0 if uses else program.compiled(symbol, origin.node.at)
    for slot in uses:
        used |= program.compiled(slot.frame.symbol, slot.node.at)
    if is_constant and (split := _split_passes(context, origin, defined)):
        yield split
        defined &= ~sum(context.conditions.of_target(name) for name in split.targets)
    clashes = [
        (slot, wide, mask)
        for slot in uses
        if slot.kernel or not slot.is_safe
        for wide in _clashes(context, surroundings, slot)
        if (mask := wide.mask & defined & program.compiled(slot.frame.symbol, slot.node.at))
    ]
    # What decides is the code that a wide target compiles, if it compiles this at all.
    decisive = context.wide if defined & used & context.wide else context.conditions.cuda
    clashes = [each for each in clashes if each[2] & decisive]
    holders = [slot.frame.symbol for slot in uses]
    related = [related_at(s.frame, s.node, s.role) for s in uses if s.node is not origin.node]
    what = f"`{origin.name}`" if origin.name else f"This {_spelling(origin.node)}"
    if clashes:
        slot, wide, _ = clashes[0]
        clash = f"{wide.label} spans the hardware's warp"
        where = f" in `{slot.frame.symbol.name}`" if slot.frame.symbol is not symbol else ""
        message = f"{what} fixes {slot.role}{where} for 32 lanes, but {clash}."
        related.insert(0, related_at(wide.frame, wide.node, clash))
    elif origin.name:
        message = f"{what} fixes the warp width at 32."
    else:
        message = f"{what} fixes {uses[0].role} for 32 lanes."
    is_own = not origin.name or symbol.kind is Kind.FUNCTION
    hazard = context.hazard(
        rules.MIXED if clashes else rules.FIXED,
        origin.frame,
        origin.node,
        message,
        mask=defined & context.conditions.both_passes(used)
        if is_own
        else context.conditions.both_passes(defined & used),
        subject="" if is_own else origin.name,
        related=one_per_line(related, symbol.locate(origin.node.at, origin.node.end)),
        holders=holders,
    )
    # A constant that merely serves as the width somewhere concerns only the kernels that use it so.
    is_incidental = is_constant and not promised_values(origin.name) and holders
    yield context.held_by(hazard, holders) if is_incidental else hazard


def _clashes(context: Context, surroundings: Surroundings, slot: Slot) -> list[HardwareWidth]:
    symbol = slot.frame.symbol
    if slot.kernel:
        widths = surroundings.hardware_widths(slot.kernel)
        both = context.conditions.both_passes
        return [w._replace(mask=both(w.mask)) for w in widths if isinstance(w.node, ir.Name)]
    if not context.is_device(symbol) and not context.on_device(slot.node, slot.frame):
        return []
    found = [
        w for w in surroundings.hardware_widths(symbol) if meets(context, surroundings, slot, w)
    ]
    # A vote or a shuffle can't reach past a block that is one warp.
    is_small = bool(found) and is_single_warp(context, symbol)
    return [each for each in found if not is_small or isinstance(each.node, ir.Name)]


def _split_passes(context: Context, origin: Origin, defined: int) -> Hazard | None:
    """A width that a target's host pass sees and its device pass doesn't, if host code uses it."""
    symbol, host = origin.frame.symbol, context.conditions.host
    split = defined & host & ~(defined >> 1) & ~context.conditions.cuda
    if not split or len(context.program.names.lookup(symbol.name, symbol)) < 2:
        return None
    space = context.program.specifiers.space
    hosts = [s for s in users_of(context, symbol) if s.kind is Kind.FUNCTION and space(s) == HOST]
    frames = [context.resolver.frame(each) for each in hosts if not context.reach.has(each)]
    related = [
        related_at(f, name, "used on the host")
        for f in frames
        for name in f.body.named(symbol.name)
    ]
    if not related:
        return None
    message = f"`{symbol.name}` is 32 in host code, while device code sees another definition."
    return context.hazard(
        rules.HOST_DEVICE,
        origin.frame,
        origin.node,
        message,
        mask=split,
        related=one_per_line(related, symbol.locate(origin.node.at, origin.node.end)),
    )


def _spelling(node: ir.Node) -> str:
    return node.text if isinstance(node, ir.Number) else "constant"
