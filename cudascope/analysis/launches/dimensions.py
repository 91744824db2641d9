"""The extents of a launch's grid or block, which may differ between targets."""

from collections import defaultdict
from typing import TypeAlias

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.constants import Possible
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.program.body import without_casts
from cudascope.program.files import Symbol

#: None is an extent that isn't constant.
Shape: TypeAlias = tuple[int | None, int | None, int | None]
KnownShape: TypeAlias = tuple[int, int, int]

_MAX_STEPS = 6
_MAX_KERNELS = 16
_WARP = 32
_ONE: Possible = {1: -1}
_UNKNOWN: Possible = {None: -1}


def shapes(context: Context, node: ir.Node, frame: Frame) -> dict[Shape, int]:
    """Each shape with the configurations that give it.

    A single extent that has several values counts as the largest. With more extents that would
    combine values that never meet, so they count as unknown.
    """
    extents = _extents(context, ExprInFrame(node, frame), 0)
    is_flat = all(extent is _ONE for extent in extents[1:])
    found: dict[Shape, int] = defaultdict(int)
    for compiler in context.conditions.compilers:
        mask = context.conditions.of_target(compiler.name)
        x, y, z = (_size(each, mask & context.conditions.host, is_flat) for each in extents)
        found[x, y, z] |= mask
    return found


def block_shapes(context: Context, symbol: Symbol) -> list[KnownShape]:
    """The block of each launch that reaches a symbol; none at all unless every one is known."""
    numbers = context.reach.kernels([symbol])
    found: list[KnownShape] = []
    for number in numbers if len(numbers) <= _MAX_KERNELS else ():
        launches = context.launches.of(context.program.kernels[number])
        blocks = [_on_cuda(context, each.config.get("block")) for each in launches]
        if not blocks or None in blocks:
            return []
        found += filter(None, blocks)
    return found


def _on_cuda(context: Context, place: ExprInFrame | None) -> KnownShape | None:
    extents = _extents(context, place, 0) if place else [_UNKNOWN] * 3
    x, y, z = (_size(each, context.conditions.cuda, may_vary=False) for each in extents)
    return (x, y, z) if x and y and z else None


def is_single_warp(context: Context, symbol: Symbol) -> bool:
    """Whether it only ever runs in blocks of at most 32 threads, which no wider warp outgrows."""
    shapes = block_shapes(context, symbol)
    return bool(shapes) and all(x * y * z <= _WARP for x, y, z in shapes)


def sizes_block(context: Context, name: ir.Name, frame: Frame, axis: int) -> set[bool]:
    """For each launch, whether a kernel's parameter gets the variable that sizes a block's axis."""
    number = context.program.kernel_numbers.get(frame.symbol)
    params = frame.body.code.params
    positions = [params.index(each) for each in frame.body.binding(name) if each in params]
    if number is None or not positions:
        return set()
    return {
        "block" in launch.config
        and positions[0] < len(launch.args)
        and _sets_width(context, launch.config["block"], launch.args[positions[0]].node, axis)
        for launch in context.launches.of(context.program.kernels[number])
    }


def _sets_width(context: Context, block: ExprInFrame, given: ir.Node, axis: int) -> bool:
    node, frame = block
    sources = context.resolver.definitions(node, frame) if isinstance(node, ir.Name) else ()
    parts = (getattr(value, "items", None) or getattr(value, "args", ()) for value, _ in sources)
    widths = [each[axis] for each in ((node,), getattr(node, "args", ()), *parts) if each[axis:]]
    return isinstance(given, ir.Name) and any(getattr(w, "id", "") == given.id for w in widths)


def _size(extent: Possible, mask: int, may_vary: bool) -> int | None:
    live = [value for value, where in extent.items() if where & mask]
    known = [value for value in live if isinstance(value, int) and value > 0]
    return max(known, default=None) if may_vary or len(live) == 1 else None


def _extents(context: Context, place: ExprInFrame, depth: int) -> list[Possible]:
    node, frame = without_casts(place.node), place.frame
    parts: tuple[ir.Node, ...] = (node,)
    if isinstance(node, ir.Items):
        parts = node.items
    elif isinstance(node, ir.Call) and node.name in ("dim3", "make_uint3"):
        parts = node.args
    elif isinstance(node, ir.Name) and depth < _MAX_STEPS:
        return _of_variable(context, node, frame, depth)
    if len(parts) == 1 and parts[0] is not node:
        return _extents(context, ExprInFrame(parts[0], frame), depth + 1)
    return [*(context.values.of(part, frame, merge_callers=True) for part in parts), *[_ONE] * 3][
        :3
    ]


def _of_variable(context: Context, name: ir.Name, frame: Frame, depth: int) -> list[Possible]:
    meaning = context.resolver.resolve(name, frame)
    if not any(each.name == "dim3" for each in context.types.of(name, frame, merge_callers=True)):
        return [context.values.of(name, frame, merge_callers=True), _ONE, _ONE]
    given = list(context.resolver.definitions(name, frame, merge_callers=True))
    if len(given) > 1:
        return [_UNKNOWN] * 3
    is_unset = bool(meaning.locals) and not context.resolver.is_parameter(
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
            found[axis] = context.values.of(stores[0].value, meaning.frame, merge_callers=True)
        elif stores:
            found[axis] = _UNKNOWN
    return found
