"""Finds the warp's width in device code: in lanes, spans and widths, and in what goes with them."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow import affine, arithmetic, lane_masks
from cudascope.analysis.dataflow.events import (
    Collective,
    Evaluation,
    Instantiation,
    Operation,
    Sync,
)
from cudascope.analysis.dataflow.paths import Path
from cudascope.analysis.dataflow.phases import shared_accesses
from cudascope.analysis.dataflow.thread_facts import LANE, WARP, chosen_indices, comparisons, roles
from cudascope.analysis.dataflow.uniformity import BY_BLOCK, COUNTER, INPUT, PARAMETER, THREAD
from cudascope.analysis.dataflow.values import Literal, Site, Source, Term, Value
from cudascope.analysis.gpu.warp_names import CUB_CLASSES, TILES
from cudascope.model import ir
from cudascope.rules.warp_size.counts import Counts
from cudascope.rules.warp_size.hints import Hints
from cudascope.rules.warp_size.use import Use, thirty_twos, width_literals

_TREE = "the last steps of a reduction"


class DeviceUses:
    def __init__(self, context: Context, run: Evaluation) -> None:
        self._run = run
        operations = run.operations_on(32, 31, 5)
        self._collectives = run.all(Collective)
        self._lanes = {
            t.operands[0].form: t for e in operations if (t := e.result.term) and t.op == "%"
        }
        shifts = (each for each in run.all(Operation) if each.op in ("<<", ">>"))
        has_ballot = any(each.source.kind in lane_masks.KINDS for each in self._collectives)
        # In a ballot, the bits are lanes.
        self._bit_numbers = set() if has_ballot else {each.right.term for each in shifts} - {None}
        self._columns = set(self._blocked_columns())
        trees = list(self._lockstep_trees())
        #: Whether the code works in warps, rather than with 32 of something else.
        self.has_warps = bool(self._collectives or trees or run.widths)
        hints = context.analysis(Hints)
        named = (x.site for e in operations if e.left.flags & THREAD for x in e.right.literals)
        self.has_warps = self.has_warps or any(site in hints.of(site.symbol) for site in named)
        splits = [use for each in operations if (use := self._split(each))]
        self.has_warps |= bool(splits)
        #: Whether it works out its own lanes, so that `threadIdx.x` is none.
        self.has_lanes = bool(splits) or any(LANE in roles(e.result) for e in run.operations_on(64))
        found = [*splits, *trees, *self._of_collectives()]
        if self.has_warps:
            counted = Counts(run, self.has_lanes, self._bit_numbers, self._columns).uses()
            found += (use for use in counted if all(use.site != each.site for each in splits))
        self.uses = _without_other_32s(run, [use for use in found if use.literals])

    def _split(self, operation: Operation) -> Use | None:
        """A thread's index, split into its warp and its lane."""
        own = [s for s in operation.result.sources if s.site == operation.site and s.lanes == 32]
        split = own and arithmetic.splitting(operation.op, operation.left, operation.right)
        if not split:
            return None
        part, index, _ = split
        lane, is_global = self._lanes.get(index.form), index.flags & (BY_BLOCK | INPUT | COUNTER)
        if (
            lane in self._bit_numbers
            and (not self.has_warps or len(index.terms or ()) > 1)
            and is_global
        ):
            return None
        if lane in self._columns:
            return None
        if self.has_warps:
            is_lane_kept = affine.is_aligned(index.terms or {}, 0, arithmetic.WARP)
            is_shuffled = any(c.lane and own[0] in c.lane.sources for c in self._collectives)
            is_split = is_lane_kept or is_shuffled or not index.flags & COUNTER
        else:
            is_split = not index.flags & (INPUT | COUNTER | PARAMETER) and self._picks_leader(lane)
        width = operation.left if index is operation.right else operation.right
        role = "a lane index" if part == "%" else "a warp index"
        # Splitting a warp's own number again groups warps, and says nothing of their lanes.
        makes = None if roles(index) == {WARP} else own[0]
        literals = width_literals(width)
        if not literals and part == "%" and not width.sources and self._leads_a_broadcast(own[0]):
            # The 32 is computed, as in `threads / warps`, so the operation takes the blame.
            literals = frozenset({Literal(operation.site, 32)})
        return Use(operation.site, role, literals, makes) if is_split else None

    def _leads_a_broadcast(self, lane: Source) -> bool:
        """Whether a shuffle across the hardware's warp hands on what a lane of 32 picked."""
        shuffles = (c for c in self._collectives if c.source.kind == "shuffle" and not c.width)
        return any(
            c.data and lane in c.data.sources and c.lane and c.lane.constant == 0 for c in shuffles
        )

    def _blocked_columns(self) -> Iterator[Term]:
        """The `i % 32` of a matrix that is stored in blocks, as in `(i & ~31) * rows + i % 32`."""
        products = (e for e in self._run.all(Operation) if e.op == "*" and e.right.flags & INPUT)
        for term, factor in (item for e in products for item in (e.left.terms or {}).items()):
            lane = term.op == "/" and factor == 32 and self._lanes.get(term.operands[0].form)
            if lane and not self._picks_leader(lane):
                yield lane

    def _picks_leader(self, lane: Term | None) -> bool:
        paths = {event.path for event in self._run.events} if lane else ()
        return any(index.term is lane for path in paths for index in chosen_indices(path))

    def _of_collectives(self) -> Iterator[Use]:
        for call in self._collectives:
            source, lane, width = call.source, call.lane, call.width
            if width and width.high == 32:
                makes = source if call.family == "intrinsic" and source.lanes == 32 else None
                yield Use(call.site, f"the width of `{source.name}`", width_literals(width), makes)
            if lane is None or lane.flags & THREAD:
                continue
            role = "the span of a loop of shuffles" if lane.constant is None else ""
            if source.kind == "exchange" and source.lanes == 32 and not self._is_widened(call):
                role = role or "a shuffle tree's first step"
                first = frozenset(each for each in lane.literals if each.value == lane.high)
                yield Use(call.site, role, width_literals(lane, 16, 4) or first, source)
            elif source.kind == "shuffle" and lane.high in (31, 32):
                against = frozenset({source})
                yield Use(call.site, role or "the last lane", width_literals(lane), None, against)
        for each in self._run.all(Instantiation):
            position = 0 if each.type.name in TILES else CUB_CLASSES.get(each.type.name, -1)
            for width in each.arguments[position:][:1] if position >= 0 else ():
                if width.constant == 32:
                    yield Use(each.site, "a tile's width", width_literals(width))

    def _is_widened(self, step: Collective) -> bool:
        """Whether a step across 64 lanes comes before or after the ones across 32."""
        for other in self._collectives:
            if other.source.kind == "exchange" and other.source.lanes == 64 and not other.path.dead:
                pairs = ((step, other), (other, step))
                if any(one.data and two.source in one.data.sources for one, two in pairs):
                    return True
        return False

    def _lockstep_trees(self) -> Iterator[Use]:
        """As `s[t] += s[t + 32]`, then 16 and 8, with no barrier of the block between the steps."""
        for phase in shared_accesses(self._run, ("block", "unseen")):
            last = [(each.site, each.place.path[-1]) for each in phase.accesses if each.place.path]
            steps = {i.offset: (at, i) for at, i in last[::-1] if isinstance(i, Value) and i.terms}
            # With a 3 or a 24 it is an unrolled loop or a stencil, and no tree.
            if steps.keys() >= {32, 16, 8} and steps.keys().isdisjoint((3, 24, 48)):
                yield Use(steps[32][0], _TREE, thirty_twos(steps[32][1]))
        for guard in {sync.path.guard: None for sync in self._run.all(Sync)}:
            if guard is None or not isinstance(guard.statement.node, ir.If):
                continue
            # As `if (half > 32) __syncthreads()`, in a loop that halves its span.
            for op, *sides, _ in comparisons(Path().under(guard)):
                is_span = any(side.term and side.term.op == "loop" for side in sides)
                if op == "<" and is_span and any(side.constant == 32 for side in sides):
                    yield Use(guard.site, _TREE, thirty_twos(guard.test))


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
    return [use._replace(literals=use.literals - others) for use in uses if use.literals - others]
