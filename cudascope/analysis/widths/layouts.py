"""Finds data that is laid out for 32 lanes, but indexed by the hardware's lanes and warps."""

from collections.abc import Iterator

from cudascope.analysis.dataflow.domains.thread_facts import LANE, WARP, is_bounded, wide_terms
from cudascope.analysis.dataflow.domains.uniformity import SHAPE
from cudascope.analysis.dataflow.domains.values import Source
from cudascope.analysis.dataflow.events import Access, Evaluation, Operation
from cudascope.analysis.widths.use import Use, thirty_twos, width_literals

_COUNT = "a count of warps"


def layout_uses(run: Evaluation) -> Iterator[Use]:
    by_warp: dict[object, frozenset[Source]] = {}
    counts = [e for e in run.operations_on(32, 5) if e.op in ("/", ">>") and e.left.flags == SHAPE]
    for access in run.live(Access) if run.widths and run.threads > 32 else ():
        for index in access.place.indices:
            for lane, factor in wide_terms(index, LANE):
                # As `row * 256 + lane * 8`, where lanes from 32 on land in the next row.
                row = 32 * factor
                if row in (index.terms or {}).values() and not is_bounded(access.path, lane):
                    pitch = frozenset(each for each in index.literals if each.value == row)
                    literals = pitch or thirty_twos(index)
                    yield Use(access.site, "the length of a row", literals, None, index.sources)
            if access.is_write and index.term and any(wide_terms(index, WARP)):
                by_warp[access.place.root] = index.sources
        # Of `blockDim.x / 32` slots that are read, wider warps have filled only half.
        guard, filled = access.path.guard, by_warp.get(access.place.root)
        if guard and filled and not access.is_write:
            for count in (each for each in counts if each.right.literals & guard.test.literals):
                yield Use(count.site, _COUNT, width_literals(count.right), None, filled)
    for test in run.live(Operation) if run.widths else ():
        for warp, total in ((test.left, test.right), (test.right, test.left)):
            term = total.term
            is_quotient = term and term.op == "/" and term.operands[1].constant == 32
            if is_quotient and test.result.type.bits == 1 and any(wide_terms(warp, WARP)):
                yield Use(test.site, _COUNT, thirty_twos(total), None, warp.sources)
