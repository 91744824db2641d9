"""Chooses the edits for a warp hazard, by the width that its code was written for.

A definition's warp calls change together, whichever root cause asks: a mask that is widened
without its ballot would build, and be wrong.
"""

from collections.abc import Iterator

from cudascope.fixes.source import NoFixError
from cudascope.fixes.warps.calls import BIT_SETS, EXCHANGES, use_active_lanes, warp_calls
from cudascope.fixes.warps.fixed_width import keep_family_to_32_lanes, keep_to_32_lanes, narrow
from cudascope.fixes.warps.lane_masks import LaneMasks
from cudascope.fixes.warps.widths import Family, Width, Widths
from cudascope.fixes.workbench import NOT_LITERAL, Draft, Fixer, Workbench
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.program.files import Symbol

_AS_TWO_WARPS = "Keep each shuffle, vote and ballot to its own 32 lanes"
_WIDENED = "Give lane masks one bit for each of the hardware's lanes"
_MASKS = ("COMPAT_FULL_MASK", "COMPAT_ACTIVE_MASK")
_ACTIVE = "Pass the lanes that are active as the mask"


def mask_argument(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    for symbol in _holders(bench, hazard):
        own = Draft()
        fix_calls_in(bench, symbol, own)
        if not any(each.edits for each in (own, *own.shared)):
            raise NoFixError("the mask reaches the call through another name for it")
        draft.add(own)
        only_masks = not own.shared and all(name in _MASKS for *_, name in own.uses)
        draft.title = (draft.title or _ACTIVE) if only_masks else own.title


def fix_calls_in(bench: Workbench, symbol: Symbol, draft: Draft) -> None:
    family, calls = bench.shared(Widths).family(symbol), list(warp_calls(bench, symbol))
    if family.width is Width.FIXED:
        keep_to_32_lanes(bench, symbol, draft)
        draft.title = draft.title or _AS_TWO_WARPS
        # A ballot may serve as a mask in another function.
        if draft.edits and any(call.op in BIT_SETS for call in calls):
            _whole_family(bench, family, draft)
    elif all(call.op in EXCHANGES for call in calls):
        for mask in filter(None, (call.mask for call in calls)):
            use_active_lanes(bench, symbol, mask, draft)
    else:
        _by_width(bench, symbol, family, draft)


def lane_bits(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    """A ballot or a shift that has only 32 bits."""
    shifts: tuple[ir.Node, ...] = ()
    for symbol in _holders(bench, hazard):
        family = bench.shared(Widths).family(symbol)
        if family.width is Width.FIXED:
            _whole_family(bench, family, draft)
            continue
        if hazard.rule == "mask-shift-32-bit" and family.width is Width.HARDWARE:
            shifts = (bench.node(hazard, ir.Binary)[2],)
        _by_width(bench, symbol, family, draft, shifts)
        # The ballot may be taken in a helper.
        for other in family.members if family.width is Width.HARDWARE else ():
            if any(
                _is_in(other, each.location.file, each.location.line) for each in hazard.related
            ):
                _by_width(bench, other, family, draft)


def mixed_width(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    """A 32 at odds with `warpSize`, or with a call that spans the hardware's warp by default."""
    widths = bench.shared(Widths)
    holders = [bench.program.symbol(each) for each in hazard.holders]
    for family in dict.fromkeys(map(widths.family, holders)):
        if family.width is Width.FIXED:
            _whole_family(bench, family, draft)
        else:
            narrow(bench, family, draft)


def _by_width(
    bench: Workbench, symbol: Symbol, family: Family, draft: Draft, shifts: tuple[ir.Node, ...] = ()
) -> None:
    if family.width is Width.MIXED:
        narrow(bench, family, draft)
    else:
        LaneMasks(bench, draft).widen(symbol, shifts)
        draft.title = draft.title or _WIDENED


def _whole_family(bench: Workbench, family: Family, draft: Draft) -> None:
    keep_family_to_32_lanes(bench, family, draft)
    draft.title = draft.title or _AS_TWO_WARPS


def _holders(bench: Workbench, hazard: Hazard) -> Iterator[Symbol]:
    for symbol in map(bench.program.symbol, hazard.holders):
        if symbol.expansion:
            raise NoFixError(NOT_LITERAL)
        yield symbol


def _is_in(symbol: Symbol, path: str, line: int) -> bool:
    file, definition = symbol.file, symbol.definition
    return file.path == path and file.line(definition.start) <= line <= file.line(definition.end)


FIXERS: dict[str, Fixer] = {
    "mask-32-bit": mask_argument,
    "mask-half-wave": mask_argument,
    "ballot-truncated": lane_bits,
    "mask-shift-32-bit": lane_bits,
    "warp-size-mixed": mixed_width,
    "warp-size-constexpr": mixed_width,
    "cub-default-width": mixed_width,
}
