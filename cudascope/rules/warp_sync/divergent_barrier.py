"""Returns, branches and loops that keep some threads of a block from a barrier."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow import affine
from cudascope.analysis.dataflow.bounds import is_rounded
from cudascope.analysis.dataflow.copied_slots import copied_loads, varies_only_by
from cudascope.analysis.dataflow.events import Evaluation, Loop, Sync
from cudascope.analysis.dataflow.paths import Guard, Path
from cudascope.analysis.dataflow.thread_facts import INDEX, role_of
from cudascope.analysis.dataflow.uniformity import (
    BY_WARP,
    CAUSES,
    DATA,
    OPAQUE,
    PARAMETER,
    THREAD,
    THREAD_X,
)
from cudascope.analysis.dataflow.values import Site, Term, Value
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import MACRO
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at, related


def _early_return(index: str) -> Example:
    return Example(
        "__global__ void shift(float *v, int n) {\n"
        "  __shared__ float seen[257];\n"
        f"  if ({index} >= n) return;\n"
        "  seen[threadIdx.x + 1] = v[threadIdx.x];\n"
        "  __syncthreads();\n"
        "  v[threadIdx.x] = seen[threadIdx.x];\n"
        "}\n"
    )


DIVERGENT_BARRIER = Rule(
    id="divergent-barrier",
    category="warp-sync",
    title="Only some threads reach a barrier",
    explanation=(
        "NVIDIA's barrier ignores threads that have exited, so returning early is common. Other "
        "targets want every thread of the block at the same barrier, and may hang without them. "
        "A test that is the same for the whole block is safe."
    ),
    confidence=Confidence.HIGH,
    fires=(_early_return("threadIdx.x"),),
    quiet=(_early_return("blockIdx.x"),),
)

_JUMPS = {"return": "return", "break": "leave the loop", "continue": "skip ahead", "goto": "jump"}
_LEAVE, _PART = "leave this loop at different turns", "take different sides of this branch"
#: After one of these, the threads of a block often hold one value, whatever each began with.
_REDUCTIONS = frozenset({"exchange", "vote", "reduce", "collective"})


@instance_check(DIVERGENT_BARRIER)
def divergent_barriers(context: Context, run: Evaluation) -> Iterator[Hazard]:
    barriers = [each for each in run.live(Sync) if each.kind == "block"]
    loops = {loop.guard: loop for loop in run.all(Loop)} if barriers else {}
    sides = Counter((g.statement, g.outcome) for each in barriers for g in each.path.guards())
    skipped: dict[tuple[Site, Site | None], tuple[Guard, list[Site]]] = {}
    for barrier in barriers:
        for guard, place in _divergent_guards(run, barrier, loops):
            skipped.setdefault((guard.statement, guard.jump), (guard, []))[1].append(place)
    for guard, places in skipped.values():
        # Moving a barrier out of a branch also mends the jumps in that branch.
        if guard.jump and any(guard.jump.is_inside(s) for s, jump in skipped if jump is None):
            continue
        loop = loops.get(guard)
        is_paired = sides[guard.statement, True] == sides[guard.statement, False]
        if guard.jump:
            message = f"Some threads {_JUMPS[guard.keyword]} here, while others go on to a barrier."
        else:
            message = (
                f"Threads of one block can {_LEAVE if loop else _PART}, and it holds a barrier."
            )
        jumps = [related(guard.jump, f"the `{guard.keyword}`")] if guard.jump else []
        yield hazard_at(
            context, run, DIVERGENT_BARRIER, guard.site, message,
            facts={"form": _form(run, guard, is_paired), "unsure": _may_agree(run, guard, loop)},
            related=[*jumps, *(related(each, "the barrier") for each in dict.fromkeys(places))],
            confidence=Confidence.MEDIUM if loop else None,
        )  # fmt: skip


def _divergent_guards(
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
    parts = list(_divergent_parts(run, guard, loop))
    if parts and not any(each.flags & THREAD for each in parts):
        copied = copied_loads(run)
        # A loop's test after a turn makes the same loads as its first, but they are no events.
        first = list(_divergent_parts(run, guard, None))
        return not all(varies_only_by(each, copied) for each in first or parts)
    return bool(parts)


def _divergent_parts(run: Evaluation, guard: Guard, loop: Loop | None) -> Iterator[Value]:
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
    return all(t.op == "/" and t.operands[1].form == run.block[0].form for t in varying)


def _aligned_stride(loop: Loop) -> Value | None:
    """The stride of a loop from `threadIdx` to a multiple of that stride."""
    term = loop.guard.test.term
    if term is None or term.op != "<":
        return None
    gap = affine.difference(*term.operands)
    return next((each.step for each in loop.counters if affine.is_aligned(*gap, each.step)), None)


def _has_rounded_bound(loop: Loop) -> bool:
    """Whether the whole block shares a bound that was rounded by the loop's stride."""
    return any(
        each.bound and not each.bound.flags & BY_WARP and is_rounded(each.bound, each.step)
        for each in loop.counters
        if each.op == "+"
    )


def _has_unseen_constant(test: Value) -> bool:
    """Whether an index is compared with a template's constant, which may well fit the block."""
    if not test.term or test.term.op != "<" or test.flags & DATA:
        return False
    return any(side.terms and not side.flags & ~PARAMETER for side in test.term.operands)


def _may_agree(run: Evaluation, guard: Guard, loop: Loop | None) -> bool:
    """Whether a test depends on the thread only in ways that may well come out the same."""
    if loop and (_aligned_stride(loop) or _has_rounded_bound(loop)):
        return True
    causes = 0
    for part in _divergent_parts(run, guard, loop):
        causes |= 0 if _has_unseen_constant(part) else part.flags & CAUSES
    # A block whose launch can't be seen may be one thread high, or deep.
    sure_causes = ~OPAQUE if run.launches else THREAD_X | DATA
    return not causes & sure_causes


def _form(run: Evaluation, guard: Guard, is_paired: bool) -> str:
    for test, _ in Path().under(replace(guard, is_certain=True)).facts():
        index, bound = test.term.operands if test.term and test.term.op == "<" else (test, test)
        if index.term and role_of(index.term) == INDEX and bound.term and bound.term.op == "join":
            extent = index.term.operands[0]
            if any(each.form == extent.form for each in bound.term.operands):
                return "launch"
    if guard.jump is None:
        return "paired" if is_paired else "branch"
    # A thread that returns from a helper hasn't exited.
    in_kernel = guard.jump.symbol.kind is MACRO or (run.is_kernel and guard.jump.symbol is run.root)
    return "return" if guard.keyword == "return" and in_kernel else "branch"
