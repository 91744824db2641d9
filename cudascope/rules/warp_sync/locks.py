"""Finds loops in which a lane waits for a lock that another lane of its warp may hold."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.launches.dimensions import block_shapes
from cudascope.analysis.semantics import def_use
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.analysis.semantics.thread_dependence import CONSTANT
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.program.body import Body, root_name
from cudascope.rules.framework.check import check
from cudascope.rules.warp_sync import rules
from cudascope.rules.warp_sync.guards import runs_on_one_lane, tests_around

_SCOPES = ("", "_block", "_system")
_ATOMICS = tuple(
    f"{name}{scope}" for name in ("atomicCAS", "atomicExch", "atomicOr") for scope in _SCOPES
)
_METHODS = ("exchange", "test_and_set", "compare_exchange_weak", "compare_exchange_strong")
_TICKETS = ("atomicAdd", "atomicInc", "fetch_add")
_MESSAGE = "Each thread spins here until it gets a lock that another lane of its warp may hold."


@check(rules.SPIN_LOCK)
def spin_locks(context: Context) -> Iterator[Hazard]:
    for frame in context.device_frames([*_ATOMICS, *_METHODS]):
        for call in frame.body.all(ir.Call):
            if _acquires(context, call, frame):
                for loop, site in _waiting_loops(context, call, frame):
                    yield from _hazard(context, loop, site, ExprInFrame(call, frame))
    for frame in context.device_frames(_TICKETS):
        for loop in frame.body.all(ir.Loop):
            if ticket := _ticket(context, loop, frame):
                yield from _hazard(
                    context, loop, ExprInFrame(loop, frame), ExprInFrame(ticket, frame)
                )


def _hazard(
    context: Context, loop: ir.Loop, site: ExprInFrame, taken: ExprInFrame
) -> Iterator[Hazard]:
    node, frame = site
    shapes = block_shapes(context, frame.symbol)
    is_alone = bool(shapes) and all(shape == (1, 1, 1) for shape in shapes)
    if (
        context.on_device(node, frame)
        and not is_alone
        and not runs_on_one_lane(context, node, frame)
    ):
        head = ir.Block(loop.at, loop.body.at if loop.keyword != "do" else loop.at + 2, ())
        related = [related_at(taken.frame, taken.node, "the lock is taken here")]
        related += (
            [related_at(frame, loop.test, "tried again")]
            if loop.test and loop.keyword == "do"
            else []
        )
        yield context.hazard(rules.SPIN_LOCK, frame, head, _MESSAGE, related=related)


def _acquires(context: Context, call: ir.Call, frame: Frame) -> bool:
    """An attempt on a lock writes the same thing each time, and expects a fixed value."""
    if call.name in _METHODS and isinstance(call.callee, ir.Member):
        values = call.args[1:2] if call.name.startswith("compare") else call.args[:1]
    elif call.name in _ATOMICS:
        values = call.args[1:2]
    else:
        return False
    return all(context.threads.of(value, frame, merge_callers=True) == CONSTANT for value in values)


def _waiting_loops(
    context: Context, call: ir.Call, frame: Frame
) -> Iterator[tuple[ir.Loop, ExprInFrame]]:
    """The loops that repeat an attempt on one lock, with the attempt or the call that makes it."""
    sites = [ExprInFrame(call, frame)]
    if any(result.at <= call.at < result.end for result in frame.body.results):
        entered = context.resolver.callers(frame.symbol)
        sites += [
            ExprInFrame(each.site, each.caller) for each in entered if each.site and each.caller
        ]
    for site in sites:
        node, scope = site
        loop = next((a for a in scope.body.ancestors(node) if isinstance(a, ir.Loop)), None)
        if loop is None or not isinstance(node, ir.Call) or (loop.start and loop.test):
            continue
        lock = (
            node.callee.base if isinstance(node.callee, ir.Member) else next(iter(node.args), node)
        )
        if _is_retried(context, loop, site) and not _finishes_inside(scope.body, loop, node, lock):
            yield loop, site


def _is_retried(context: Context, loop: ir.Loop, site: ExprInFrame) -> bool:
    """Whether the attempt's result decides that the loop ends."""
    body = site.frame.body

    def successors(place: ExprInFrame) -> Iterator[ExprInFrame]:
        parent = body.parents.get(place.node)
        if isinstance(parent, ir.Binary | ir.Unary | ir.Cast):
            yield ExprInFrame(parent, place.frame)
        elif isinstance(parent, ir.Decl | ir.Assign):
            found = def_use.carried(context.resolver, *place)
            yield from (each for each in found if each.frame is place.frame)

    results = {node for node, _ in def_use.closure(site, successors)}
    flags = {n.id for n in ir.walk(loop.test) if isinstance(n, ir.Name)}
    exits = (
        node
        for node in ir.walk(loop.body)
        if (isinstance(node, ir.Jump) and node.keyword != "continue")
        or (isinstance(node, ir.Assign) and getattr(node.target, "id", "") in flags)
    )
    return loop.test in results or any(
        test in results for each in exits for test, _ in tests_around(body, each)
    )


def _finishes_inside(body: Body, loop: ir.Loop, attempt: ir.Call, lock: ir.Node) -> bool:
    """Whether the loop moves on to another address, as a hash table's does, or unlocks again."""
    names = {node.id for node in ir.walk(lock) if isinstance(node, ir.Name)}
    root = root_name(lock.left if isinstance(lock, ir.Binary) else lock)
    for node in ir.walk(loop.step, loop.body):
        if isinstance(node, ir.Decl) and node.name in names:
            return True
        changed = root_name(node.target) if isinstance(node, ir.Assign) else None
        if changed and changed.id in names:
            return True
        if isinstance(node, ir.Call) and node is not attempt and root:
            given = [node.callee.base] if isinstance(node.callee, ir.Member) else node.args[:1]
            is_read = node.name == "load" or not isinstance(
                body.parents.get(node), ir.Block | ir.If
            )
            if not is_read and any(getattr(n, "id", "") == root.id for n in ir.walk(*given)):
                return True
    return False


def _ticket(context: Context, loop: ir.Loop, frame: Frame) -> ir.Node | None:
    """The number that a thread drew, if the loop does nothing but wait for its turn."""
    test = loop.test
    if not isinstance(test, ir.Binary) or test.op != "!=" or loop.keyword != "while":
        return None
    if any(isinstance(node, ir.Assign | ir.Decl) for node in ir.walk(loop.body)):
        return None
    for side in (test.left, test.right):
        for value, _ in (
            context.resolver.definitions(side, frame) if isinstance(side, ir.Name) else ()
        ):
            if isinstance(value, ir.Call) and value.name in _TICKETS and value.end <= loop.at:
                return value
    return None
