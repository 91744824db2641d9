"""Follows each ballot to the first place that cuts it to 32 bits."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.warps import INTRINSICS, WarpOperation
from cudascope.analysis.launches.dimensions import is_single_warp
from cudascope.analysis.semantics import def_use
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.analysis.semantics.types import TypeInfo
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.model.index import Kind
from cudascope.rules.framework.places import Gathered
from cudascope.rules.warp_mask import rules
from cudascope.rules.warp_mask.widths import narrow

_ONE_BIT_PER_LANE = ("ballot", "match", "activemask")
_NARROW_CALLS = ("__popc", "__ffs", "__clz", "__brev", "__fns", "__builtin_popcount")
_BITWISE = ("&", "|", "^")


class Ballots:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._gathered = Gathered(context, rules.TRUNCATED)
        #: The expressions that hold a bit for each lane.
        self.places: set[ir.Node] = set()
        for symbol in context.warp_candidates():
            for found in context.warps.of(symbol):
                if found.source == "intrinsic" and found.op in _ONE_BIT_PER_LANE:
                    self._follow(found, context.resolver.frame(symbol))

    def truncations(self) -> Iterator[Hazard]:
        return self._gathered.hazards()

    def _follow(self, ballot: WarpOperation, frame: Frame) -> None:
        context = self._context
        start = ExprInFrame(ballot.node, frame)
        self.places.update(node for node, _ in def_use.closure(start, self._next))
        whole = {start: ballot.native & context.program.compiled(frame.symbol, ballot.node.at)}

        def while_whole(place: ExprInFrame) -> Iterator[ExprInFrame]:
            mask = whole[place] & context.program.compiled(place.frame.symbol, place.node.at)
            for cut, types, how in self._stores(place):
                if lost := mask & (-1 if types is None else narrow(types)):
                    self._report(ballot, start, place, cut, how, lost)
                    mask &= ~lost
            for each in self._next(place) if mask & context.wide else ():
                whole.setdefault(each, mask)
                yield each

        def_use.closure(start, while_whole)

    def _report(
        self,
        ballot: WarpOperation,
        start: ExprInFrame,
        place: ExprInFrame,
        cut: ExprInFrame,
        how: str,
        mask: int,
    ) -> None:
        symbol = cut.frame.symbol
        later = def_use.closure(place, self._next)
        # One that only serves as a mask doesn't build, which `mask-32-bit` reports.
        if all(map(self._loses_nothing, later)) or is_single_warp(self._context, symbol):
            return
        message = f"The result of `{ballot.name}` {how}, which holds 32 lanes."
        related = [related_at(start.frame, start.node, "one bit for each lane")]
        for node, frame in later:
            call = frame.body.parents.get(node)
            if isinstance(call, ir.Call) and call.name in _NARROW_CALLS:
                related.append(related_at(frame, call, f"`{call.name}` takes 32 bits too"))
        self._gathered.add(cut, "", message, mask, symbol, *related)

    def _loses_nothing(self, place: ExprInFrame) -> bool:
        node, frame = place
        parent = frame.body.parents.get(node)
        if isinstance(parent, ir.Call) and parent.name in INTRINSICS:
            return parent.args[:1] == (node,) and "sync" in parent.name
        if (
            isinstance(parent, ir.Binary)
            and parent.op == "&"
            and isinstance(parent.right, ir.Number)
        ):
            # Only lane 0 is looked at.
            return parent.right.value == 1
        if isinstance(parent, ir.Assign) and parent.value is node:
            return isinstance(parent.target, ir.Name)
        is_set = isinstance(parent, ir.Assign) and parent.op == "="
        return is_set or isinstance(parent, ir.Decl) or any(self._next(place))

    def _next(self, place: ExprInFrame) -> Iterator[ExprInFrame]:
        node, frame = place
        parent = frame.body.parents.get(node)
        if isinstance(parent, ir.Binary):
            # A shift or a constant mask picks some of the lanes on purpose.
            other = parent.left if parent.right is node else parent.right
            if parent.op in _BITWISE and not isinstance(other, ir.Number):
                yield ExprInFrame(parent, frame)
        elif (
            isinstance(parent, ir.Cast | ir.Items)
            or (isinstance(parent, ir.Unary) and parent.op == "~")
            or (isinstance(parent, ir.Choice) and parent.test is not node)
        ):
            yield ExprInFrame(parent, frame)
        elif not (isinstance(parent, ir.Decl) and parent.type.name.id == "bool"):
            yield from def_use.carried(self._context.resolver, node, frame)

    def _stores(
        self, place: ExprInFrame
    ) -> Iterator[tuple[ExprInFrame, list[TypeInfo] | None, str]]:
        """What takes the value next, its type, and the words for it. None is 32 bits anywhere."""
        node, frame = place
        types, parent = self._context.types, frame.body.parents.get(node)
        if isinstance(parent, ir.Decl) and parent.value is node and parent.type.name.id != "auto":
            yield ExprInFrame(parent, frame), types.of(parent, frame), f"is kept in `{parent.name}`"
        elif isinstance(parent, ir.Assign) and parent.value is node:
            kept = types.of(parent.target, frame)
            yield ExprInFrame(parent, frame), kept, "is assigned to a narrow integer"
        elif isinstance(parent, ir.Cast):
            yield ExprInFrame(parent, frame), types.of(parent, frame), "is cast to a narrow integer"
        elif isinstance(parent, ir.Jump) and node in frame.body.results:
            if result := frame.body.code.result:
                how = f"is returned as `{result.name.id}`"
                yield ExprInFrame(result, frame), types.named(result, frame), how
        elif isinstance(parent, ir.Call) and node in parent.args:
            given = list(def_use.parameters(self._context.resolver, parent, node, frame))
            if parent.name in _NARROW_CALLS and not given:
                yield ExprInFrame(parent, frame), None, f"is given to `{parent.name}`"
            elif not given and types.is_arithmetic(parent.callee, frame):
                yield (
                    ExprInFrame(parent, frame),
                    types.of(parent, frame),
                    "is cast to a narrow integer",
                )
            for param, inner in given:
                if inner.symbol.kind is Kind.FUNCTION:
                    how = f"is passed as `{param.name}`"
                    yield ExprInFrame(param, inner), types.named(param.type, inner), how
