"""Gathers the places that stand for the warp width, and reports each number behind them once."""

from collections.abc import Iterable, Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard
from cudascope.program.files import Symbol
from cudascope.program.word_index import BY_ID
from cudascope.rules.framework.steps import HazardStep, as_one_job
from cudascope.rules.warp_size.hardware import constant_uses, cub_defaults
from cudascope.rules.warp_size.hazards import width_hazards
from cudascope.rules.warp_size.search import LaunchSlots, NamedConstants, Slots
from cudascope.rules.warp_size.uses import StoredOrigin, StoredSlot, Use

STEPS = (Slots, constant_uses)

_Width = tuple[StoredOrigin, list[StoredSlot]]


class Widths(HazardStep[_Width]):
    item_type = _Width

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._surroundings = context.runner.step(Slots).surroundings

    def find(self, item: _Width) -> Iterator[Hazard]:
        context, (origin, slots) = self.context, item
        uses = [slot.restored(context) for slot in slots]
        return width_hazards(context, self._surroundings, origin.restored(context), uses)


def check(context: Context) -> Iterator[Hazard]:
    step, searched = context.runner.step(Slots), context.runner.results(Slots)
    uses = [use for _, found in searched for use in found.own]
    with_slots = {use.slot.symbol for use in uses}
    counts: list[Use] = []
    for symbol, found in searched:
        is_open = found.counts is None and symbol in with_slots
        counts += (step.run(symbol, has_slots=True) if is_open else found).counts or ()
    in_warps = with_slots | step.surroundings.wide_users
    in_warps.update(symbol for symbol, found in searched if found.has_operations)
    uses += _on_new_lines(counts + LaunchSlots.result(context, sorted(in_warps, key=BY_ID)), uses)
    named = NamedConstants.result(context, None) + [o for _, found in searched for o in found.named]
    yield from Widths.hazards(context, _widths(uses, named))
    yield from as_one_job(context, constant_uses)
    unsafe = {use.slot.symbol for use in uses if not use.slot.is_safe}
    yield from as_one_job(context, cub_defaults, sorted(unsafe, key=BY_ID))


def _widths(uses: Iterable[Use], named: Iterable[StoredOrigin]) -> list[_Width]:
    found: dict[tuple[Symbol, int], _Width] = {}
    for slot, origins in {use.slot: use.origins for use in uses}.items():
        for origin in origins:
            found.setdefault((origin.symbol, origin.at), (origin, []))[1].append(slot)
    for origin in named:
        found.setdefault((origin.symbol, origin.at), (origin, []))
    return [
        (origin, slots)
        for origin, slots in found.values()
        if not slots or not all(slot.is_weak for slot in slots)
    ]


def _on_new_lines(uses: list[Use], known: list[Use]) -> list[Use]:
    """The literals of one line take one edit, so a line that has a slot needs no second."""
    seen = {(use.slot.symbol, use.line) for use in known}
    found = []
    for use in uses:
        if use.line is None or (use.slot.symbol, use.line) not in seen:
            seen.add((use.slot.symbol, use.line))
            found.append(use)
    return found
