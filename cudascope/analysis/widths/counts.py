"""In code that is known to work in warps, finds the 32s that count or lay out its threads."""

from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from cudascope.analysis.dataflow.domains import lane_masks
from cudascope.analysis.dataflow.domains.arithmetic import COMPARISONS
from cudascope.analysis.dataflow.domains.bounds import MOST_THREADS
from cudascope.analysis.dataflow.domains.paths import Path
from cudascope.analysis.dataflow.domains.thread_facts import (
    LANE,
    WARP,
    chosen_indices,
    is_bounded,
    is_index,
    is_parameter,
    role_of,
    roles,
)
from cudascope.analysis.dataflow.domains.uniformity import COUNTER, DATA, INPUT, SHAPE, THREAD
from cudascope.analysis.dataflow.domains.values import (
    NONE,
    Literal,
    Place,
    Region,
    Site,
    Term,
    Value,
)
from cudascope.analysis.dataflow.events import (
    Access,
    Collective,
    Declaration,
    Evaluation,
    Loop,
    Operation,
)
from cudascope.analysis.widths.lane_counts import is_row_within_lanes, met_by_count
from cudascope.analysis.widths.use import Use, thirty_twos, width_literals

VOTES = "the lanes of a vote"
LANE_ROW = "a row with a place for each lane"
_STRIDE = "the stride of a loop over lanes"
_WARP_SLOTS, _LANE_SLOTS = "an array with a slot per warp", "an array with a slot per lane"


class Counts:
    """`bit_numbers` are the terms that pick a bit of a word, and `sure` the uses found so far."""

    def __init__(
        self, run: Evaluation, is_x_lane: bool, bit_numbers: Container[object], sure: list[Use]
    ) -> None:
        self._run = run
        self._bit_numbers = bit_numbers
        self._is_x_lane = is_x_lane
        sites = {use.site for use in sure} | {call.site for call in run.all(Collective)}
        paths = {each.path for each in run.events if each.site in sites}
        sites |= {guard.statement for path in paths for guard in path.guards()}
        #: The functions that show warps themselves, or in what they call.
        self._in_warps = {site.symbol for site in sites}
        #: The literals that size an array by the number of warps.
        self._warp_counts: set[Literal] = set()
        sums = (each.result.terms for each in run.all(Operation) if each.op == "+")
        #: The terms that a lane is added to, each with its factor.
        self._beside_lanes = {
            (term, factor)
            for terms in filter(None, sums)
            for lane in filter(self._is_lane, terms)
            for term, factor in terms.items()
            if term is not lane
        }

    def uses(self, operations: Iterable[Operation]) -> Iterator[Use]:
        yield from self._slots()
        yield from self._strides()
        yield from filter(None, map(self._in_arithmetic, operations))

    def _is_lane(self, term: Term) -> bool:
        is_x = term.op == "threadIdx.x" and self._is_x_lane
        return is_x or role_of(term) == LANE or is_parameter(term, "lane")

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
            # `lane < 32` keeps a wider warp within the 32, and so is no fault.
            against = other.sources if width.constant == 31 else NONE
            return Use(site, "the last lane", literals, against=against)
        is_count = other.constant and other.literals and other.literals <= self._warp_counts
        # In `warp * 4 * 32` the 32 may as well be a tile's side, or the items of a thread.
        factors = {factor for term, factor in (other.terms or {}).items() if term.flags & THREAD}
        is_warp = own == {WARP} and factors == {1}
        if op in ("*", "<<") and (is_warp or is_count):
            against = NONE if is_row_within_lanes(self._run, operation) else other.sources
            return Use(site, "the threads in a number of warps", literals, None, against, True)
        role = self._role(operation, other, is_right)
        against = met_by_count(self._run, operation, other) if role else NONE
        return Use(site, role, literals, None, against, True) if role else None

    def _role(self, operation: Operation, other: Value, is_right: bool) -> str:
        op, terms = operation.op, operation.result.terms
        is_of_votes = any(source.kind in lane_masks.KINDS for source in other.sources)
        if is_of_votes and (op in ("==", "!=") or (op == "-" and not is_right)):
            return VOTES
        if op == "-" and not is_right and not is_index(other):
            # `32 - __clz(blockDim.x)` counts bits, and `32 - d` the lanes that a shuffle can reach.
            return "the end of a warp" if other.term and self._is_distance(other) else ""
        if op not in ("*", "<<") and self._is_block_size(other):
            return "a block of one warp" if op in COMPARISONS else "the warps in a block"
        if op in ("*", "<<"):
            if terms and self._beside_lanes.issuperset(terms.items()):
                return LANE_ROW
            return "the slots of a warp" if self._picks_warp(operation.path, other.term) else ""
        if op == "/" and not is_right:
            splits = (e for e in self._run.all(Operation) if e.op in ("/", "%"))
            is_group = any(e.right.form == other.form and LANE in roles(e.left) for e in splits)
            return "the groups in a warp" if is_group else ""
        if op in COMPARISONS and (role := self._role_in_test(operation, other)):
            return role
        if op not in (*COMPARISONS, "+", "-"):
            return ""
        is_near = (other.term or WARP in roles(other)) and operation.site.symbol in self._in_warps
        is_end = (is_index(other) and is_near) or any(map(self._is_lane, other.terms or ()))
        is_limit = op in COMPARISONS and other.flags & COUNTER
        return "the end of a warp" if is_end and not is_limit and not other.flags & DATA else ""

    def _role_in_test(self, test: Operation, other: Value) -> str:
        counters = (each for loop in self._run.all(Loop) for each in loop.counters)
        spans = (each.value.term for each in counters if each.op not in ("+", "-"))
        if other.term and not other.flags & THREAD and other.term in spans:
            return "the step at which a reduction goes on in one warp"
        is_count = test.op == "<" and other.flags & COUNTER and not other.flags & THREAD
        if is_count and not self._lane_readers.isdisjoint(other.terms or ()):
            return "a loop over the lanes"
        guards = (each.path.guard for each in self._run.all(Collective) if each.lane)
        if any(guard and guard.site == test.site for guard in guards):
            return "the end of a warp" if is_index(other) else "a shuffle tree's first step"
        return ""

    def _picks_warp(self, path: Path, term: Term | None) -> bool:
        """As a lane of the first warp does, which sums up the slots of the warp with its number."""
        is_first = any(roles(index) == {WARP} for index in chosen_indices(path))
        return term is not None and role_of(term) == LANE and (is_first or is_bounded(path, term))

    def _is_distance(self, value: Value) -> bool:
        return any(c.lane and c.lane.form == value.form for c in self._run.all(Collective))

    def _is_block_size(self, value: Value) -> bool:
        is_grid = any(term.op.startswith("gridDim") for term in value.terms or ())
        is_shape = value.flags & SHAPE and not value.flags & (THREAD | INPUT) and not is_grid
        is_shape = is_shape or (value.term is not None and value.term is self._run.block[0].term)
        if is_shape or any(is_parameter(term, "block_size") for term in value.terms or ()):
            return True
        is_large = 32 < (value.constant or 0) <= MOST_THREADS
        sizes = (size for launch, _ in self._run.launches for size in launch.block)
        same = (size for size in sizes if value.constant in (size.constant, self._run.threads))
        is_launched_so = any(value.literals & size.literals for size in same)
        return is_large and (is_launched_so or not self._run.launches)

    def _strides(self) -> Iterator[Use]:
        """Loops in which each lane takes every 32nd item, or each thread one item of a round."""
        for loop in self._run.all(Loop):
            for each in (c for c in loop.counters if c.op in ("+", "-") and c.step.constant):
                literals = thirty_twos(each.step) or width_literals(each.step)
                start, step = each.start.terms or {}, each.step.constant
                turns = {(t, f) for t, f in (each.value.terms or {}).items() if t.flags & COUNTER}
                if lanes := [t for t, f in start.items() if step == 32 * f and self._is_lane(t)]:
                    literals = literals - self._items_a_lane(lanes[0]) or literals
                    yield Use(loop.guard.site, _STRIDE, literals, against=each.start.sources)
                elif any(map(self._is_lane, start)) or turns & self._beside_lanes:
                    yield Use(loop.guard.site, _STRIDE, thirty_twos(each.step), is_weak=True)
                elif step == 32 and is_index(each.value):
                    yield Use(loop.guard.site, _STRIDE, literals, is_weak=True)

    @cached_property
    def _lane_readers(self) -> set[Term]:
        """The counters of the loops that go through a slot of each lane."""
        steps = [
            (access, index.terms or {})
            for access in self._run.all(Access)
            for index in access.place.indices
        ]
        filled = {
            access.place.root
            for access, terms in steps
            if access.is_write and any(f == 1 and self._is_lane(t) for t, f in terms.items())
            # A tile that the threads load in several rounds has no slot for each lane.
            if not any(term.flags & COUNTER for term in terms)
        }
        found: set[Term] = set()
        for access, terms in steps:
            root = access.place.root
            is_filled = root in filled and isinstance(root, Region) and root.is_shared
            is_row = any(f == 32 and self._picks_warp(access.path, t) for t, f in terms.items())
            if not access.is_write and (is_filled or is_row):
                found.update(t for t, f in terms.items() if f == 1 and t.flags & COUNTER)
        return found

    def _items_a_lane(self, lane: Term) -> frozenset[Literal]:
        """As `ITEMS` in `lane * ITEMS`, which is no width even if it is 32."""
        products = (each for each in self._run.operations_on(32) if each.op == "*")
        sides = (pair for e in products for pair in ((e.left, e.right), (e.right, e.left)))
        return NONE.union(*(factor.literals for one, factor in sides if one.term is lane))

    def _slots(self) -> Iterator[Use]:
        """Shared arrays with a slot for each warp, or for each lane."""
        used: set[Site] = set()
        for access in self._run.all(Access):
            array = access.place.root
            if not isinstance(array, Region) or array.site is None:
                continue
            for site, extent, index in _dimensions(access.place, array, array.site):
                parts, literals = roles(index), thirty_twos(extent)
                used.update([array.site] if parts else ())
                # A part of the lane, as in `lane / 16`, picks a column of a tile.
                is_mapped = parts == {LANE} and index.term and index.high >= 31
                is_lane = is_mapped or any(map(self._is_lane, index.terms or ()))
                is_row = self._is_x_lane and index.term and index.term.op == "threadIdx.y"
                # An array of `32 * 1024` bytes holds tiles, even if warps share them out.
                is_small = (extent.constant or 0) <= MOST_THREADS
                if (
                    (parts == {WARP} and is_small)
                    or is_row
                    or (extent.constant == 32 and _is_group(index))
                ):
                    self._warp_counts |= extent.literals
                    yield Use(site, _WARP_SLOTS, literals, is_weak=True)
                elif extent.high <= 33 and is_lane:
                    # A lane that follows the hardware runs past the end.
                    is_past = index.high >= extent.high and not is_bounded(access.path, index)
                    against = index.sources if is_past else NONE
                    yield Use(site, _LANE_SLOTS, literals, None, against, not against)
                elif extent.constant == 32 and index.constant == 31:
                    yield Use(access.site, "the last slot", width_literals(index))
        for each in self._run.all(Declaration):
            if each.site not in used and len(each.extents) == 1 and each.extents[0].high <= 32:
                yield Use(each.site, _WARP_SLOTS, thirty_twos(each.extents[0]), is_weak=True)


def _dimensions(place: Place, array: Region, site: Site) -> Iterator[tuple[Site, Value, Value]]:
    """Each index into a shared array, or one among its fields, with its declaration and extent."""
    extents = iter(array.extents)
    for step in place.path:
        if isinstance(step, str):
            site, own = array.arrays.get(step, (site, ()))
            extents = iter(own)
        elif extent := next(extents, None):
            yield site, extent, step


def _is_group(index: Value) -> bool:
    """As `threadIdx.x >> bits`, where the warp's width is looked up at run time."""
    term = index.term
    if term is None or term.op not in ("/", ">>"):
        return False
    return is_index(term.operands[0]) and term.operands[1].constant is None
