"""Finds what spans a 64-lane warp, and yet gives each half of it what it would get alone."""

from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lane_masks
from cudascope.analysis.dataflow.domains.paths import Guard, Path
from cudascope.analysis.dataflow.domains.thread_facts import (
    LANE,
    WARP,
    chosen_indices,
    comparisons,
    first_warp_bounds,
    is_under_count_of_warps,
    role_of,
    roles,
    wide_terms,
)
from cudascope.analysis.dataflow.domains.uniformity import BY_HALF, BY_WARP, DATA, OPAQUE
from cudascope.analysis.dataflow.domains.values import Region, Source, Value
from cudascope.analysis.dataflow.events import Access, Collective, Evaluation, Loop, Operation, Sync


def harmless_widths(run: Evaluation) -> set[Source]:
    """What follows the hardware's width, and yet agrees with groups of 32 lanes."""
    calls = run.live(Collective)
    totals = set(_broadcasts_of_totals(run))
    harmful = (c.source for c in calls if c not in totals and not _is_harmless(run, c))
    # The calls of a wrapper share one source, so each of them has to be harmless.
    found = {call.source for call in calls}.difference(harmful)
    found.update(s for c in calls if c.lane and _picks_half(c.lane) for s in c.lane.sources)
    if split := split_ballots(run):
        # Code that takes a ballot's upper half was written with 64 lanes in mind.
        found |= split | run.widths
    if run.widths and any(map(_halves_wide_lane, run.operations_on(32, 31, 5))):
        # So was code that tells the halves of a lane apart, but for its shuffles' own spans.
        found |= run.widths.difference(*(call.lane.sources for call in calls if call.lane))
    if run.threads <= 32:
        # In a block of one warp, only a stride or an offset can tell 64 from 32.
        sums = (each for each in run.all(Operation) if each.op in "+-*" and each.result.terms)
        sides = (side for each in sums for side in (each.left, each.right) if side.constant)
        found |= run.widths.difference(*(side.sources for side in sides))
    return found


def _halves_wide_lane(operation: Operation) -> bool:
    """As `lane / 32`, `lane % 32` or `lane == 32`, for a lane of the hardware's."""
    lane, form = operation.left, (operation.op, operation.right.constant)
    is_half = form in (("/", 32), (">>", 5), ("%", 32), ("&", 31), ("&", 32), ("==", 32))
    return (
        is_half
        and not operation.path.dead
        and lane.term is not None
        and any(wide_terms(lane, LANE))
    )


def split_ballots(run: Evaluation) -> set[Source]:
    """The ballots whose upper half is shifted down, for all lanes or for its own."""
    if not any(call.source.kind in lane_masks.KINDS for call in run.all(Collective)):
        return set()
    shifts = (each for each in run.all(Operation) if each.op == ">>")
    halving = (each.left for each in shifts if _is_by_half(each))
    return {ballot for value in halving for ballot, cut in lane_masks.held(value) if not cut}


def _is_by_half(shift: Operation) -> bool:
    """By 32, by `lane & 32`, or by a lane that a test has shown to be a multiple of 32."""
    count = shift.right
    if count.constant == 32 or _picks_half(count):
        return True
    leaders = (index.term for index in chosen_indices(shift.path) if count.high == 63)
    return any(t and role_of(t) == LANE and t.operands[1].constant == 32 for t in leaders)


def low_ballots(run: Evaluation) -> set[Source]:
    """The ballots in which only the block's first 32 threads can vote yes."""
    ballots = [call for call in run.live(Collective) if call.source.kind == "ballot"]
    wide = (c for c in ballots if not _has_first_32_only(run, _where_true(c)))
    # The calls of a wrapper share one source.
    return {call.source for call in ballots}.difference(call.source for call in wide)


def _where_true(vote: Collective) -> Path:
    return vote.path.under(Guard(vote.site, vote.data)) if vote.data else vote.path


def _is_harmless(run: Evaluation, call: Collective) -> bool:
    if call.family != "intrinsic" or call.source.lanes:
        return False
    if _has_first_32_only(run, call.path):
        return True
    if call.source.kind == "vote":
        return bool(call.data and not call.data.flags & BY_WARP) or _only_repeats_loop(run, call)
    if call.lane is None:
        return False
    return _picks_half(call.lane) or _is_thread_number(call.lane) or _is_same_total(run, call)


def _is_same_total(run: Evaluation, broadcast: Collective) -> bool:
    """Whether every warp of a block reduces the same loads, so that any of them may be asked."""
    data, lane = broadcast.data, broadcast.lane
    if not (run.is_kernel and data and lane and data.flags & DATA):
        return False
    inputs = (data, lane, *(guard.test for guard in broadcast.path.guards()))
    is_reduced = any(source.kind == "exchange" for source in data.sources)
    return is_reduced and not any(each.flags & (BY_HALF | OPAQUE) for each in inputs)


def _has_first_32_only(run: Evaluation, path: Path) -> bool:
    """As under `threadIdx.x < 32` or `warp == 0`, where the upper half takes no part."""
    for op, left, right, outcome in comparisons(path):
        if op == "<":
            index, bound = (left, right) if outcome else (right, left)
            is_x = index.term is not None and index.term.op == "threadIdx.x"
            if is_x and bound.high - outcome < 32:
                return True
        elif outcome and 0 in (left.constant, right.constant) and (term := left.term or right.term):
            is_row = term.op == "threadIdx.y" and run.block[0].constant == 32
            if is_row or (role_of(term) == WARP and term.operands[1].constant == 32):
                return True
    return False


def _only_repeats_loop(run: Evaluation, vote: Collective) -> bool:
    """As `while (__any(i < end))`, whose body already allows for lanes that are done."""
    sites = [vote.site, *(guard.statement for guard in vote.path.guards() if guard.is_call)]
    tests = (loop.guard.site for loop in run.all(Loop) if loop.guard.site != loop.guard.statement)
    return any(site.is_inside(test) for test in tests for site in sites)


def _picks_half(lane: Value) -> bool:
    """As `lane & 32`: a lane in the same 32 of a wider warp."""
    terms = [(term, factor) for term, factor in (lane.terms or {}).items() if term.flags & BY_WARP]
    return lane.high < 64 and any(
        factor == 32 or (term.op == "&" and any(each.constant == 32 for each in term.operands))
        for term, factor in terms
    )


def _is_thread_number(lane: Value) -> bool:
    """As `threadIdx.x ^ 1` or `threadIdx.x & ~3`, which the shuffle wraps at any width."""
    added = replace(lane, terms={t: f for t, f in (lane.terms or {}).items() if f > 0})
    return lane.high >= 63 and LANE not in roles(added) and bool(roles(added))


def _broadcasts_of_totals(run: Evaluation) -> Iterator[Collective]:
    """The shuffles that end a block's reduction, where each 32 lanes have summed the same slots."""
    has_slots, is_summed, reads = False, False, 0
    for event in run.events:
        if isinstance(event, Sync) and event.kind == "block":
            has_slots, is_summed, reads = True, False, 0
        elif has_slots and isinstance(event, Access):
            root, reads = event.place.root, reads + 1
            is_slot = isinstance(root, Region) and root.is_shared and not event.is_write
            has_slots = is_slot and all(map(_is_lane_or_fixed, event.place.indices))
        elif has_slots and isinstance(event, Collective) and reads:
            is_summed |= event.source.kind == "exchange"
            if is_summed and event.lane and event.lane.constant == 0:
                yield event


def trees_over_32_items(run: Evaluation) -> set[Source]:
    """The exchanges across 32 lanes that have no more than 32 items to reduce, on any warp."""
    calls = [each for each in run.live(Collective) if each.source.kind == "exchange"]
    over_slots = set(_trees_over_slots(run))
    others = (c for c in calls if c not in over_slots and not _has_32_lanes_only(run, c.path))
    return {call.source for call in calls}.difference(call.source for call in others)


def _has_32_lanes_only(run: Evaluation, path: Path) -> bool:
    return _has_first_32_only(run, path) or any(
        op == "<" and outcome and left.term and any(wide_terms(left, LANE)) and right.high <= 32
        for op, left, right, outcome in comparisons(path)
    )


def _trees_over_slots(run: Evaluation) -> Iterator[Collective]:
    """The exchanges that only sum a slot for each warp into lane 0. No block has over 32 warps."""
    writes = (each.place for each in run.all(Access) if each.is_write)
    slots = {place.root for place in writes if any(roles(i) == {WARP} for i in place.indices)}
    is_slots, reads = False, 0
    for event in run.events if slots else ():
        if isinstance(event, Sync) and event.kind == "block":
            is_slots, reads = True, 0
        elif is_slots and isinstance(event, Access):
            is_read, reads = event.place.root in slots and not event.is_write, reads + 1
            is_slots = is_read and is_under_count_of_warps(event.path)
        elif isinstance(event, Collective) and event.source.kind == "exchange":
            is_first = any(roles(index) == {WARP} for index in chosen_indices(event.path))
            is_first = is_first or any(first_warp_bounds(event.path))
            is_for_one = is_first or "down" in event.source.name
            if is_slots and reads and is_for_one:
                yield event


def _is_lane_or_fixed(index: Value) -> bool:
    return not index.flags & BY_WARP or roles(index) == {LANE}
