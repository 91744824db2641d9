"""Finds the warp's width in the host code that sizes launches."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.launches.dimensions import block_shapes
from cudascope.analysis.launches.find import KernelLaunch
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.body import without_casts
from cudascope.program.files import Symbol
from cudascope.program.word_index import words_in
from cudascope.rules.warp_size import naming
from cudascope.rules.warp_size.candidates import NUMBERS
from cudascope.rules.warp_size.slots import Slot

_SPLITS = {("/", 32), (">>", 5), ("%", 32), ("&", 31), ("&", -32)}
_MAX_DEPTH = 4
_MAX_STEPS = 24


def launch_slots(context: Context, in_warps: set[Symbol]) -> Iterator[Slot]:
    """`in_warps` holds the device code that splits threads into warps, or acts on whole ones."""
    kernels, numbers = context.reach.mask(in_warps), context.program.kernel_numbers
    sizes: dict[Symbol, set[str]] = {}
    for host, launches in context.launches.by_host():
        for launch in launches:
            symbol = launch.kernel.symbol
            if symbol in in_warps or (symbol in numbers and kernels >> numbers[symbol] & 1):
                yield from _of_warp_kernel(context, launch)
                block = ir.walk(launch.config["block"].node) if "block" in launch.config else ()
                sizes.setdefault(host, set()).update(n.id for n in block if isinstance(n, ir.Name))
            if "block" in launch.config:
                yield from _rounded(context, launch.config["block"])
    # Graphs and wrappers hide launches, so the host code beside such a kernel counts too.
    files = {symbol.file for symbol in in_warps}
    mentions = context.program.mentions
    for symbol in mentions.of(mentions.words(naming.STEMS["block_size"], naming.is_block_size)):
        if symbol.file in files and symbol.kind is Kind.FUNCTION and not context.is_device(symbol):
            sizes.setdefault(symbol, set())
    for host, names in sizes.items():
        if (names or _is_numbered(host)) and context.is_analysed(host):
            yield from _block_splits(context, context.resolver.frame(host), names - {"dim3"})


def _is_numbered(host: Symbol) -> bool:
    words = (word for mention in host.definition.mentions.split() for word in words_in(mention))
    return any(word in NUMBERS or naming.promised_values(word) for word in words)


def _of_warp_kernel(context: Context, launch: KernelLaunch) -> Iterator[Slot]:
    config, kernel = launch.config, launch.kernel.symbol
    if "block" in config:
        has_rows = _takes_rows_for_warps(context, kernel)
        for width in _block_width(context, launch, config["block"], 0):
            yield width._replace(kernel=kernel if has_rows else None)
    for part in ("block", "grid", "shared"):
        for node, frame in _behind(context, config[part]) if part in config else ():
            if isinstance(node, ir.Binary) and (slot := _size_slot(context, part, node, frame)):
                is_short = part == "grid" and "/" in _splits_by_hardware(context, kernel)
                yield slot._replace(kernel=kernel if is_short else None)


def _splits_by_hardware(context: Context, kernel: Symbol) -> set[str]:
    """The operators with which a kernel takes lanes or warps from `warpSize`."""
    body = context.program.body(kernel)
    return {
        split.op
        for name in body.named("warpSize")
        for split in body.ancestors(name)
        if isinstance(split, ir.Binary) and split.op in ("/", "%", "&")
        if split.right.at <= name.at
    }


def _takes_rows_for_warps(context: Context, kernel: Symbol) -> bool:
    """Whether it shuffles over blocks of several rows, and never works out a lane of its own."""
    if not any(each.op == "shuffle" and not each.width for each in context.warps.of(kernel)):
        return False
    has_rows = any(y > 1 for _, y, _ in block_shapes(context, kernel))
    return has_rows and not _splits_by_hardware(context, kernel)


def _behind(context: Context, size: ExprInFrame) -> Iterator[ExprInFrame]:
    """All of an expression, and of what its local variables and their fields are set to."""
    pending = [size]
    for root, frame in pending:
        for node in ir.walk(root):
            yield ExprInFrame(node, frame)
            if isinstance(node, ir.Name) and frame.body.binding(node):
                given = list(context.resolver.definitions(node, frame))
                given += (ExprInFrame(s.value, frame) for s in frame.body.stores.get(node.id, ()))
                pending += (g for g in given if g not in pending and len(pending) < _MAX_STEPS)


def _size_slot(context: Context, part: str, node: ir.Binary, frame: Frame) -> Slot | None:
    if part == "block" and (value := _split(context, node, frame)):
        return Slot(node.right, frame, value, "the warps in a block")
    for side, other in ((node.right, node.left), (node.left, node.right)):
        number = without_casts(side)
        if not isinstance(number, ir.Number):
            continue
        is_scale = (node.op, number.value) == ("*", 32) or (
            (node.op, number.value) == ("<<", 5) and side is node.right
        )
        if part == "block" and (is_scale or (node.op, number.value) == ("/", 32)):
            return Slot(
                number, frame, 32 if number.value == 32 else 5, "the warps in a block", True
            )
        if part == "grid" and is_scale and _divisor(frame, node, 0):
            return Slot(number, frame, 32, "a grid with a warp for each item", True)
        if part == "shared" and is_scale and _is_bytes(context, node, other, frame):
            return Slot(number, frame, 32, "shared memory with a slot per warp", True)
    return None


def _is_bytes(context: Context, product: ir.Node, factor: ir.Node, frame: Frame) -> bool:
    """As in `32 * sizeof(float)`, or `2 * 32 * sizeof(float)`."""
    outer = frame.body.parents.get(product)
    if isinstance(outer, ir.Binary) and context.values.exact(factor, frame) == 2:
        factor = outer.right
    return isinstance(factor, ir.Unary) and factor.op == "sizeof"


def _split(context: Context, node: ir.Binary, frame: Frame) -> int:
    """The 32, 31 or 5 with which it splits a count into warps, or else 0."""
    value = context.values.exact(node.right, frame) if node.op in ("/", ">>", "%", "&") else None
    return abs(value) if isinstance(value, int) and (node.op, value) in _SPLITS else 0


def _block_width(
    context: Context, launch: KernelLaunch, size: ExprInFrame, depth: int
) -> Iterator[Slot]:
    """A block 32 wide, for a kernel that takes `threadIdx.x` as its lane."""
    node, frame = size
    inner: list[ExprInFrame] = []
    if context.values.exact(node, frame) == 32 and not isinstance(node, ir.Items):
        yield Slot(node, frame, 32, f"the block width of `{launch.kernel.symbol.name}`", True)
    elif isinstance(node, ir.Name):
        inner = list(context.resolver.definitions(node, frame))[:1]
        stores = frame.body.stores.get(node.id, ())
        inner += (
            ExprInFrame(s.value, frame) for s in stores if getattr(s.target, "field", "") == "x"
        )
    elif isinstance(node, ir.Call | ir.Items):
        parts = node.args if isinstance(node, ir.Call) else node.items
        inner = context.resolver.spread(parts[:1], frame)
    for each in inner if depth < _MAX_DEPTH else ():
        yield from _block_width(context, launch, each, depth + 1)


def _rounded(context: Context, block: ExprInFrame) -> Iterator[Slot]:
    """A block rounded to whole warps, whatever its kernel does: `(n + 31) / 32 * 32`."""
    for node, frame in _behind(context, block):
        if isinstance(node, ir.Binary) and isinstance(node.right, ir.Number | ir.Unary):
            outer = frame.body.parents.get(node)
            is_scaled = isinstance(outer, ir.Binary) and outer.op in ("*", "<<")
            is_rounded = is_scaled if node.op in ("/", ">>") else isinstance(node.right, ir.Unary)
            is_up = any(
                isinstance(n, ir.Number) and n.value in (31, 32) for n in ir.walk(node.left)
            )
            if is_rounded and is_up and (value := _split(context, node, frame)):
                yield Slot(node.right, frame, value, "the warps in a block", True)


def _block_splits(context: Context, frame: Frame, sizes: set[str]) -> Iterator[Slot]:
    """A block's size split into warps. `sizes` names the variables that are known to hold it."""
    for node in frame.body.all(ir.Binary):
        if value := _split(context, node, frame):
            names = (each.id for each in ir.walk(node.left) if isinstance(each, ir.Name))
            if any(name in sizes or naming.is_block_size(name) for name in names):
                yield Slot(node.right, frame, value, "the warps in a block")


def _divisor(frame: Frame, node: ir.Node, depth: int) -> ir.Node | None:
    """What a count is divided by, with `/` or with a helper such as `ceil_div`."""
    for parent in frame.body.ancestors(node):
        if isinstance(parent, ir.Decl) and depth < 2:
            found = (_divisor(frame, use, depth + 1) for use in frame.body.uses(parent))
            return next(filter(None, found), None)
        if isinstance(parent, ir.Call):
            is_division = "div" in parent.name.lower() and len(parent.args) == 2
            return parent.args[1] if is_division and parent.args[0] is node else None
        if not isinstance(parent, ir.Binary | ir.Cast):
            break
        if isinstance(parent, ir.Binary) and parent.op == "/" and parent.left is node:
            # A small number is no block's size.
            is_small = isinstance(parent.right, ir.Number) and (parent.right.value or 0) < 64
            return None if is_small else parent.right
        node = parent
    return None
