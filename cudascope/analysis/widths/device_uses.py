"""Finds the warp's width in device code: in lanes, spans and widths, and in what goes with them."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains import affine, arithmetic, lane_masks
from cudascope.analysis.dataflow.domains.paths import Path
from cudascope.analysis.dataflow.domains.thread_facts import (
    LANE,
    WARP,
    chosen_indices,
    comparisons,
    is_parameter,
    roles,
    wide_terms,
)
from cudascope.analysis.dataflow.domains.uniformity import (
    BY_BLOCK,
    COUNTER,
    INPUT,
    PARAMETER,
    SHAPE,
    THREAD,
    THREAD_Y,
)
from cudascope.analysis.dataflow.domains.values import Literal, Site, Source, Term, Value
from cudascope.analysis.dataflow.events import (
    Access,
    Collective,
    Evaluation,
    Instantiation,
    Loop,
    Operation,
    Sync,
)
from cudascope.analysis.dataflow.facts.phases import shared_accesses
from cudascope.analysis.gpu.warp_names import CUB_CLASSES, TILES
from cudascope.analysis.launches.roots import matrix_code
from cudascope.analysis.widths.counts import Counts
from cudascope.analysis.widths.forms import is_assertion
from cudascope.analysis.widths.tiles import blocked_layouts, has_tiled_block, paddings
from cudascope.analysis.widths.use import Use, thirty_twos, width_literals
from cudascope.model import ir
from cudascope.model.fix import is_compat_header
from cudascope.program.files import Symbol

_HANDED_ON = frozenset({"shuffle", "exchange", *lane_masks.KINDS})
TREE = "the last steps of a reduction"


class DeviceUses:
    def __init__(self, context: Context, run: Evaluation) -> None:
        self._context = context
        self._run = run
        self._collectives = run.all(Collective)
        operations = run.operations_on(32, 31, 5)
        layouts = list(blocked_layouts(run))
        laid_out = [e for e in operations if any(map(e.site.is_inside, layouts))]
        #: The numbers that the values show to be something else.
        self.others = {
            x.site for e in laid_out for x in e.right.literals if x.site.is_inside(e.site)
        }
        operations = [each for each in operations if each not in laid_out]
        terms = (each.result.term for each in operations)
        self._parts = {(t.op, t.operands[0].form): t for t in terms if t and t.op in ("%", "/")}
        lanes = {term for term in self._parts.values() if term.op == "%"}
        shifts = (each for each in run.all(Operation) if each.op in ("<<", ">>"))
        has_ballot = any(each.source.kind in lane_masks.KINDS for each in self._collectives)
        # In a ballot, the bits are lanes.
        self._bit_numbers = set() if has_ballot else {e.right.term for e in shifts} & lanes
        self._paddings = set(paddings(run)) if self._parts else set()
        trees = list(self._lockstep_trees())
        #: Whether the code works in warps, rather than with 32 of something else.
        self.has_warps = bool(self._collectives or trees or run.widths)
        given = (t for e in operations for t in (*(e.left.terms or ()), *(e.right.terms or ())))
        self.has_warps |= any(is_parameter(term, "lane", "warps") for term in given)
        self.has_warps = self.has_warps or any(map(self._counts_warps, operations))
        self.has_warps = self.has_warps or any(map(self._split, operations))
        if operations and not self.has_warps:
            self.has_warps = any(map(matrix_code(context).__contains__, run.entered))
        splits = [use for each in operations if (use := self._split(each))]
        flat = (e for e in run.operations_on(32, 31, 5, 64) if not e.result.flags & THREAD_Y)
        #: Whether it works out its own lanes, so that `threadIdx.x` is none.
        self.has_lanes = any(roles(e.result) & {LANE, WARP} for e in flat)
        #: Whether its block is a tile of an image, whose rows only happen to be as long as a warp.
        self.has_tiled_block = self.has_warps and has_tiled_block(run)
        found = [*splits, *trees, *self._of_collectives()]
        if self.has_warps:
            taken = {use.site for use in splits}
            rest = (each for each in operations if each.site not in taken)
            found += self._asserted(operations, {use.site.symbol for use in found})
            width = run.block[0].constant
            is_x_lane = not self.has_tiled_block if width == 32 else not (width or self.has_lanes)
            found += Counts(run, is_x_lane, self._bit_numbers, found).uses(rest)
        if self.has_tiled_block:
            # The side of the tile goes into the block's size, and so into much that warps count.
            side = run.block[0].literals
            found = [u._replace(literals=u.literals - side) if u.is_weak else u for u in found]
        self.uses = _without_other_32s(run, [use for use in found if use.literals])

    def _asserted(self, operations: list[Operation], in_warps: set[Symbol]) -> Iterator[Use]:
        """As `assert(peers <= 32)` in a function with lanes, where each lane takes one."""
        for test in operations:
            if (test.op, test.right.constant) == ("<=", 32) and test.site.symbol in in_warps:
                body = self._context.program.body(test.site.symbol)
                if is_assertion(body.parents.get(test.site.node)):
                    yield Use(test.site, "a limit of one item a lane", width_literals(test.right))

    def _counts_warps(self, operation: Operation) -> bool:
        """As `blockDim.x / 32`."""
        size, threads = self._run.block[0], operation.left
        is_quotient = (operation.op, operation.right.constant) in (("/", 32), (">>", 5))
        is_size = threads.form == size.form and threads.literals == size.literals
        return is_quotient and is_size and size.high > 32

    def _split(self, operation: Operation) -> Use | None:
        """A thread's index, split into its warp and its lane."""
        own = [s for s in operation.result.sources if s.site == operation.site and s.lanes == 32]
        split = own and arithmetic.splitting(operation.op, operation.left, operation.right)
        if not split:
            return None
        part, index, _ = split
        lane = self._parts.get(("%", index.form))
        is_bit = lane in self._bit_numbers and index.flags & (BY_BLOCK | INPUT | COUNTER)
        if is_bit and (not self.has_warps or len(index.terms or ()) > 1):
            return None
        if operation.result.term in self._paddings:
            return None
        is_weak = False
        if self.has_warps:
            turns = {t: f for t, f in (index.terms or {}).items() if t.flags & COUNTER}
            is_shuffled = any(c.lane and own[0] in c.lane.sources for c in self._collectives)
            is_whole = affine.is_multiple(turns, 0, arithmetic.WARP) and _counts_threads(index)
            is_split = is_shuffled or is_whole
            # A loop over the items of a tile splits its counter into a row and a column, too.
            is_weak = bool(turns) and not is_shuffled
        else:
            is_plain = not index.flags & (INPUT | COUNTER | PARAMETER) and _counts_threads(index)
            is_split = is_plain and self._is_lane(lane)
        width = operation.left if index is operation.right else operation.right
        role = "a lane index" if part == "%" else "a warp index"
        # Splitting a warp's own number again groups warps, and says nothing of their lanes.
        # An index that the hardware's lanes walk through is that of an item, and of no thread.
        is_item = len(index.terms or ()) > 1 and any(wide_terms(index, LANE))
        makes = None if is_item or roles(index) == {WARP} else own[0]
        literals = width_literals(width)
        if not literals and part == "%" and not width.sources and self._leads_a_broadcast(own[0]):
            # The 32 is computed, as in `threads / warps`, so the operation takes the blame.
            literals = frozenset({Literal(operation.site, 32)})
        return Use(operation.site, role, literals, makes, is_weak=is_weak) if is_split else None

    def _leads_a_broadcast(self, lane: Source) -> bool:
        """Whether a shuffle across the hardware's warp hands on what a lane of 32 picked."""
        shuffles = (c for c in self._collectives if c.source.kind == "shuffle" and not c.width)
        return any(
            c.data and lane in c.data.sources and c.lane and c.lane.constant == 0 for c in shuffles
        )

    def _is_lane(self, part: Term | None) -> bool:
        """Whether an `i % 32` picks a leader, or shares out a loop, and is no column of a tile."""
        if part is None:
            return False
        paths = {event.path for event in self._run.events}
        if any(index.term is part for path in paths for index in chosen_indices(path)):
            return True
        scaled = (e.result for e in self._run.operations_on(32, 5) if e.op in ("*", "<<"))
        tiles = (each for each in scaled if width_literals(each))
        if any(term.op.startswith("blockIdx") for each in tiles for term in each.terms or ()):
            return False
        if self._is_regrouped(part):
            return True
        counters = (each for loop in self._run.all(Loop) for each in loop.counters)
        return any(c.step.constant == 32 * (c.start.terms or {}).get(part, 0) for c in counters)

    def _is_regrouped(self, lane: Term) -> bool:
        """As `lane / 8` beside `lane % 8` and `i / 32`: a warp, laid out in rows and columns."""
        cuts = {e.op for e in self._run.all(Operation) if e.left.term is lane and e.right.high < 32}
        has_number = ("/", lane.operands[0].form) in self._parts
        return has_number and bool(cuts & {"/", ">>"}) and bool(cuts & {"%", "&"})

    def _of_collectives(self) -> Iterator[Use]:
        for call in self._collectives:
            source, lane, width = call.source, call.lane, call.width
            if width and width.high == 32:
                makes = source if source.kind != "sync" and source.lanes == 32 else None
                yield Use(call.site, f"the width of `{source.name}`", width_literals(width), makes)
            if lane is None or lane.flags & THREAD:
                continue
            # A width that `fix` added restates the default, and says nothing of the distance.
            is_added = any(is_compat_header(each.site.symbol.file.path) for each in source.literals)
            if source.kind == "exchange" and is_added:
                continue
            role = "the span of a loop of shuffles" if lane.constant is None else ""
            if source.kind == "exchange" and source.lanes == 32 and not self._is_widened(call):
                first = frozenset(each for each in lane.literals if each.value == lane.high)
                literals = width_literals(lane, 16, 4) or first
                makes = None if self._is_swap(call) else source
                yield Use(call.site, role or "a shuffle tree's first step", literals, makes)
            elif source.kind == "shuffle" and lane.high in (31, 32) and lane.constant != 32:
                against = frozenset({source})
                yield Use(call.site, role or "the last lane", width_literals(lane), None, against)
        for each in self._run.all(Instantiation):
            position = 0 if each.type.name in TILES else CUB_CLASSES.get(each.type.name, -1)
            for width in each.arguments[position:][:1] if position >= 0 else ():
                if width.constant == 32:
                    yield Use(each.site, "a tile's width", width_literals(width))

    def _is_swap(self, call: Collective) -> bool:
        """As `x = __shfl_xor(x, 16)`, which transposes within a half and sums nothing."""
        store = self._context.program.body(call.site.symbol).parents.get(call.site.node)
        if not isinstance(store, ir.Assign) or store.op != "=" or "xor" not in call.source.name:
            return False
        target, node = store.target, call.site.node
        given = (each.id for each in getattr(node, "args", ()) if isinstance(each, ir.Name))
        is_in_place = isinstance(target, ir.Name) and target.id in given
        is_moved = is_in_place or isinstance(target, ir.Index)
        return is_moved and bool(call.lane and call.lane.constant)

    def _is_widened(self, step: Collective) -> bool:
        """Whether a step across 64 lanes comes before or after the ones across 32."""
        for other in self._collectives:
            is_across = other.source.kind == "exchange" and other.source.lanes == 64
            if (is_across or (other.lane and other.lane.constant == 32)) and not other.path.dead:
                pairs = ((step, other), (other, step))
                if any(one.data and two.source in one.data.sources for one, two in pairs):
                    return True
        return False

    def _lockstep_trees(self) -> Iterator[Use]:
        """As `s[t] += s[t + 32]`, then 16 and 8, with no barrier of the block between the steps."""
        # Code that isn't seen may be a barrier, but a tree with barriers needs no `volatile`.
        is_volatile = any(each.place.type.is_volatile for each in self._run.all(Access))
        for phase in shared_accesses(self._run, ("block",) if is_volatile else ("block", "unseen")):
            last = [(each, each.place.path[-1]) for each in phase.accesses if each.place.path]
            steps = [(each.site, i) for each, i in last if isinstance(i, Value) and i.terms]
            offsets = {_threads_away(index) for _, index in steps}
            # With a 3 or a 24 it is an unrolled loop or a stencil, and no tree.
            if offsets >= {16, 8} and offsets & {32, 4} and offsets.isdisjoint((3, 12, 24, 48)):
                far = ((at, index) for at, index in steps if _threads_away(index) > 15)
                yield from (Use(at, TREE, thirty_twos(index)) for at, index in far)
            spans = (c for loop in phase.loops for c in loop.counters if c.op in ("/", ">>"))
            for span in (each for each in spans if each.start.constant in (16, 32)):
                moved = (at for at, index in steps if span.value.term in (index.terms or ()))
                yield from (Use(at, TREE, thirty_twos(span.start)) for at in moved)
        for guard in {sync.path.guard: None for sync in self._run.all(Sync)}:
            if guard is None or not isinstance(guard.statement.node, ir.If):
                continue
            # As `if (half > 32) __syncthreads()`, for the span of a step or the size of the block.
            for op, *sides, _ in comparisons(Path().under(guard)):
                is_span = any(s.term and (s.term.op == "loop" or s.flags == SHAPE) for s in sides)
                if op == "<" and is_span and any(side.constant == 32 for side in sides):
                    yield Use(guard.site, TREE, thirty_twos(guard.test))


def _threads_away(index: Value) -> int:
    """The 32 of `s[t + 32]`, and of `s[3 * (t + 32) + 1]`, where each thread has three items."""
    factors = [abs(factor) for term, factor in (index.terms or {}).items() if term.flags & THREAD]
    return abs(index.offset) // min(factors, default=1)


def _counts_threads(index: Value) -> bool:
    """Whether it goes up by one from thread to thread, unlike `4 * threadIdx.x`.

    What a shuffle or a ballot gave is data, even if a thread's number went into it.
    """
    steps = [t for t, factor in (index.terms or {}).items() if t.flags & THREAD and factor == 1]
    # Times an unknown length, it is an offset into a row.
    steps = [t for t in steps if t.op != "*" or (t.flags & SHAPE and not t.flags & INPUT)]
    if any(source.kind in _HANDED_ON for source in index.sources):
        steps = [term for term in steps if term.operands]
    return any(term.op != "%" or _counts_threads(term.operands[0]) for term in steps)


def _without_other_32s(run: Evaluation, uses: list[Use]) -> list[Use]:
    """A number that only weak uses speak for is the width if they are most of its uses."""
    sites: dict[Literal, set[Site]] = {}
    for each in run.operations_on(32) if any(use.is_weak for use in uses) else ():
        is_step = each.op == "+" and each.left.flags & COUNTER
        if is_step or each.result.constant is not None:
            continue
        for literal in each.left.literals if each.left.constant == 32 else each.right.literals:
            sites.setdefault(literal, set()).add(each.site)
    sure = {literal for use in uses if not use.is_weak for literal in use.literals}
    explained = {use.site for use in uses}
    others = {x for x, at in sites.items() if len(at - explained) > len(at & explained)} - sure
    # In `32 * WARP_SIZE`, the sure width accounts for the use, so the other 32 is none.
    kept = (use._replace(literals=use.literals & sure or use.literals - others) for use in uses)
    return [use for use in kept if use.literals]
