"""Finds the warp's width in the host code that sizes the launches of warp-level kernels."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model import ir
from cudascope.program.body import root_name, without_casts
from cudascope.program.files import Symbol
from cudascope.program.flow import Bound, Frame
from cudascope.program.launches import KernelLaunch
from cudascope.rules.warp_size import naming
from cudascope.rules.warp_size.slots import Slot
from cudascope.rules.warp_size.surroundings import Surroundings

_SPLITS = {("/", 32), (">>", 5), ("%", 32), ("&", 31)}
_MAX_DEPTH = 4


def launch_slots(
    context: Context, surroundings: Surroundings, with_slots: set[Symbol]
) -> Iterator[Slot]:
    """`with_slots` holds the device code that is known to split threads into warps."""
    for host, launches in context.launches.hosts.items():
        by_warps = [
            launch
            for launch in launches
            if launch.kernel.symbol in with_slots or surroundings.is_aware(launch.kernel.symbol)
        ]
        for launch in by_warps:
            if "block" in launch.config and surroundings.is_aware(launch.kernel.symbol):
                yield from _block_width(context, launch, launch.config["block"], 0)
            if "shared" in launch.config:
                yield from _scratch(context, launch.config["shared"], 0)
        if by_warps:
            yield from _arithmetic(context, context.flow.frame(host), by_warps)


def _block_width(context: Context, launch: KernelLaunch, size: Bound, depth: int) -> Iterator[Slot]:
    """A block 32 wide, for a kernel that takes `threadIdx.x` as its lane."""
    node, frame = size
    inner: list[Bound] = []
    if context.values.exact(node, frame) == 32 and not isinstance(node, ir.Items):
        yield Slot(node, frame, 32, f"the block width of `{launch.kernel.symbol.name}`", True)
    elif isinstance(node, ir.Name):
        inner = list(context.flow.definitions(node, frame))[:1]
    elif isinstance(node, ir.Call | ir.Items):
        parts = node.args if isinstance(node, ir.Call) else node.items
        inner = context.flow.spread(parts[:1], frame)
    for each in inner if depth < _MAX_DEPTH else ():
        yield from _block_width(context, launch, each, depth + 1)


def _scratch(context: Context, size: Bound, depth: int) -> Iterator[Slot]:
    """As `32 * sizeof(float)`, a slot for each warp of the largest block."""
    root, frame = size
    for node in ir.walk(root):
        if isinstance(node, ir.Name) and frame.body.binding(node) and depth < 2:
            for each in list(context.flow.definitions(node, frame))[:2]:
                yield from _scratch(context, each, depth + 1)
        elif isinstance(node, ir.Binary) and node.op == "*":
            count = node.left.right if isinstance(node.left, ir.Binary) else node.left
            is_bytes = isinstance(node.right, ir.Unary) and node.right.op == "sizeof"
            is_fixed = context.values.exact(node.left, frame) in (32, 64)
            if is_bytes and is_fixed and isinstance(count, ir.Number) and count.value == 32:
                yield Slot(count, frame, 32, "shared memory with a slot per warp", True)


def _arithmetic(context: Context, frame: Frame, launches: list[KernelLaunch]) -> Iterator[Slot]:
    """A block's size split into warps, or a number of warps turned into threads."""
    blocks = (launch.config["block"].node for launch in launches if "block" in launch.config)
    sizes = {node.id for node in ir.walk(*blocks) if isinstance(node, ir.Name)} - {"dim3"}

    def is_block_size(node: ir.Node) -> bool:
        names = (each.id for each in ir.walk(node) if isinstance(each, ir.Name))
        return any(name in sizes or naming.is_block_size(name) for name in names)

    def sets_block(node: ir.Node) -> bool:
        """As `block.x = (n + 31) / 32 * 32`."""
        holder = next((a for a in frame.body.ancestors(node) if not isinstance(a, ir.Binary)), None)
        target = root_name(holder.target) if isinstance(holder, ir.Assign) else None
        return (target.id if target else getattr(holder, "name", "")) in sizes

    for node in frame.body.all(ir.Binary):
        if node.op not in ("/", ">>", "%", "&", "*"):
            continue
        if (node.op, value := context.values.exact(node.right, frame)) in _SPLITS:
            if isinstance(value, int) and (is_block_size(node.left) or sets_block(node)):
                yield Slot(node.right, frame, value, "the warps in a block")
        elif node.op == "*" and (divisor := _divisor(frame, node)) and is_block_size(divisor):
            for side in (node.left, node.right):
                is_leaf = isinstance(without_casts(side), ir.Number | ir.Name)
                if is_leaf and context.values.exact(side, frame) == 32 and not is_block_size(side):
                    yield Slot(side, frame, 32, "a grid with a warp for each item")


def _divisor(frame: Frame, node: ir.Node) -> ir.Node | None:
    """What a count is divided by, with `/` or with a helper such as `ceil_div(count, by)`."""
    for parent in frame.body.ancestors(node):
        if isinstance(parent, ir.Call):
            is_division = "div" in parent.name.lower() and len(parent.args) == 2
            return parent.args[1] if is_division and parent.args[0] is node else None
        if not isinstance(parent, ir.Binary | ir.Cast):
            break
        if isinstance(parent, ir.Binary) and parent.op == "/" and parent.left is node:
            return parent.right
        node = parent
    return None
