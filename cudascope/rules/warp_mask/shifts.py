"""Finds 32-bit constants that are shifted by a lane number which can reach 63."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.launches.dimensions import is_single_warp
from cudascope.analysis.semantics import def_use
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.rules.warp_mask import rules
from cudascope.rules.warp_mask.widths import narrow

_LANE_WORDS = ("warpSize", "__lane_id", "LaneId")
_WIDE_SEARCHES = ("__ffsll", "__clzll")
_MAX_DEPTH = 8
#: A definition that is this short may just give the lane's number.
_HELPER_LINES = 3


def narrow_shifts(context: Context, ballots: set[ir.Node]) -> Iterator[Hazard]:
    """`ballots` holds the expressions that have a bit for each lane."""
    mentions = context.program.mentions
    wide_types = mentions.among(["uint64_t", "1ull", "1ULL"])
    lanes = mentions.among(mentions.words(["lane"], lambda word: word.lower().startswith("lane")))
    symbols = {
        *context.warps.candidates,
        *mentions.of(_LANE_WORDS),
        *lanes.intersection(wide_types),
    }
    helpers = {s for s in mentions.of(_LANE_WORDS) if s.definition.lines <= _HELPER_LINES}
    symbols.update(filter(context.is_device, mentions.of(helper.name for helper in helpers)))
    for symbol in sorted(filter(context.is_analysed, symbols), key=lambda each: each.id):
        frame = context.resolver.frame(symbol)
        for shift in frame.body.all(ir.Binary):
            if shift.op not in ("<<", ">>"):
                continue
            shifted = context.values.exact(shift.left, frame)
            if shifted not in (1, 2, -1, 0xFFFFFFFF) or context.values.exact(shift.right, frame):
                continue
            mask = narrow(context.types.of(shift.left, frame))
            lanes_held = _span(context, ExprInFrame(shift.right, frame), 0)
            if lanes_held is None and _meets_ballot(context, shift, frame, ballots):
                varies = context.threads.of(shift.right, frame, merge_callers=True)
                lanes_held = 64 if varies.per_thread else None
            if mask and lanes_held == 64 and not is_single_warp(context, symbol):
                message = "A 32-bit value is shifted by a lane number, which can reach 63."
                yield context.hazard(rules.NARROW_SHIFT, frame, shift, message, mask=mask)


def _span(context: Context, place: ExprInFrame, depth: int) -> int | None:
    """64 for a lane of the widest warp, 32 for a number that stays below that, or else None."""
    node, frame = place
    resolver = context.resolver
    sources: list[ExprInFrame] = []
    if depth > _MAX_DEPTH:
        return None
    if isinstance(node, ir.Binary) and node.op in ("%", "&"):
        if any(isinstance(n, ir.Name) and n.id == "warpSize" for n in ir.walk(node.right)):
            return 64
        values = context.values.of(node.right, frame, merge_callers=True)
        bounds = [value for value, mask in values.items() if mask & context.wide]
        on_cuda = context.values.exact(node.right, frame, merge_callers=True)
        if bounds in ([63], [64]) and context.threads.of(node.left, frame, True).per_thread:
            is_lane = on_cuda in (31, 32) or context.warps.is_candidate(frame.symbol)
            return 64 if is_lane else None
        if None not in bounds:
            return 32
        return _span(context, ExprInFrame(node.right, frame), depth + 1) or 32
    if isinstance(node, ir.Name):
        if node.id == "warpSize":
            return 64 if depth and frame.symbol.definition.lines == 1 else None
        sources = list(resolver.definitions(node, frame, merge_callers=True))[:4]
    elif isinstance(node, ir.Call):
        if node.name in (*_LANE_WORDS, *_WIDE_SEARCHES):
            return 64
        entered = (
            resolver.enter(callee, node, frame) for callee in resolver.callees(node, frame)[:2]
        )
        sources = [
            ExprInFrame(result, inner) for inner in entered for result in inner.body.results[:2]
        ]
    elif isinstance(node, ir.Cast) or (isinstance(node, ir.Binary) and node.op in ("+", "-")):
        sources = [ExprInFrame(child, frame) for child in node.children() if child]
    return max(filter(None, (_span(context, each, depth + 1) for each in sources)), default=None)


def _meets_ballot(context: Context, shift: ir.Node, frame: Frame, ballots: set[ir.Node]) -> bool:
    """Whether the bits that it makes are combined with a ballot's."""

    def successors(place: ExprInFrame) -> Iterator[ExprInFrame]:
        parent = place.frame.body.parents.get(place.node)
        if isinstance(parent, ir.Cast | ir.Unary) or getattr(parent, "op", "") in ("-", "&", "|"):
            assert parent
            yield ExprInFrame(parent, place.frame)
        else:
            yield from def_use.carried(context.resolver, *place)

    return any(
        node in ballots for node, _ in def_use.closure(ExprInFrame(shift, frame), successors)
    )
