"""What a test in host code goes on to decide."""

from collections.abc import Iterable, Iterator
from functools import partial

from cudascope.analysis.context import Context
from cudascope.analysis.semantics import def_use
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.model.index import Kind

#: What a test decides: which kernels run, whether the program goes on, or only a value.
KERNELS, REFUSAL, VALUE = "kernels", "refusal", "value"
#: The test's result goes to code that isn't in the scan, or that isn't followed.
UNSEEN = "unseen"

_CALL_DEPTH = 3
_EXITS = frozenset({"exit", "_exit", "abort", "quick_exit", "terminate"})


def picked_by(context: Context, test: ExprInFrame) -> str:
    """The most important thing that a test decides, wherever its result is stored or returned."""
    places = def_use.closure(test, partial(_next, context))
    found = {_decides(context, place) for place in places}
    return next((kind for kind in (KERNELS, REFUSAL, UNSEEN) if kind in found), VALUE)


def _next(context: Context, place: ExprInFrame) -> Iterator[ExprInFrame]:
    node, frame = place
    parent = frame.body.parents.get(node)
    is_logic = isinstance(parent, ir.Binary | ir.Unary) and parent.op in ("&&", "||", "!")
    if parent and (is_logic or isinstance(parent, ir.Cast)):
        yield ExprInFrame(parent, frame)
    else:
        for each, scope in def_use.carried(context.resolver, node, frame):
            yield ExprInFrame(each, context.resolver.frame(scope.symbol))


def _decides(context: Context, place: ExprInFrame) -> str:
    node, frame = place
    branch = frame.body.parents.get(node)
    if isinstance(branch, ir.Jump) and not context.resolver.callers(frame.symbol):
        return UNSEEN
    if not isinstance(branch, ir.If | ir.Choice) or branch.test is not node:
        return VALUE
    inside = list(ir.walk(branch.then, branch.otherwise))
    if _runs_kernels(context, inside, frame, _CALL_DEPTH):
        return KERNELS
    return REFUSAL if any(map(_leaves, inside)) else VALUE


def _leaves(node: ir.Node) -> bool:
    if isinstance(node, ir.Call):
        return node.name in _EXITS
    return isinstance(node, ir.Jump) or (isinstance(node, ir.Unary) and node.op == "throw")


def _runs_kernels(context: Context, nodes: Iterable[ir.Node], frame: Frame, depth: int) -> bool:
    calls = [node for node in nodes if isinstance(node, ir.Call | ir.Launch)]
    if any(isinstance(call, ir.Launch) for call in calls):
        return True
    for call in calls if depth else ():
        assert isinstance(call, ir.Call)
        callees = context.resolver.callees(call, frame)[:4]
        if any(callee in context.launches.hosts for callee in callees):
            return True
        if not callees and depth == _CALL_DEPTH and _is_defined_elsewhere(context, call):
            return True
        inner = (
            context.resolver.frame(callee) for callee in callees if callee.kind is Kind.FUNCTION
        )
        if any(_runs_kernels(context, each.body.nodes, each, depth - 1) for each in inner):
            return True
    return False


def _is_defined_elsewhere(context: Context, call: ir.Call) -> bool:
    """Whether a callee is only declared here, and so may launch a kernel out of sight."""
    named = context.program.named(call.name)
    return bool(named) and all(each.kind is Kind.PROTOTYPE for each in named)
