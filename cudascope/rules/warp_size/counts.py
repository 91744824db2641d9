"""In code that is known to work in warps, finds the 32s that count or lay out its threads.

These only go along with the lane arithmetic, which is what decides whether the code turns wrong.
"""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.threads import Varies
from cudascope.model import ir
from cudascope.program.flow import Frame
from cudascope.rules.warp_size.naming import is_block_size, is_lane
from cudascope.rules.warp_size.slots import Slot

_COMPARISONS = ("<", "<=", ">", ">=")


def count_slots(context: Context, frame: Frame) -> Iterator[Slot]:
    for number in frame.body.all(ir.Number):
        parent = frame.body.parents.get(number) if number.value == 32 else None
        if isinstance(parent, ir.Binary) and (role := _role(context, frame, parent, number)):
            yield Slot(number, frame, 32, role, is_safe=True)


def _role(context: Context, frame: Frame, node: ir.Binary, number: ir.Number) -> str:
    other = node.left if node.right is number else node.right
    is_size = any(
        isinstance(each, ir.Name) and is_block_size(each.id) and not frame.body.stores.get(each.id)
        for each in ir.walk(other)
    )
    if node.op in ("/", "%") and is_size:
        return "the warps in a block" if node.right is number else "the groups in a warp"
    if node.op in _COMPARISONS and is_size:
        return "a block of one warp"
    if node.op in (">", ">=") and _is_halved(frame, node, other):
        return "the step at which a reduction goes on in one warp"
    last = other.right if isinstance(other, ir.Binary) and other.op == "+" else other
    if node.op == "+" and isinstance(last, ir.Name) and is_lane(last.id):
        return "a lane's next item"
    if node.op == "*" and _lays_out_lanes(context, frame, node):
        return "a row with a place for each lane"
    return ""


def _is_halved(frame: Frame, test: ir.Node, counter: ir.Node) -> bool:
    loop = frame.body.parents.get(test)
    step = loop.step if isinstance(loop, ir.Loop) else None
    return (
        isinstance(step, ir.Assign)
        and step.op in (">>=", "/=")
        and getattr(step.target, "id", 0) == getattr(counter, "id", 1)
    )


def _lays_out_lanes(context: Context, frame: Frame, product: ir.Node) -> bool:
    """As `row * 32 + lane`, or `32 * threadIdx.y` where each row of the block is a warp."""
    for parent in frame.body.ancestors(product):
        if not isinstance(parent, ir.Binary) or parent.op not in ("*", "+"):
            break
        if parent.op == "+":
            other = parent.left if parent.right is product else parent.right
            if isinstance(other, ir.Name) and is_lane(other.id):
                return True
            return any(_is_row(context, frame, each) for each in ir.walk(product))
        product = parent
    return False


def _is_row(context: Context, frame: Frame, node: ir.Node) -> bool:
    sources = context.flow.definitions(node, frame) if isinstance(node, ir.Name) else ()
    return any(
        isinstance(each, ir.Member)
        and each.field == "y"
        and context.threads.of(each, frame) == Varies.THREAD
        for each in (node, *(value for value, scope in sources if scope is frame))
    )
