"""Finds data that is laid out for 32 lanes, but indexed by the hardware's lanes and warps."""

from collections.abc import Iterator

from cudascope.analysis.dataflow.events import Access, Evaluation, Operation
from cudascope.analysis.dataflow.thread_facts import LANE, WARP, is_bounded, wide_terms
from cudascope.rules.warp_size.use import Use, thirty_twos


def layout_uses(run: Evaluation) -> Iterator[Use]:
    for access in run.live(Access) if run.widths and run.threads > 32 else ():
        for index in access.place.indices:
            for lane, factor in wide_terms(index, LANE):
                # As `row * 256 + lane * 8`, where lanes from 32 on land in the next row.
                row = 32 * factor
                if row in (index.terms or {}).values() and not is_bounded(access.path, lane):
                    pitch = frozenset(each for each in index.literals if each.value == row)
                    literals = pitch or thirty_twos(index)
                    yield Use(access.site, "the length of a row", literals, None, index.sources)
    for test in run.live(Operation) if run.widths else ():
        for warp, count in ((test.left, test.right), (test.right, test.left)):
            term = count.term
            is_quotient = term and term.op == "/" and term.operands[1].constant == 32
            if is_quotient and test.result.type.bits == 1 and any(wide_terms(warp, WARP)):
                yield Use(test.site, "a count of warps", thirty_twos(count), None, warp.sources)
