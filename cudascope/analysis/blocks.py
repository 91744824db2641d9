"""How many threads the blocks that run a piece of code have."""

from cudascope.analysis.context import Context
from cudascope.model import ir
from cudascope.program.files import Symbol
from cudascope.program.flow import Bound, Frame

Shape = tuple[int, int, int]

_MAX_KERNELS = 16
_WARP = 32


def block_shapes(context: Context, symbol: Symbol) -> list[Shape]:
    """The block of each launch that reaches a symbol; none at all unless every one is known."""
    numbers = context.reach.kernels([symbol])
    shapes: list[Shape] = []
    for number in numbers if len(numbers) <= _MAX_KERNELS else ():
        launches = context.launches.of_kernel.get(context.program.kernels[number], [])
        found = [
            _shape(context, *each.config["block"], 0) if "block" in each.config else None
            for each in launches
        ]
        if not found or None in found:
            return []
        shapes += filter(None, found)
    return shapes


def is_single_warp(context: Context, symbol: Symbol) -> bool:
    """Whether it only ever runs in blocks of at most 32 threads, which no wider warp outgrows."""
    shapes = block_shapes(context, symbol)
    return bool(shapes) and all(x * y * z <= _WARP for x, y, z in shapes)


def is_block_width(context: Context, name: ir.Name, frame: Frame) -> bool:
    """Whether every launch gives a kernel's parameter the variable that sets its block's width."""
    number = context.program.kernel_numbers.get(frame.symbol)
    params = frame.body.code.params
    positions = [params.index(each) for each in frame.body.binding(name) if each in params]
    if number is None or not positions:
        return False
    launches = context.launches.of_kernel.get(context.program.kernels[number], [])
    return bool(launches) and all(
        "block" in launch.config
        and positions[0] < len(launch.args)
        and _sets_width(context, launch.config["block"], launch.args[positions[0]].node)
        for launch in launches
    )


def _sets_width(context: Context, block: Bound, given: ir.Node) -> bool:
    node, frame = block
    sources = context.flow.definitions(node, frame) if isinstance(node, ir.Name) else ()
    parts = (getattr(value, "items", None) or getattr(value, "args", ()) for value, _ in sources)
    widths = [node, *getattr(node, "args", ())[:1], *(each[0] for each in parts if each)]
    return isinstance(given, ir.Name) and any(getattr(w, "id", "") == given.id for w in widths)


def _shape(context: Context, node: ir.Node, frame: Frame, depth: int) -> Shape | None:
    parts: tuple[ir.Node, ...] = (node,)
    if isinstance(node, ir.Items) or (isinstance(node, ir.Call) and node.name == "dim3"):
        parts = node.items if isinstance(node, ir.Items) else node.args
    elif isinstance(node, ir.Name) and depth < 4:
        stores = context.flow.meaning(node, frame).frame.body.stores.get(node.id)
        sources = list(context.flow.definitions(node, frame))
        if stores:
            return None
        if len(sources) == 1:
            return _shape(context, *sources[0], depth + 1)
    sizes = [context.values.exact(part, frame, outward=True) for part in parts]
    known = [size for size in sizes if isinstance(size, int)]
    x, y, z = (*known, 1, 1, 1)[:3]
    return (x, y, z) if known and len(known) == len(sizes) else None
