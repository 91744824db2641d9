"""Splits the accesses to shared memory at the syncs between them."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.thread_facts import comparisons
from cudascope.analysis.dataflow.domains.uniformity import COUNTER
from cudascope.analysis.dataflow.domains.values import Region
from cudascope.analysis.dataflow.events import Access, Evaluation, Loop, Sync
from cudascope.model import ir


class Phase(NamedTuple):
    """The accesses to one array that follow one sync, and the loops among them that hold none."""

    last_sync: Sync | None
    accesses: list[Access]
    loops: list[Loop]


def shared_accesses(
    run: Evaluation, kinds: Container[str] = ("block", "warp", "unseen")
) -> Iterator[Phase]:
    """Covers each array that is written to, and is shared or volatile. `kinds` are of `Sync`."""
    arrays: dict[object, list[Access]] = {}
    loops: list[Loop] = []
    synced: set[Guard] = set()
    last: Sync | None = None
    step: Access | None = None
    for event in (*run.events, None) if run.all(Access) else ():
        if event is None or (type(event) is Sync and event.kind in kinds and _orders(event, step)):
            written = (found for found in arrays.values() if any(a.is_write for a in found))
            yield from (Phase(last, accesses, loops) for accesses in written)
            arrays, loops, last = {}, [], event
            synced.update(event.path.guards() if event else ())
        elif type(event) is Loop and event.guard not in synced:
            loops.append(event)
        elif type(event) is Access and not event.path.dead:
            root = event.place.root
            if isinstance(root, Region) and (root.is_shared or event.place.type.is_volatile):
                arrays.setdefault(root.site or root, []).append(event)
                step = event


def _orders(sync: Sync, before: Access | None) -> bool:
    """`if (step > 32) __syncthreads()` leaves the last steps of a loop without a sync.

    It does order an access `before` it in the same branch.
    """
    if sync.path.dead:
        return False
    if not sync.path.guard or not sync.path.guard.test.flags & COUNTER or sync.path.guard.jump:
        return True
    if before and sync.path.guard in before.path.guards():
        return True
    innermost = next(comparisons(sync.path), None)
    is_loop = isinstance(sync.path.guard.statement.node, ir.Loop)
    if innermost is None or is_loop:
        return True
    op, left, right, outcome = innermost
    bound, step = (left, right) if outcome else (right, left)
    return not (op == "<" and bound.constant in (32, 64) and step.flags & COUNTER)
