"""Finds the tests on which a block's threads can disagree on their way to a barrier."""

from collections.abc import Iterator

from cudascope.analysis.dataflow.domains import affine
from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.uniformity import BY_WARP, CAUSES, THREAD
from cudascope.analysis.dataflow.domains.values import Site, Term, Value
from cudascope.analysis.dataflow.events import Evaluation, Loop, Sync
from cudascope.analysis.dataflow.facts.copied_slots import copied_loads, varies_only_by

#: After one of these, the threads of a block often hold one value, whatever each began with.
_REDUCTIONS = frozenset({"exchange", "vote", "reduce", "collective"})


def divergent_guards(
    run: Evaluation, barrier: Sync, loops: dict[Guard, Loop]
) -> Iterator[tuple[Guard, Site]]:
    """In each function on the way, the outermost such branch, and the innermost for each jump.

    Each comes with the barrier, or the call in its own function that leads there.
    """
    place, outermost = barrier.site, None
    jumps: dict[Site, Guard] = {}
    for guard in barrier.path.guards():
        # A barrier earlier in a loop comes round again, except after a `continue`.
        for each in (guard, *(g for g in guard.exits if g.keyword != "continue")):
            if not _splits(run, each, loops.get(each)):
                continue
            if each.jump is None:
                outermost = each
            elif each.jump not in jumps or each.statement.is_inside(jumps[each.jump].statement):
                jumps[each.jump] = each
        if guard.is_call:
            yield from ((each, place) for each in (outermost, *jumps.values()) if each)
            place, outermost, jumps = guard.statement, None, {}


def _splits(run: Evaluation, guard: Guard, loop: Loop | None) -> bool:
    if loop and (stride := _aligned_stride(loop)) and stride.constant:
        # Where the block's size isn't known, a stride is taken to be that size.
        return run.block[0].constant is not None and run.block[0].high > stride.high
    parts = list(divergent_parts(run, guard, loop))
    if parts and not any(each.flags & THREAD for each in parts):
        copied = copied_loads(run)
        # A loop's test after a turn makes the same loads as its first, but they are no events.
        first = list(divergent_parts(run, guard, None))
        return not all(varies_only_by(each, copied) for each in first or parts)
    return bool(parts)


def divergent_parts(run: Evaluation, guard: Guard, loop: Loop | None) -> Iterator[Value]:
    """The simple tests in a guard on which a block's threads can disagree."""
    pending = [guard.test, *([loop.again] if loop else [])]
    for test in pending:
        term = test.term
        if not test.flags & BY_WARP or not test.flags & CAUSES:
            continue
        if term and term.op in ("!", "&&", "||") and len(pending) < 64:
            pending += term.operands
        elif not test.flags & THREAD and any(s.kind in _REDUCTIONS for s in guard.test.sources):
            continue
        elif not term or term.op not in ("<", "==") or not _is_per_block(run, term):
            yield test


def _is_per_block(run: Evaluation, comparison: Term) -> bool:
    """Whether all that varies in it is a thread's number divided by the block's size."""
    varying = [t for side in comparison.operands for t in side.terms or () if t.flags & BY_WARP]
    return all(
        t.op == "/" and t.operands[1].form == run.block[0].form and not _counts_down(t.operands[0])
        for t in varying
    )


def _counts_down(dividend: Value) -> bool:
    """As `n - threadIdx.x`, whose quotient is the number of a thread's own turns."""
    found = affine.thread_index(dividend.terms or {})
    return found is not None and found[1] < 0


def _aligned_stride(loop: Loop) -> Value | None:
    """The stride of a loop from `threadIdx` to a multiple of that stride."""
    term = loop.guard.test.term
    if term is None or term.op != "<":
        return None
    gap = affine.difference(*term.operands)
    # Everything is a multiple of 1, so that stride says nothing of the block.
    strides = (each.step for each in loop.counters if each.step.constant != 1)
    return next((each for each in strides if affine.is_aligned(*gap, each)), None)
