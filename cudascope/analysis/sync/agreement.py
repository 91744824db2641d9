"""Tells a divergence that the code shows from one that the analysis only failed to rule out."""

from collections.abc import Iterable, Iterator

from cudascope.analysis.dataflow.bounds import is_rounded
from cudascope.analysis.dataflow.events import Access, Evaluation, Loop
from cudascope.analysis.dataflow.paths import Guard
from cudascope.analysis.dataflow.uniformity import (
    BY_WARP,
    CAUSES,
    DATA,
    OPAQUE,
    PARAMETER,
    THREAD,
    THREAD_X,
    THREAD_Y,
    THREAD_Z,
)
from cudascope.analysis.dataflow.values import Term, Value
from cudascope.analysis.sync.divergence import aligned_stride, divergent_parts

_QUOTIENTS = ("/", ">>")
_AXES = {THREAD_X: 0, THREAD_Y: 1, THREAD_Z: 2}
_MOST_TERMS = 64


def may_agree(run: Evaluation, guard: Guard, loop: Loop | None) -> bool:
    """Whether a test depends on the thread only in ways that may well come out the same."""
    if loop and (aligned_stride(loop) or _has_rounded_bound(run, loop)):
        return True
    if loop and (_has_coarse_count(run, loop) or _has_scaled_end(loop)):
        return True
    causes = 0
    for part in divergent_parts(run, guard, loop):
        may_fit = _may_fit_the_block(run, part) or _may_fit_the_grid(run, part)
        if not may_fit and not _has_unseen_constant(part):
            causes |= part.flags & CAUSES
    # A block whose launch can't be seen may be one thread high, or deep.
    sure_causes = ~OPAQUE if run.launches else THREAD_X | DATA
    return not causes & sure_causes


def _has_rounded_bound(run: Evaluation, loop: Loop) -> bool:
    """Whether the whole block shares a bound that was rounded by the stride or the block's size."""
    return any(
        each.bound and not each.bound.flags & BY_WARP and is_rounded(each.bound, size)
        for each in loop.counters
        if each.op == "+"
        for size in (each.step, run.block[0])
    )


def _has_coarse_count(run: Evaluation, loop: Loop) -> bool:
    """Whether threads start alike, and differ only in a bound that is a quotient or was lost.

    A count of passes such as `ceil(length / size)` is mostly meant to be the whole block's.
    """
    counters = [each for each in loop.counters if each.bound]
    if any((each.start.flags | each.step.flags) & BY_WARP for each in counters):
        return False
    bounds = [each.bound for each in counters if each.bound]
    varying = [term for bound in bounds for term in bound.terms or () if term.flags & BY_WARP]
    loads = {each.value.term for each in run.all(Access) if not each.is_write}
    return bool(varying) and all(_is_coarse(term, loads) for term in varying)


def _has_scaled_end(loop: Loop) -> bool:
    """Whether threads stride over a range whose end is a product or a quotient.

    One of its factors is often a multiple of the block's size, which the kernel doesn't show.
    """
    bounds = (each.bound for each in loop.counters if each.bound and each.start.flags & THREAD)
    terms = (item for bound in bounds for item in (bound.terms or {}).items())
    # A quotient times a constant is rounded to a size in plain sight, which is judged apart.
    return any(
        term.op in ("*", "<<") or (term.op in _QUOTIENTS and factor == 1) for term, factor in terms
    )


def _is_coarse(term: Term, loads: set[Term | None]) -> bool:
    if term.op in _QUOTIENTS:
        return True
    return not term.operands and not term.flags & THREAD and term not in loads


def _has_unseen_constant(test: Value) -> bool:
    """Whether an index is compared with a template's constant, which may well fit the block."""
    if not test.term or test.term.op != "<" or test.flags & DATA:
        return False
    return any(side.terms and not side.flags & ~PARAMETER for side in test.term.operands)


def _may_fit_the_block(run: Evaluation, test: Value) -> bool:
    """Whether it bounds a thread's index along an axis that each launch sizes as `n * m`.

    A kernel instance doesn't know how such an extent follows from its arguments.
    """
    if not run.launches or not test.term or test.term.op != "<" or test.flags & DATA:
        return False
    axis = _AXES.get(test.flags & THREAD)
    if axis is None or not all(_is_product(launch.block[axis]) for launch, _ in run.launches):
        return False
    # An index in the grid, or a bound that shrinks as in a reduction, isn't tied to the extent.
    terms = _inner_terms(test.term.operands)
    return not any(term.op.startswith(("blockIdx", "loop", "%", *_QUOTIENTS)) for term in terms)


def _may_fit_the_grid(run: Evaluation, test: Value) -> bool:
    """Whether it bounds an index in a grid of `n / size` blocks, which has no thread to spare."""
    if not run.launches or not test.term or test.term.op != "<" or test.flags & DATA:
        return False
    axis = _AXES.get(test.flags & THREAD)
    if axis is None or not all(_is_rounded_down(each.grid[axis]) for each, _ in run.launches):
        return False
    return any(term.op.startswith("blockIdx") for term in _inner_terms(test.term.operands))


def _is_rounded_down(extent: Value) -> bool:
    term = extent.term
    if term and term.op == "min":
        return any(map(_is_rounded_down, term.operands))
    # A sum, as in `(n + size - 1) / size`, rounds up.
    return term is not None and term.op in _QUOTIENTS and term.operands[0].term is not None


def _is_product(extent: Value) -> bool:
    return extent.term is not None and extent.term.op == "*"


def _inner_terms(values: Iterable[Value]) -> Iterator[Term]:
    pending = [term for value in values for term in value.terms or ()]
    for term in pending:
        yield term
        if len(pending) < _MOST_TERMS:
            pending += (inner for operand in term.operands for inner in operand.terms or ())
