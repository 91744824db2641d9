"""Finds the warp's width in arithmetic, tests and loops on lanes and warps."""

from cudascope.analysis.semantics.thread_dependence import Varies
from cudascope.model import ir
from cudascope.program.body import without_casts
from cudascope.rules.warp_size.indices import WARP_SPLITS
from cudascope.rules.warp_size.naming import promised_values
from cudascope.rules.warp_size.slots import Site, Slot

_SCALE = {("*", 32), ("<<", 5)}
_LAST_LANE = {("==", 31), ("!=", 31), ("<", 32), (">=", 32), ("<=", 31), (">", 31), (">", 32)}
_BARRIERS = frozenset({"__syncthreads", "sync"})


def arithmetic_slots(site: Site, node: ir.Binary) -> list[Slot]:
    op, left, right = node.op, node.left, node.right
    if any(isinstance(n, ir.Number) and n.value not in (32, 31, 5) for n in (left, right)):
        return []
    if op in ("*", "<<"):
        for count, width in ((left, right), (right, left))[: 2 if op == "*" else 1]:
            is_count = site.is_warp(count) or _names_warps(count)
            if is_count and (op, value := site.value(width) or 0) in _SCALE:
                # Each warp may as well have 32 of something else, such as `kMaxDepth`.
                is_weak = isinstance(width, ir.Name) and not promised_values(width.id)
                role = "the threads in a number of warps"
                return [Slot(width, site.frame, value, role, is_weak=is_weak)]
    elif op in ("/", ">>") and node not in site.warps:
        is_block = site.context.threads.of(left, site.frame) == Varies.SHAPE
        if (
            is_block
            and (op, value := site.value(right) or 0) in WARP_SPLITS
            and site.works_in_warps
        ):
            return [Slot(right, site.frame, value, "a warp count")]
    elif op == "+" and _is_second_warp(site, node) and site.works_in_warps:
        return site.slot(right, 32, "the values of the second warp")
    elif op in ("==", "!=", "<", ">=", "<=", ">"):
        is_lane = site.is_lane(left) and site.works_in_warps
        is_first_warp = op in ("<", ">=") and site.is_thread(left) and _guards_warp(site, node)
        if (is_lane or is_first_warp) and (op, value := site.value(right) or 0) in _LAST_LANE:
            role = "the last lane" if is_lane else "the end of the first warp"
            return [Slot(right, site.frame, value, role)]
    return []


def _is_second_warp(site: Site, offset: ir.Binary) -> bool:
    """As `part[t + 32]` under `t < 32`, where a reduction hands over to its last warp."""
    if not isinstance(site.body.parents.get(offset), ir.Index) or not site.is_thread(offset):
        return False
    tests = (a.test for a in site.body.ancestors(offset) if isinstance(a, ir.If))
    return any(
        isinstance(test, ir.Binary)
        and (test.op, site.value(test.right)) == ("<", 32)
        and _guards_warp(site, test)
        for test in tests
    )


def _guards_warp(site: Site, test: ir.Node) -> bool:
    """Whether a branch on it holds work for one warp: warp operations, or an unsynced tree."""
    branch = next((a for a in site.body.ancestors(test) if isinstance(a, ir.If)), None)
    if branch is None or not branch.test.at <= test.at < branch.test.end:
        return False
    inside = list(ir.walk(branch.then))
    calls = [node for node in inside if isinstance(node, ir.Call)]
    if any(call.name in _BARRIERS and isinstance(call.callee, ir.Name) for call in calls):
        return False
    if any(found.node in inside for found in site.context.warps.of(site.frame.symbol)):
        return True
    callees = [s for call in calls for s in site.context.resolver.callees(call, site.frame)]
    if any(site.surroundings.is_aware(s) or "volatile" in s.definition.mentions for s in callees):
        return True
    offsets = {
        n.right.value for n in inside if isinstance(n, ir.Binary) and isinstance(n.right, ir.Number)
    }
    return offsets >= {16, 8, 4, 2}


def stride_slots(site: Site, loop: ir.Loop) -> list[Slot]:
    """A loop in which each lane takes every 32nd item."""
    start, step = loop.start, loop.step
    first = start.value if isinstance(start, ir.Decl | ir.Assign) else None
    if first is None or not isinstance(step, ir.Assign) or step.op != "+=":
        return []
    from_lane = any(map(site.is_lane, ir.walk(first)))
    from_thread = not from_lane and not site.lanes and site.is_thread(first)
    if (from_lane and site.works_in_warps) or (from_thread and site.is_aware):
        return site.slot(step.value, 32, "the stride of a loop over lanes")
    return []


def _names_warps(node: ir.Node) -> bool:
    """Whether it is called a number of warps or a warp's index, rather than a width or a shape."""
    node = without_casts(node)
    name = node.qualified if isinstance(node, ir.Name) else getattr(node, "field", "")
    plain = name.lower().replace("_", "")
    is_count = any(word in plain for word in ("warps", "warpcount", "warpid", "numwarp", "nwarp"))
    return (
        (is_count or plain in ("warp", "wid"))
        and "warpshape" not in plain
        and "warpsize" not in plain
    )
