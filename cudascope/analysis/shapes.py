"""The extents of a launch's grid or block, which may differ between targets."""

from collections import defaultdict
from typing import TypeAlias

from cudascope.analysis.context import Context
from cudascope.analysis.values import Possible
from cudascope.model import ir
from cudascope.program.body import without_casts
from cudascope.program.flow import Bound, Frame

#: None is an extent that isn't constant.
Shape: TypeAlias = tuple[int | None, int | None, int | None]

_MAX_STEPS = 6
_ONE: Possible = {1: -1}
_UNKNOWN: Possible = {None: -1}


def shapes(context: Context, node: ir.Node, frame: Frame) -> dict[Shape, int]:
    """Each shape with the configurations that give it.

    A single extent that has several values counts as the largest. With more extents that would
    combine values that never meet, so they count as unknown.
    """
    extents = _extents(context, Bound(node, frame), 0)
    is_flat = all(extent is _ONE for extent in extents[1:])
    found: dict[Shape, int] = defaultdict(int)
    for compiler in context.conditions.compilers:
        mask = context.conditions.of_target(compiler.name)
        x, y, z = (_size(each, mask & context.conditions.host, is_flat) for each in extents)
        found[x, y, z] |= mask
    return found


def _size(extent: Possible, mask: int, may_vary: bool) -> int | None:
    live = [value for value, where in extent.items() if where & mask]
    known = [value for value in live if isinstance(value, int) and value > 0]
    return max(known, default=None) if may_vary or len(live) == 1 else None


def _extents(context: Context, place: Bound, depth: int) -> list[Possible]:
    node, frame = without_casts(place.node), place.frame
    parts: tuple[ir.Node, ...] = (node,)
    if isinstance(node, ir.Items):
        parts = node.items
    elif isinstance(node, ir.Call) and node.name in ("dim3", "make_uint3"):
        parts = node.args
    elif isinstance(node, ir.Name) and depth < _MAX_STEPS:
        return _of_variable(context, node, frame, depth)
    if len(parts) == 1 and parts[0] is not node:
        return _extents(context, Bound(parts[0], frame), depth + 1)
    return [*(context.values.of(part, frame, outward=True) for part in parts), *[_ONE] * 3][:3]


def _of_variable(context: Context, name: ir.Name, frame: Frame, depth: int) -> list[Possible]:
    meaning = context.flow.meaning(name, frame)
    if not any(each.name == "dim3" for each in context.types.of(name, frame, outward=True)):
        return [context.values.of(name, frame, outward=True), _ONE, _ONE]
    given = list(context.flow.definitions(name, frame, outward=True))
    if len(given) > 1:
        return [_UNKNOWN] * 3
    is_unset = bool(meaning.locals) and not context.flow.is_parameter(
        meaning.locals[0], meaning.frame
    )
    found = (
        _extents(context, given[0], depth + 1) if given else [_ONE if is_unset else _UNKNOWN] * 3
    )
    for axis, field in enumerate("xyz"):
        stores = [
            store
            for store in meaning.frame.body.stores.get(name.id, ())
            if isinstance(store.target, ir.Member) and store.target.field == field
        ]
        if len(stores) == 1 and stores[0].op == "=":
            found[axis] = context.values.of(stores[0].value, meaning.frame, outward=True)
        elif stores:
            found[axis] = _UNKNOWN
    return found
