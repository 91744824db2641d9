"""Finds the 32s that count a warp's lanes, where the lanes themselves are the hardware's."""

from collections.abc import Iterator

from cudascope.analysis.dataflow.domains.paths import Path
from cudascope.analysis.dataflow.domains.thread_facts import (
    LANE,
    WARP,
    comparisons,
    has_one_lane,
    is_bounded,
    is_index,
    wide_terms,
)
from cudascope.analysis.dataflow.domains.uniformity import BY_LANE
from cudascope.analysis.dataflow.domains.values import NONE, Site, Source, Term, Value
from cudascope.analysis.dataflow.events import Access, Evaluation, ExternalCall, Loop, Operation
from cudascope.analysis.widths.use import Use, thirty_twos, width_literals


def met_by_count(run: Evaluation, operation: Operation, other: Value) -> frozenset[Source]:
    """The sources of a wide warp that an operation with a 32 or a 31 is at odds with."""
    op, is_left = operation.op, other is operation.right
    is_lane = [factor for _, factor in wide_terms(other, LANE)] == [1] and len(
        other.terms or ()
    ) == 1
    if op in ("==", "!="):
        # As `lane + 1 == 32`, or `__popcll(votes) == 32`.
        is_count = other.term is not None and other.term.op == "__popcll"
        return other.sources if is_count or (is_lane and other.offset == 1) else NONE
    if op == "-" and is_left and is_lane:
        return NONE if is_bounded(operation.path, other) else other.sources
    if op == "/" and is_left:
        # As `32 / size` groups, beside a `lane / size` that makes twice as many.
        splits = (e for e in run.all(Operation) if e.op == "/" and e.right.form == other.form)
        lanes = (e.left for e in splits if e.left.term and not is_bounded(e.path, e.left))
        return NONE.union(*(lane.sources for lane in lanes if any(wide_terms(lane, LANE))))
    return NONE


def is_row_within_lanes(run: Evaluation, product: Operation) -> bool:
    """Whether a `warp * 32` only starts a row of data, and no wide lane runs past its end."""
    if not any(wide_terms(product.result, WARP)):
        return False
    row = (product.result.terms or {}).items()
    accesses = ((each.path, index) for each in run.live(Access) for index in each.place.indices)
    uses = [
        (path, index.terms)
        for path, index in accesses
        if index.terms and row <= index.terms.items()
    ]
    lanes = ((path, term) for path, terms in uses for term in terms if term.flags & BY_LANE)
    others = (each for each in run.live(Operation) if each.op != "+")
    pairs = (pair for e in others for pair in ((e.left, e.right), (e.right, e.left)))
    if any(one.form == product.result.form and other.flags & BY_LANE for one, other in pairs):
        return False
    return bool(uses) and all(is_bounded(path, term) for path, term in lanes if is_index(term))


def lane_count_uses(run: Evaluation) -> Iterator[Use]:
    """The 32s that say how many items the lanes take, where wide lanes take more."""
    indices = [
        (index, _is_tested(access.path, lane), factor)
        for access in run.live(Access)
        for index in access.place.indices
        for lane, factor in wide_terms(index, LANE)
        if not is_bounded(access.path, lane)
    ]
    for call in run.live(ExternalCall) if indices else ():
        if call.name == "atomicAdd" and call.arguments[1:] and call.arguments[1].constant == 32:
            claim = Source("atomic", call.site, call.name)
            for index in (
                i
                for i, _, f in indices
                if f == 1 and claim in i.sources and has_one_lane(call.path)
            ):
                literals = width_literals(call.arguments[1])
                yield Use(call.site, "the items that a warp claims", literals, None, index.sources)
    quotients = [e for e in run.operations_on(32) if e.op == "/" and e.right.constant == 32]
    # `64 / 32` counts the halves of a wide warp.
    quotients = [each for each in quotients if each.left.constant != 64]
    for loop in run.live(Loop) if indices and quotients else ():
        for counter in loop.counters:
            # As `for (i = 0; i < columns / 32; i++)` around `row[lane + i * warpSize]`.
            bound, turns = counter.bound, counter.value.term
            if bound is None or turns is None:
                continue
            shares = (each.right for each in quotients if each.result.form == bound.form)
            literals = NONE.union(*map(thirty_twos, shares)) & bound.literals
            rounds = (
                i
                for i, is_tested, factor in indices
                if not is_tested and (i.terms or {}).get(turns) == 64 * factor
            )
            for index in rounds if literals else ():
                yield Use(loop.guard.site, "the items of each lane", literals, None, index.sources)


def wide_rows(run: Evaluation) -> Iterator[Source]:
    """What may make a row of the block one wide warp, so that `threadIdx.x` is a lane."""
    for launch, _ in run.launches:
        yield from sources_of_64(launch.site, launch.block[0])


def sources_of_64(site: Site, size: Value) -> Iterator[Source]:
    if size.constant == 64:
        yield from (each for each in size.sources if each.kind == "width")
        yield Source("lane", site, "", 64, size.literals)


def loops_over_row(run: Evaluation, stride: int) -> Iterator[tuple[Loop, Value]]:
    """The loops from `threadIdx.x` with a stride, which all of a row's threads run."""
    is_row = any(launch.block[0].constant == stride for launch, _ in run.launches)
    strides = (stride, run.block[0].form) if is_row and stride == 64 else (stride,)
    for loop in run.live(Loop):
        for each in (c for c in loop.counters if c.op == "+" and c.step.form in strides):
            index = each.start.term
            if index and index.op == "threadIdx.x" and not is_bounded(loop.path, each.start):
                yield loop, each.step


def _is_tested(path: Path, lane: Term) -> bool:
    sides = (side for _, *pair, _ in comparisons(path) for side in pair)
    return any(lane in (side.terms or ()) for side in sides)
