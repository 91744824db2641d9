"""In code that is known to work in warps, finds the 32s that count or lay out its threads."""

from collections.abc import Container, Iterator

from cudascope.analysis.dataflow import lane_masks
from cudascope.analysis.dataflow.arithmetic import COMPARISONS
from cudascope.analysis.dataflow.events import (
    Access,
    Collective,
    Declaration,
    Evaluation,
    Loop,
    Operation,
)
from cudascope.analysis.dataflow.thread_facts import (
    LANE,
    WARP,
    comparisons,
    is_index,
    role_of,
    roles,
)
from cudascope.analysis.dataflow.uniformity import BY_BLOCK, COUNTER, INPUT, SHAPE, THREAD, THREAD_X
from cudascope.analysis.dataflow.values import NONE, Region, Site, Term, Value
from cudascope.rules.warp_size.use import Use, thirty_twos, width_literals

_STRIDE = "the stride of a loop over lanes"


class Counts:
    """`bit_numbers` are the terms that pick a bit of a word, and `columns` are no lanes either."""

    def __init__(
        self,
        run: Evaluation,
        has_lanes: bool,
        bit_numbers: Container[object],
        columns: Container[Term],
    ) -> None:
        self._run = run
        self._columns = columns
        self._has_lanes = has_lanes
        self._bit_numbers = bit_numbers
        sums = (each.result.terms for each in run.all(Operation) if each.op == "+")
        #: The terms that a thread's own place is added to, each with its factor.
        self._beside_lanes = {
            item
            for terms in sums
            if terms and any(map(self._is_own_place, terms))
            for item in terms.items()
        }

    def uses(self) -> Iterator[Use]:
        yield from filter(None, map(self._in_arithmetic, self._run.operations_on(32, 31, 5)))
        yield from self._strides()
        yield from self._slots()

    def _is_own_place(self, term: Term) -> bool:
        """A lane, or `threadIdx.x` where no lane is taken from it."""
        is_lane = role_of(term) == LANE and term not in self._columns
        return is_lane or (term.op == "threadIdx.x" and not self._has_lanes)

    def _in_arithmetic(self, operation: Operation) -> Use | None:
        op, site, left, right = operation.op, operation.site, operation.left, operation.right
        is_shift = op in ("<<", ">>")
        is_right = right.constant in ((5,) if is_shift else (31, 32))
        width, other = (right, left) if is_right else (left, right)
        if not is_right and (is_shift or left.constant not in (31, 32)):
            return None
        own = {role_of(term) for term in other.terms or () if term.flags & THREAD}
        if operation.result.term in self._bit_numbers and LANE not in own:
            return None
        literals = width_literals(width)
        if op in COMPARISONS and other.term and own == {LANE}:
            return Use(site, "the last lane", literals, None, other.sources)
        if op in ("*", "<<") and own == {WARP}:
            return Use(
                site, "the threads in a number of warps", literals, None, other.sources, True
            )
        role = self._role(operation, other, is_right)
        return Use(site, role, literals, is_weak=True) if role else None

    def _role(self, operation: Operation, other: Value, is_right: bool) -> str:
        op, result = operation.op, operation.result
        if self._is_block_size(other):
            return "a block of one warp" if op in COMPARISONS else "the warps in a block"
        if op in COMPARISONS:
            if other.term and other.term.op == "loop" and not other.flags & THREAD:
                return "the step at which a reduction goes on in one warp"
            guards = (each.path.guard for each in self._run.all(Collective) if each.lane)
            is_size = any(guard and guard.site == operation.site for guard in guards)
            is_end = is_index(other) and not other.flags & COUNTER
            return (
                "the end of a warp" if is_end else "a shuffle tree's first step" if is_size else ""
            )
        if op in ("*", "<<"):
            is_row = bool(other.flags & THREAD) and not other.flags & THREAD_X and is_index(other)
            is_row |= bool(result.terms) and self._beside_lanes.issuperset(
                (result.terms or {}).items()
            )
            return "a row with a place for each lane" if is_row else ""
        if op in ("+", "-"):
            is_vote = any(source.kind in lane_masks.KINDS for source in other.sources)
            return "the end of a warp" if is_index(other) or (is_vote and not is_right) else ""
        if not is_right and op == "/":
            splits = (
                e for e in self._run.all(Operation) if e.op in ("/", "%") and is_index(e.left)
            )
            return "the groups in a warp" if any(e.right.form == other.form for e in splits) else ""
        return ""

    def _is_block_size(self, value: Value) -> bool:
        if value.flags & SHAPE and not value.flags & (THREAD | INPUT | BY_BLOCK):
            return True
        sizes = (extent for launch, _ in self._run.launches[:4] for extent in launch.block)
        is_large = value.constant is not None and value.constant > 32
        return is_large and any(value.literals & each.literals for each in sizes)

    def _strides(self) -> Iterator[Use]:
        """Loops in which each lane takes every 32nd item, or group of items."""
        for loop in self._run.all(Loop):
            for each in (c for c in loop.counters if c.op in ("+", "-") and c.step.constant):
                literals = thirty_twos(each.step) or width_literals(each.step)
                steps = {
                    32 * f for t, f in (each.start.terms or {}).items() if self._is_own_place(t)
                }
                if each.step.constant in steps:
                    yield Use(loop.guard.site, _STRIDE, literals, None, each.start.sources)
                elif each.step.constant == 32 and self._is_beside_lanes(each.value):
                    yield Use(loop.guard.site, _STRIDE, literals, is_weak=True)

    def _is_beside_lanes(self, counter: Value) -> bool:
        turns = {item for item in (counter.terms or {}).items() if item[0].flags & COUNTER}
        return is_index(counter) or not turns.isdisjoint(self._beside_lanes)

    def _slots(self) -> Iterator[Use]:
        """Shared arrays with a slot for each warp, or for each lane."""
        used: set[Site] = set()
        for access in self._run.all(Access):
            array = access.place.root
            if not isinstance(array, Region) or array.site is None:
                continue
            indices = [step for step in access.place.path if isinstance(step, Value)]
            for extent, index in zip(array.extents, indices, strict=False):
                parts, literals = roles(index), thirty_twos(extent)
                used.update([array.site] if parts else ())
                if parts == {WARP}:
                    yield Use(array.site, "an array with a slot per warp", literals, is_weak=True)
                elif extent.high <= 33 and (
                    LANE in parts or (index.term and self._is_own_place(index.term))
                ):
                    # A lane that follows the hardware runs past the end.
                    against = (
                        index.sources
                        if index.high >= extent.high and not _is_bounded(access, index)
                        else NONE
                    )
                    yield Use(
                        array.site,
                        "an array with a slot per lane",
                        literals,
                        None,
                        against,
                        not against,
                    )
                elif extent.constant == 32 and index.constant == 31:
                    yield Use(access.site, "the last slot", width_literals(index))
        for each in self._run.all(Declaration):
            if each.site not in used and len(each.extents) == 1 and each.extents[0].high <= 32:
                literals = thirty_twos(each.extents[0])
                yield Use(each.site, "an array with a slot per warp", literals, is_weak=True)


def _is_bounded(access: Access, index: Value) -> bool:
    """Whether a test keeps an index from some of its values."""
    return any(index.form in (a.form, b.form) for _, a, b, _ in comparisons(access.path))
