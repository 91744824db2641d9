"""Finds data that is laid out for 32 lanes, but indexed by the hardware's lanes and warps."""

from collections.abc import Hashable, Iterator, Sequence

from cudascope.analysis.dataflow.domains import affine
from cudascope.analysis.dataflow.domains.thread_facts import LANE, WARP, is_bounded, wide_terms
from cudascope.analysis.dataflow.domains.uniformity import BY_BLOCK, LEVELS, SHAPE, THREAD
from cudascope.analysis.dataflow.domains.values import (
    NONE,
    Literal,
    Place,
    Region,
    Site,
    Source,
    Value,
)
from cudascope.analysis.dataflow.events import Access, Evaluation, Loop, Operation
from cudascope.analysis.widths.lane_counts import lane_count_uses
from cudascope.analysis.widths.use import Use, thirty_twos, width_literals

_COUNT = "a count of warps"


def layout_uses(run: Evaluation) -> Iterator[Use]:
    by_warp: dict[object, frozenset[Source]] = {}
    if run.threads <= 32 or not (run.widths or run.operations_on(64, 63, 6)):
        return
    counts = [each for each in run.operations_on(32, 5) if _counts_warps(run, each)]
    for access in run.live(Access):
        for index in access.place.indices:
            for lane, factor in wide_terms(index, LANE) if run.widths else ():
                # As `row * 256 + lane * 8`, where lanes from 32 on land in the next row.
                row = 32 * factor
                if row in (index.terms or {}).values() and not is_bounded(access.path, lane):
                    pitch = frozenset(each for each in index.literals if each.value == row)
                    literals = pitch or thirty_twos(index)
                    yield Use(access.site, "the length of a row", literals, None, index.sources)
            array = _dimension(access.place, index)
            if access.is_write and _is_wide_warp(index):
                by_warp.setdefault(array, index.sources)
            elif access.is_write and index.terms and access.value.constant is not None:
                # The slots that no warp fills have been cleared.
                by_warp[array] = NONE
            elif not access.is_write and (filled := by_warp.get(array)):
                # Of `blockDim.x / 32` slots that are read, wider warps have filled only half.
                yield from _slots_read(run, access, index, counts, filled)
    yield from _items_of_warps(run, counts)
    yield from lane_count_uses(run)
    for test in run.live(Operation) if run.widths else ():
        for warp, total in ((test.left, test.right), (test.right, test.left)):
            term = total.term
            is_quotient = term and term.op == "/" and term.operands[1].constant == 32
            if is_quotient and test.result.type.bits == 1 and any(wide_terms(warp, WARP)):
                yield Use(test.site, _COUNT, thirty_twos(total), None, warp.sources)


def _dimension(place: Place, index: Value) -> Hashable:
    """The array that an index is into, and which of its dimensions."""
    steps = place.path[: place.path.index(index)]
    return place.root, *(step if isinstance(step, str) else None for step in steps)


def _counts_warps(run: Evaluation, each: Operation) -> bool:
    """As `blockDim.x / 32`, or the same of the constant that the block is launched with."""
    is_block = each.left.flags == SHAPE or each.left.constant == run.threads
    return is_block and (each.op, each.right.constant) in (("/", 32), (">>", 5))


def _slots_read(
    run: Evaluation,
    read: Access,
    index: Value,
    counts: Sequence[Operation],
    filled: frozenset[Source],
) -> Iterator[Use]:
    """What lets a read go on to the last of the block's warps, if no further test stops it."""
    guard = read.path.guard
    tests = (affine.inner_terms([test]) for test, _ in read.path.facts())
    is_serial = not index.flags & THREAD
    if is_serial and sum(not each.isdisjoint(index.terms or ()) for each in tests) > 1:
        return
    tested = [each for each in counts if guard and each.right.literals & guard.test.literals]
    for count in tested:
        yield Use(count.site, _COUNT, width_literals(count.right), None, filled)
    is_shared = isinstance(read.place.root, Region) and read.place.root.is_shared
    if (
        is_serial
        and is_shared
        and not tested
        and (found := _count_in(run, index.high + 1, index.literals))
    ):
        yield Use(read.site, _COUNT, found, None, filled)


def _items_of_warps(run: Evaluation, counts: Sequence[Operation]) -> Iterator[Use]:
    """As `blockIdx.x * 4 + warp` in a block of 128 threads, where wider warps skip two items."""
    for site, warp, distance, literals in _strides_of_warps(run):
        open_ = (each.right.literals for each in counts if each.result.constant is None)
        found = _count_in(run, distance, literals) or NONE.union(*open_) & literals
        if found:
            yield Use(site, _COUNT, found, None, warp.sources)


def _count_in(run: Evaluation, number: float, literals: frozenset[Literal]) -> frozenset[Literal]:
    """If a number is that of the block's warps of 32 lanes, the literals that make it so."""
    if number < 2 or (run.block[0].constant or run.launch_bound) != 32 * number:
        return NONE
    found = frozenset(each for each in literals if each.value in (32, 5))
    if found or not run.widths:
        return found
    launched = NONE.union(*(thirty_twos(launch.block[0]) for launch, _ in run.launches))
    return launched or frozenset(each for each in literals if each.value == number)


def _strides_of_warps(run: Evaluation) -> Iterator[tuple[Site, Value, int, frozenset[Literal]]]:
    """Where a wide warp's number is moved on by a block or a turn, how far, and by which literals.

    The distance is 0 if it isn't a constant.
    """
    counters = [(loop, c) for loop in run.live(Loop) for c in loop.counters if c.op == "+"]
    # A loop that starts there goes on to the items that the warps would skip.
    starts = {counter.start.form for _, counter in counters if not _spans_grid(counter.step)}
    for each in (e for e in run.live(Operation) if e.op == "+" and e.result.form not in starts):
        for warp, start in ((each.left, each.right), (each.right, each.left)):
            if _is_wide_warp(warp) and start.flags & LEVELS == BY_BLOCK:
                for term, factor in (start.terms or {}).items():
                    yield each.site, warp, factor * term.op.startswith("blockIdx"), start.literals
    for loop, counter in counters:
        if _is_wide_warp(counter.start):
            yield loop.guard.site, counter.start, counter.step.constant or 0, counter.step.literals


def _spans_grid(step: Value) -> bool:
    return any(term.op.startswith("gridDim") for term in affine.inner_terms([step]))


def _is_wide_warp(value: Value) -> bool:
    return value.term is not None and any(wide_terms(value, WARP))
