"""The calls that a piece of code leads to, through helpers, macros and local lambdas."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir
from cudascope.program.walks import alternatives, closure


class CallIn(NamedTuple):
    """A call in `code`: the body of the frame's definition, or of a lambda in it."""

    call: ir.Call
    code: ir.Node
    frame: Frame

    @property
    def is_deferred(self) -> bool:
        """Whether it lies in a lambda of that code, which may run later or on another thread."""
        around = self.frame.body.ancestors(self.call)
        return any(isinstance(each, ir.Lambda) and each.at > self.code.at for each in around)


def calls_in(code: ir.Node, frame: Frame) -> list[CallIn]:
    body = frame.body
    nodes = body.all(ir.Call) if code is body.code.body else ir.walk(code)
    return [CallIn(each, code, frame) for each in nodes if isinstance(each, ir.Call)]


def calls_from(
    resolver: Resolver,
    calls: list[CallIn],
    follows: Callable[[CallIn, CallIn], bool] = lambda outer, inner: True,
) -> Iterator[CallIn]:
    """These calls and those that they lead to, nearest first, as far as `follows` allows."""

    def inside(outer: CallIn) -> Iterable[CallIn]:
        call, _, frame = outer
        callees = map(resolver.frame, alternatives(frame.symbol, resolver.callees(call, frame)))
        bodies = [(each.body, frame) for each in frame.body.lambdas_called(call)]
        bodies += ((each.body.code.body, each) for each in callees)
        return (inner for body in bodies for inner in calls_in(*body) if follows(outer, inner))

    return closure(calls[0].frame.symbol, calls, inside) if calls else iter(())
