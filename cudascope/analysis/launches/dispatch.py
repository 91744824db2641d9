"""What a test in host code goes on to decide."""

from cudascope.analysis.context import Context
from cudascope.analysis.semantics import def_use
from cudascope.analysis.semantics.calls import CallIn, calls_from
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.body import is_fatal

#: What a test decides: which kernels run, whether the program goes on, or only a value.
KERNELS, REFUSAL, VALUE = "kernels", "refusal", "value"
#: The test's result goes to code that isn't in the scan, or that isn't followed.
UNSEEN = "unseen"

_SIZES = frozenset({2, 4, 8, 16, 32, 64, 96, 128, 192, 256, 512, 1024})
_LOGIC = ("&&", "||", "!", "==", "!=")


def picked_by(context: Context, test: ExprInFrame) -> str:
    """The most important thing that a test decides, wherever its result is stored or returned."""
    places = def_use.destinations(context.resolver, [test], _LOGIC)
    found = {_decides(context, place) for place in places}
    return next((kind for kind in (KERNELS, REFUSAL, UNSEEN) if kind in found), VALUE)


def _decides(context: Context, place: ExprInFrame) -> str:
    node, frame = place
    branch = frame.body.parents.get(node)
    if isinstance(branch, ir.Jump) and not context.resolver.callers(frame.symbol):
        return UNSEEN
    if not isinstance(branch, ir.If | ir.Choice) or branch.test is not node:
        return VALUE
    inside = list(ir.walk(branch.then, branch.otherwise))
    if not _picks_a_size(branch) and _runs_kernels(context, branch, inside, frame):
        return KERNELS
    return REFUSAL if any(map(_leaves, inside)) else VALUE


def _picks_a_size(branch: ir.If | ir.Choice) -> bool:
    """Whether both sides run the same code, with other tiles or blocks."""
    sides = [list(ir.walk(side)) for side in (branch.then, branch.otherwise)]
    names, other_names = ({n.id for n in side if type(n) is ir.Name} for side in sides)
    numbers, others = ({n.value for n in side if type(n) is ir.Number} for side in sides)
    differing = numbers ^ others
    return names == other_names and bool(differing) and differing <= _SIZES


def _leaves(node: ir.Node) -> bool:
    return isinstance(node, ir.Jump) or is_fatal(node)


def _runs_kernels(context: Context, branch: ir.Node, inside: list[ir.Node], frame: Frame) -> bool:
    calls = [CallIn(node, branch, frame) for node in inside if isinstance(node, ir.Call)]
    own = (each.body for call, _, _ in calls for each in frame.body.lambdas_called(call))
    if any(isinstance(node, ir.Launch) for node in (*inside, *ir.walk(*own))):
        return True
    for call, code, scope in calls_from(context.resolver, calls):
        callees = context.resolver.callees(call, scope)
        if any(callee in context.launches.hosts for callee in callees):
            return True
        if not callees and code is branch and _is_defined_elsewhere(context, call):
            return True
    return False


def _is_defined_elsewhere(context: Context, call: ir.Call) -> bool:
    """Whether a callee is only declared here, and so may launch a kernel out of sight."""
    named = context.program.named(call.name)
    return bool(named) and all(each.kind is Kind.PROTOTYPE for each in named)
