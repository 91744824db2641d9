"""Finds the warp's width in the lanes, distances and widths that shuffles are given."""

from collections.abc import Iterator

from cudascope.analysis.gpu.warps import WarpOperation
from cudascope.analysis.semantics.resolver import Frame
from cudascope.model import ir
from cudascope.rules.warp_size.slots import Site, Slot


def operand_slots(site: Site, operation: WarpOperation) -> Iterator[Slot]:
    if operation.width:
        found = site.context.values.on_cuda(operation.width, site.frame, merge_callers=True)
        # One of several widths is a group's size, which a wider warp holds just as well.
        if 32 in found and not found & {2, 4, 8, 16}:
            yield Slot(operation.width, site.frame, 32, f"the width of `{operation.name}`")
    if operation.lane:
        is_distance = any(way in operation.name for way in ("up", "down", "xor"))
        yield from _lane_argument(site, operation.lane, site.frame, is_distance, 0)


def _lane_argument(
    site: Site, node: ir.Node, frame: Frame, is_distance: bool, depth: int
) -> Iterator[Slot]:
    """The lane or the distance that a shuffle is given, perhaps by a loop in a caller."""
    resolver = site.context.resolver
    fixed, role = (16, "a shuffle tree's first step") if is_distance else (31, "the last lane")
    if not isinstance(node, ir.Name) or not resolver.resolve(node, frame).locals:
        yield from site.slot(node, fixed, role, frame)
    for name in ir.walk(node):
        meaning = resolver.resolve(name, frame) if isinstance(name, ir.Name) else None
        for local in meaning.locals if meaning else ():
            assert meaning
            scope = meaning.frame
            if not isinstance(local, ir.Decl):
                continue
            if scope.body.assignments(local):
                yield from _loop_bounds(site, local, scope)
            elif resolver.is_parameter(local, scope) and name is node and depth < 3:
                for given, outer in resolver.arguments(local, scope, merge_callers=True):
                    yield from _lane_argument(site, given, outer, is_distance, depth + 1)
            elif name is node and local.value and depth < 3:
                yield from _lane_argument(site, local.value, scope, is_distance, depth + 1)


def _loop_bounds(site: Site, counter: ir.Decl, frame: Frame) -> Iterator[Slot]:
    body, role = frame.body, "the span of a loop of shuffles"
    stores = body.assignments(counter)
    starts = [counter.value, *(store.value for store in stores if store.op == "=")]
    is_halved = any(store.op in (">>=", "/=", "=") for store in stores)
    is_doubled = any(store.op in ("<<=", "*=") for store in stores)
    for start in filter(None, starts):
        for value in (16, 32) if is_halved else (31,):
            yield from site.slot(start, value, role, frame)
    for use in body.uses(counter):
        test = body.parents.get(use)
        is_bound = isinstance(test, ir.Binary) and isinstance(body.parents.get(test), ir.Loop)
        if is_bound and isinstance(test, ir.Binary) and test.left is use:
            limits = {"<": (32,) if is_doubled else (32, 5), "<=": (16, 31, 32)}.get(test.op, ())
            for value in limits:
                yield from site.slot(test.right, value, role, frame)
