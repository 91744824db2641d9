"""Gathers the places that stand for the warp width, and reports each number behind them once."""

from collections.abc import Iterable, Iterator

from cudascope.analysis.context import Context
from cudascope.incremental.query import query
from cudascope.model.hazard import Hazard
from cudascope.program.files import Symbol
from cudascope.program.word_index import BY_ID
from cudascope.rules.framework.check import coordinator
from cudascope.rules.warp_size import rules
from cudascope.rules.warp_size.candidates import candidates
from cudascope.rules.warp_size.hardware import cub_defaults
from cudascope.rules.warp_size.hazards import width_hazards
from cudascope.rules.warp_size.search import named_widths, search, slots_in, slots_in_launches
from cudascope.rules.warp_size.surroundings import Surroundings
from cudascope.rules.warp_size.uses import StoredOrigin, StoredSlot, Use

_Width = tuple[StoredOrigin, list[StoredSlot]]


@query
def _judge(context: Context, width: _Width) -> list[Hazard]:
    origin, slots = width
    uses = [slot.restored(context) for slot in slots]
    surroundings = context.analysis(Surroundings)
    return list(width_hazards(context, surroundings, origin.restored(context), uses))


@coordinator(*rules.RULES)
def fixed_widths(context: Context) -> Iterator[Hazard]:
    symbols, wide_users = candidates(context), context.analysis(Surroundings).wide_users
    constants = named_widths.submit_whole(context)
    searched = list(zip(symbols, slots_in.map(context, symbols), strict=True))
    uses = [use for _, found in searched for use in found.own]
    with_slots = {use.slot.symbol for use in uses}
    counts: list[Use] = []
    for symbol, found in searched:
        is_open = found.counts is None and symbol in with_slots
        counts += (search(context, symbol, has_slots=True) if is_open else found).counts or ()
    in_warps = with_slots.union(wide_users)
    in_warps.update(symbol for symbol, found in searched if found.has_operations)
    (launched,) = slots_in_launches.map(context, [sorted(in_warps, key=BY_ID)])
    uses += _on_new_lines(counts + launched, uses)
    named = constants() + [origin for _, found in searched for origin in found.named]
    for hazards in _judge.map(context, _widths(uses, named)):
        yield from hazards
    unsafe = {use.slot.symbol for use in uses if not use.slot.is_safe}
    yield from cub_defaults.map(context, [sorted(unsafe, key=BY_ID)])[0]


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
