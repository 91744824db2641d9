"""Finds the returns, branches and loops that keep some threads of a block from a barrier."""

from bisect import bisect_left
from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.barriers import Barriers
from cudascope.analysis.semantics.resolver import Frame
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Hazard
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import MAX_RELATED
from cudascope.rules.warp_sync import rules
from cudascope.rules.warp_sync.doubts import may_agree
from cudascope.rules.warp_sync.uniformity import Uniformity

Decision = ir.If | ir.Loop


def _barrier_holders(context: Context) -> list[Symbol]:
    return context.device_symbols(context.analysis(Barriers).holders)


@check(rules.DIVERGENT_BARRIER, over=_barrier_holders)
def divergent_barriers(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    if found := context.analysis(Barriers).block_barriers(symbol):
        yield from _Function(context, context.resolver.frame(symbol), found).hazards()


class _Function:
    def __init__(self, context: Context, frame: Frame, barriers: list[ir.Node]) -> None:
        self._context = context
        self._frame = frame
        self._body = frame.body
        self._barriers = barriers
        self._uniformity = Uniformity(context, frame)

    def hazards(self) -> Iterator[Hazard]:
        skipped: dict[Decision, list[ir.Node]] = {}
        for barrier in self._barriers:
            # Moving the barrier out of the outermost one takes it out of the rest.
            for decision in self._divergent_around(barrier, None)[-1:]:
                skipped.setdefault(decision, []).append(barrier)
        for decision, barriers in skipped.items():
            if isinstance(decision, ir.Loop):
                message = "Threads of one block can leave this loop at different turns"
            else:
                message = "Threads of one block can take different sides of this branch"
            yield from self._hazard(decision, f"{message}, and it holds a barrier.", barriers, None)
        for jump in self._body.all(ir.Jump):
            yield from self._jump(jump, skipped)

    def _jump(self, jump: ir.Jump, reported: dict[Decision, list[ir.Node]]) -> Iterator[Hazard]:
        left = self._left_by(jump)
        if left is None:
            return
        loops = [
            a for a in self._body.ancestors(jump) if isinstance(a, ir.Loop) and a.at >= left.at
        ]
        # A barrier earlier in a loop comes round again, except after a `continue`.
        start = loops[-1].at if loops and jump.keyword != "continue" else jump.end
        first = bisect_left(self._barriers, start, key=lambda barrier: barrier.at)
        barriers = [
            barrier
            for barrier in self._barriers[first : first + MAX_RELATED]
            if barrier.end <= left.end and self._follows(barrier, jump, left)
        ]
        decisions = self._divergent_around(jump, left) if barriers else []
        if decisions and not any(each in reported for each in self._body.ancestors(jump)):
            verb = {"return": "return", "break": "leave the loop", "continue": "skip ahead"}
            message = f"Some threads {verb[jump.keyword]} here, while others go on to a barrier."
            yield from self._hazard(decisions[0], message, barriers, jump)

    def _left_by(self, jump: ir.Jump) -> ir.Node | None:
        """The function, lambda or loop whose rest a jump skips."""
        for parent in self._body.ancestors(jump):
            if isinstance(parent, ir.Lambda):
                return parent if jump.keyword == "return" else None
            if jump.keyword == "break" and isinstance(parent, ir.If) and parent.keyword == "switch":
                return None
            if jump.keyword in ("break", "continue") and isinstance(parent, ir.Loop):
                return parent
        return self._body.code.body if jump.keyword == "return" else None

    def _follows(self, barrier: ir.Node, jump: ir.Jump, left: ir.Node) -> bool:
        """Whether a thread that didn't jump can get to the barrier."""
        around = {jump, *self._body.ancestors(jump)}
        child = barrier
        for parent in self._body.ancestors(barrier):
            if parent in around:
                is_other_side = isinstance(parent, ir.If) and child is not parent.test
                is_reached = not is_other_side and parent is not jump
                return is_reached and not self._all_return(jump, parent)
            if isinstance(parent, ir.Lambda) and parent is not left:
                return False
            child = parent
        return False

    def _all_return(self, jump: ir.Jump, limit: ir.Node) -> bool:
        """Whether those that don't jump meet a `return` of their own before they reach `limit`."""
        compiled, symbol = self._context.program.compiled, self._frame.symbol
        for parent in self._body.ancestors(jump):
            if parent is limit:
                break
            for item in parent.items if isinstance(parent, ir.Block) else ():
                is_later = isinstance(item, ir.Jump) and item.at > jump.at
                if is_later and getattr(item, "keyword", "") == jump.keyword == "return":
                    return not compiled(symbol, jump.at) & ~compiled(symbol, item.at)
        return False

    def _is_paired(self, branch: ir.If) -> bool:
        """Whether both sides hold as many barriers. After a `return`, the rest is the other."""
        then, other = branch.then, branch.otherwise
        last = then.items[-1] if isinstance(then, ir.Block) and then.items else None
        returns = isinstance(last, ir.Jump) and last.keyword == "return"
        end = self._body.code.body.end if returns else other.end if other else then.end
        start, middle, stop = (
            bisect_left(self._barriers, at, key=lambda barrier: barrier.at)
            for at in (then.at, then.end, end)
        )
        return middle - start == stop - middle

    def _form(self, decision: Decision, jump: ir.Jump | None) -> str:
        if isinstance(decision, ir.If):
            if self._uniformity.may_follow_launch(decision.test):
                return "launch"
            if jump is None and self._is_paired(decision):
                return "paired"
        # A thread that returns from a helper hasn't exited.
        symbol = self._frame.symbol
        exits = symbol in self._context.program.kernel_numbers or symbol.kind is Kind.MACRO
        return "return" if exits and jump and jump.keyword == "return" else "branch"

    def _divergent_around(self, node: ir.Node, limit: ir.Node | None) -> list[Decision]:
        """The decisions between a node and `limit` that threads may not agree on."""
        found: list[Decision] = []
        for parent in self._body.ancestors(node):
            if parent is limit or isinstance(parent, ir.Lambda):
                break
            if isinstance(parent, ir.If) and node is not parent.test:
                if parent.keyword != "constexpr" and self._uniformity.splits(parent.test):
                    found.append(parent)
            elif (
                isinstance(parent, ir.Loop) and limit is None and self._uniformity.is_ragged(parent)
            ):
                found.append(parent)
            node = parent
        return found

    def _hazard(
        self, decision: Decision, message: str, barriers: list[ir.Node], jump: ir.Jump | None
    ) -> Iterator[Hazard]:
        context, frame = self._context, self._frame
        test, symbol = decision.test or decision, frame.symbol
        compiled = context.program.compiled
        mask = compiled(symbol, (jump or test).at)
        barriers = [each for each in barriers if compiled(symbol, each.at) & mask]
        if not barriers:
            return
        reached = 0
        for barrier in barriers:
            reached |= compiled(symbol, barrier.at)
        related = [related_at(frame, jump, f"the `{jump.keyword}`")] if jump else []
        related += [related_at(frame, each, "the barrier") for each in barriers[:MAX_RELATED]]
        yield context.hazard(
            rules.DIVERGENT_BARRIER,
            frame,
            test,
            message,
            mask=mask & reached,
            facts={
                "form": self._form(decision, jump),
                "unsure": may_agree(context, decision, frame),
            },
            related=related,
            confidence=Confidence.MEDIUM if isinstance(decision, ir.Loop) else None,
        )
