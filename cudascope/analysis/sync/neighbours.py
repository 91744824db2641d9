"""Decides whether a read of shared memory gets what another thread wrote.

It says so only for shapes that leave little doubt: a leader's store, a neighbour's slot, and a
sweep over slots that each thread filled one of.
"""

from collections.abc import Iterable, Sequence

from cudascope.analysis.dataflow.domains import affine
from cudascope.analysis.dataflow.domains.thread_facts import (
    chosen_indices,
    comparisons,
    exclude_each_other,
)
from cudascope.analysis.dataflow.domains.uniformity import (
    BY_LANE,
    BY_WARP,
    CAUSES,
    COUNTER,
    DATA,
    PARAMETER,
    THREAD,
)
from cudascope.analysis.dataflow.domains.values import Term, Value
from cudascope.analysis.dataflow.events import Access, Evaluation, Loop

#: A step of a reduction or a scan, and any other hand-over.
STEP, HANDOVER = "step", "handover"
_WARP = 32
_Gap = tuple[affine.Terms, int]


class Neighbours:
    """`accesses` are those to one array between two syncs, in order."""

    def __init__(self, run: Evaluation, accesses: Sequence[Access]) -> None:
        # With no caller to tell, the index of a volatile array is taken to be the thread's.
        is_lent = not run.is_kernel and accesses[0].place.type.is_volatile
        self._thread = THREAD | PARAMETER if is_lent else THREAD
        #: Those whose statement both reads the array and writes to it.
        self._updates: set[Access] = set()
        reads: list[Access] = []
        for access in accesses:
            if access.is_write:
                same = [each for each in reads if each.statement is access.statement]
                self._updates.update(same, [access] if same else [])
                reads = []
            else:
                reads.append(access)

    def source(self, read: Access, writes: Iterable[Access]) -> tuple[Access, str] | None:
        """The first of the writes, latest first, that it gets from another thread, and how."""
        for write in writes:
            gaps = _gaps(write, read)
            if gaps is None or exclude_each_other(write.path, read.path):
                continue
            if _is_kept_apart(write, read):
                continue
            moved = _moved(write, gaps)
            if not moved:
                # The slot is the reader's own, unless only a leader wrote it.
                return (write, HANDOVER) if self._is_broadcast(write, read) else None
            if self._is_transposed(write, read):
                return write, HANDOVER
            if len(moved) == 1 and (kind := self._shift(*moved[0], write, read)):
                return write, kind
        return None

    def is_tree_step(self, write: Access, read: Access, loop: Loop) -> bool:
        """As `part[t] += part[t + d]`, in a loop that halves or doubles `d`."""
        moved = _moved(write, _gaps(write, read) or [])
        if len(moved) != 1 or not self._thread_terms(moved[0][1]):
            return False
        (gap, _), index = moved[0]
        spans = [each.value.term for each in loop.counters if each.op not in ("+", "-")]
        is_inside = all(loop.guard in each.path.guards() for each in (write, read))
        # `while (d >>= 1)` halves the span before its first use.
        used = {*gap, *(term.operands[0].term for term in gap if term.op == "/")}
        return is_inside and any(span in used and not _depends(index, span) for span in spans)

    def _thread_terms(self, index: Value) -> list[Term]:
        return [term for term in index.terms or () if term.flags & self._thread]

    def _is_broadcast(self, write: Access, read: Access) -> bool:
        """One lane wrote a slot that isn't its alone, and lanes that weren't picked read it."""
        leaders = list(chosen_indices(write.path))
        if not leaders or any(chosen_indices(read.path)):
            return False
        tested = {term for each in leaders for term in each.terms or ()}
        tested |= {t for term in tested if term.op == "%" for t in term.operands[0].terms or ()}
        own = (term for index in write.place.indices for term in self._thread_terms(index))
        factors = (factor for term in own for factor in affine.factors(term))
        return not any(term in tested and term.op != "/" for term in factors)

    def _is_transposed(self, write: Access, read: Access) -> bool:
        before, after = ([index.form for index in each.place.indices] for each in (write, read))
        is_swapped = len(before) == 2 and before == after[::-1]
        return is_swapped and all(map(self._thread_terms, write.place.indices))

    def _shift(self, gap: _Gap, written: Value, write: Access, read: Access) -> str:
        """How a read that lies `gap` from the written slot comes to be another thread's."""
        (terms, offset), own = gap, written.terms or {}
        lanes = [term for term in self._thread_terms(written) if own[term] == 1]
        if not terms and sum(f for term, f in own.items() if term.flags & BY_LANE) == 1:
            # Neighbouring lanes have neighbouring slots, as with `2 * t - t % 32`.
            lanes = [term for term in own if term.flags & BY_LANE]
        # In `t * depth + 1`, a depth that isn't known may keep the slot within the thread's own.
        lanes = [term for term in lanes if term.op not in ("*", "<<")]
        is_loaded = any(term.flags & DATA for term in (*own, *terms))
        if not lanes or is_loaded or any(chosen_indices(write.path)):
            return ""
        if not terms:
            is_near = abs(offset) < _WARP and not _is_beyond(write, offset)
            return "" if not is_near else STEP if self._updates & {read, write} else HANDOVER
        dropped = [term for term in lanes if terms.get(term) in (-1, -2)]
        # The turns of a loop that filled the array say nothing of who reads it.
        added = [t for t in terms if t not in dropped and not (t in own and _is_turns(t))]
        if len(dropped) != 1 or len(added) > 1:
            return ""
        if terms[dropped[0]] == -2:
            # Mirrored, as in `31 - lane`.
            return "" if added else HANDOVER
        if not added:
            # One fixed slot, which is its own only for the thread that it belongs to.
            is_other = offset or not any(chosen_indices(read.path))
            return HANDOVER if 0 <= offset < _WARP and is_other else ""
        if added[0].op == "/" and added[0].operands[1].constant == terms[added[0]]:
            # The slot of a group's first lane, as in `t & ~31`.
            return "" if any(chosen_indices(read.path)) or len(own) > 1 else HANDOVER
        # Turns times an unknown length go from row to row, and not from lane to lane.
        if terms[added[0]] != 1 or offset or added[0] in own or added[0].op == "*":
            return ""
        return HANDOVER if _is_turns(added[0]) or _is_rotation(added[0], dropped[0]) else ""


def _gaps(write: Access, read: Access) -> list[_Gap] | None:
    """How far the read lies from the write in each dimension, if they are of one array."""
    one, other = (
        [s if isinstance(s, str) else s.terms is not None for s in a.place.path]
        for a in (write, read)
    )
    if one != other or False in one:
        return None
    return [
        affine.difference(*pair)
        for pair in zip(read.place.indices, write.place.indices, strict=True)
    ]


def _is_kept_apart(write: Access, read: Access) -> bool:
    """Whether the writers' test rules out the slot that is read, as `t > i` does for row `i`."""
    pairs = zip(write.place.indices, read.place.indices, strict=True)
    apart = [
        {left.form, right.form}
        for op, left, right, outcome in comparisons(write.path)
        if outcome == (op == "<")
    ]
    return any({own.form, other.form} in apart for own, other in pairs if not other.flags & BY_WARP)


def _moved(write: Access, gaps: list[_Gap]) -> list[tuple[_Gap, Value]]:
    """The dimensions in which a read lies elsewhere, each with its gap and the written index."""
    return [(gap, index) for gap, index in zip(gaps, write.place.indices, strict=False) if any(gap)]


def _depends(value: Value, term: Term | None) -> bool:
    return any(term in affine.factors(each) for each in value.terms or () if term)


def _is_turns(term: Term) -> bool:
    return bool(term.flags & COUNTER) and not term.flags & CAUSES


def _is_rotation(term: Term, lane: Term) -> bool:
    """As `lane ^ 1`, `lane | 1` or `(lane + 1) % 32`."""
    inner = term.operands[0] if term.op in ("^", "|", "%") else None
    if inner is None or not inner.terms or inner.terms.get(lane) != 1:
        return False
    return term.op != "%" or (len(inner.terms) == 1 and bool(inner.offset))


def _is_beyond(write: Access, offset: int) -> bool:
    """Whether a test such as `t < 8` keeps every writer below the slots that are read."""
    return any(
        op == "<" and is_true and bound.high - max(index.low, 0) <= abs(offset)
        for op, index, bound, is_true in comparisons(write.path)
    )
