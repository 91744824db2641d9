"""Loops in which a lane waits for a lock that another lane of its warp may hold."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.thread_facts import comparisons, has_one_lane
from cudascope.analysis.dataflow.domains.uniformity import DATA, OPAQUE, PARAMETER
from cudascope.analysis.dataflow.domains.values import Place, Site, Source
from cudascope.analysis.dataflow.events import Access, Evaluation, Event, ExternalCall, Loop
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at, in_order, related

SPIN_LOCK = Rule(
    id="spin-lock",
    category="warp-sync",
    title="Threads of one warp spin on a lock",
    explanation=(
        "Since Volta, the lanes of a warp make progress on their own. Where they run in lockstep, "
        "the lane that takes the lock waits at the end of the loop for the lanes that are still "
        "spinning on it, and the kernel hangs."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void add(int *lock, float *sum) {\n"
            "  while (atomicCAS(lock, 0, 1) != 0) {}\n"
            "  *sum += threadIdx.x;\n"
            "  atomicExch(lock, 0);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "__device__ void multiply(int *value, int by) {\n"
            "  int seen = *value, expected;\n"
            "  do {\n"
            "    expected = seen;\n"
            "    seen = atomicCAS(value, expected, expected * by);\n"
            "  } while (seen != expected);\n"
            "}\n"
        ),
    ),
)

_LOCKS = grammar("warp")["locks"]
_MESSAGE = "Each thread spins here until it gets a lock that another lane of its warp may hold."


@instance_check(SPIN_LOCK)
def spin_locks(context: Context, run: Evaluation) -> Iterator[Hazard]:
    for loop in run.live(Loop) if run.threads > 1 else ():
        tests = (loop.guard.test, loop.again, *(each.test for each in loop.guard.exits))
        atomics = {source for test in tests for source in test.sources if source.kind == "atomic"}
        node = loop.site.node
        # A `for` whose test doesn't wait on the atomic gives up after some tries.
        is_counted = getattr(node, "step", None) and getattr(node, "test", None)
        if not atomics or (is_counted and not atomics & loop.again.sources):
            continue
        if any(each.bound for each in loop.counters) or has_one_lane(loop.path):
            continue
        inside = [e for e in run.events if any(g is loop.guard for g in e.path.guards())]
        inside += [e for e in run.all(ExternalCall) if e.result.sources & loop.guard.test.sources]
        attempt = next((e for e in inside if _is_attempt(e, loop, atomics, inside)), None)
        taken = attempt.site if attempt else _ticket(loop, atomics, inside)
        if taken:
            places = [
                related(taken, "the lock is taken here"),
                related(loop.guard.site, "tried again"),
            ]
            doubt = Confidence.LOW if _may_pick_a_leader(loop) or _stores_data(attempt) else None
            yield hazard_at(
                context, run, SPIN_LOCK, loop.head, _MESSAGE, related=places, confidence=doubt
            )


def _may_pick_a_leader(loop: Loop) -> bool:
    """Whether a test around a loop is the result of a call or a macro that wasn't followed."""
    sides = (side for _, *pair, _ in comparisons(loop.path) for side in pair)
    unread = (test for test, _ in loop.path.facts() if not test.flags)
    untyped = (side for side in sides if not side.type.name)
    return any(each.term and not each.term.operands for each in (*untyped, *unread))


def _stores_data(attempt: Event | None) -> bool:
    """A lock is taken with a flag or its owner's number. A slot that takes data may be none."""
    values = attempt.arguments[1:] if isinstance(attempt, ExternalCall) else ()
    return any(each.flags & (DATA | OPAQUE) for each in values)


def _is_attempt(event: Event, loop: Loop, atomics: set[Source], inside: Sequence[Event]) -> bool:
    """An attempt expects a fixed value at a fixed address, and isn't undone in the loop."""
    if not isinstance(event, ExternalCall) or event.name not in _LOCKS["attempts"]:
        return False
    source = Source("atomic", event.site, event.name)
    lock, *values = event.arguments or (event.result,)
    fixed = values[1:2] if event.name.startswith("compare") else values[:1]
    is_fixed = not any(each.flags & ~PARAMETER for each in fixed)
    if source not in atomics or has_one_lane(event.path) or not is_fixed:
        return False
    indices = lock.content.indices if isinstance(lock.content, Place) else ()
    terms = (term for index in indices for term in index.terms or ())
    if any(term.serial >= loop.serial for term in terms) or source in lock.sources:
        # It moves on to another address, as in a hash table.
        return False
    return not any(
        _is_release(each, source, loop) or _empties(each, event) or _puts_back(each, source)
        for each in inside
    )


def _puts_back(event: Event, attempt: Source) -> bool:
    """Whether it stores a value made from what was taken out, as a sum by exchanges does."""
    if not isinstance(event, ExternalCall) or not event.name.startswith("atomicExch"):
        return False
    return any(attempt in each.sources for each in event.arguments[1:])


def _empties(event: Event, attempt: ExternalCall) -> bool:
    """Whether a lane that finds the slot full swaps out what it saw, and so waits for nobody."""
    if not isinstance(event, ExternalCall) or not event.name.startswith("atomicCAS"):
        return False
    if len(event.arguments) != 3 or len(attempt.arguments) != 3:
        return False
    (_, seen, stored), empty = event.arguments, attempt.arguments[1].constant
    was_seen = any(source.kind == "atomic" for source in seen.sources)
    return was_seen and empty is not None and stored.constant == empty


def _is_release(event: Event, attempt: Source, loop: Loop) -> bool:
    """A store that the lane which got the lock makes before the loop's next turn."""
    is_store = (isinstance(event, Access) and event.is_write) or (
        isinstance(event, ExternalCall)
        and Source("atomic", event.site, event.name) in event.result.sources
    )
    inner = takewhile(lambda guard: guard is not loop.guard, event.path.guards())
    return is_store and event.site != attempt.site and any(attempt in g.test.sources for g in inner)


def _ticket(loop: Loop, atomics: set[Source], inside: Sequence[Event]) -> Site | None:
    """Where a thread drew its number, if the loop does nothing but wait for that turn."""
    term = loop.guard.test.term
    waits = term and term.op == "!" and getattr(term.operands[0].term, "op", "") == "=="
    if not waits or any(isinstance(each, Access) and each.is_write for each in inside):
        return None
    drawn = (s.site for s in atomics if s.name in _LOCKS["tickets"])
    return next((s for s in in_order(drawn) if not s.is_inside(loop.site)), None)
