"""What an expression counts, as far as its own definition shows: threads, lanes, warps or bits."""

from enum import Flag, auto

from cudascope.analysis.gpu.warp_names import is_named
from cudascope.analysis.widths.forms import QUOTIENTS, REMAINDERS, by_number
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.program.body import Body

_BIT_COUNTS = frozenset(
    name.strip("_") for names in grammar("warp")["bit_counts"].values() for name in names
)
#: The most locals that are followed back from one expression.
_MOST_STEPS = 4


class Quantity(Flag):
    NONE = 0
    #: A thread's position, which goes up by one from thread to thread.
    THREAD = auto()
    LANE = auto()
    #: A warp's number, or a number of warps.
    WARPS = auto()
    #: A number of threads.
    THREADS = auto()
    #: The size of a block, which may be one of threads or one of data.
    BLOCK_SIZE = auto()
    #: A block's position in the grid.
    BLOCK = auto()
    #: The items that one warp or one lane takes.
    PORTION = auto()
    BITS = auto()
    WIDTH = auto()
    #: A length of the data, or of a tile of it.
    DATA = auto()


_BY_NAME = {
    "width": Quantity.WIDTH,
    "lane": Quantity.LANE,
    "thread": Quantity.THREAD,
    "warps": Quantity.WARPS,
    "block_size": Quantity.THREADS,
    "group": Quantity.THREADS,
    "block": Quantity.BLOCK_SIZE,
    "block_index": Quantity.BLOCK,
    "per_warp": Quantity.PORTION,
    "bits": Quantity.BITS,
    "data": Quantity.DATA,
}
_OF_THREADS = Quantity.THREAD | Quantity.THREADS | Quantity.BLOCK_SIZE
_BUILT_IN = {"threadIdx": Quantity.THREAD, "blockDim": Quantity.THREADS, "blockIdx": Quantity.BLOCK}


def of_name(name: str) -> Quantity:
    if name == "warp":
        # `WARP` is the width, but a variable of this name is mostly a warp's number.
        return Quantity.WARPS
    return next((each for kind, each in _BY_NAME.items() if is_named(name, kind)), Quantity.NONE)


def name_of(node: ir.Node | None) -> str:
    """The name of a variable, a field or a function that is called; `block` for `block.x`."""
    if isinstance(node, ir.Cast):
        return name_of(node.value)
    if isinstance(node, ir.Name) and node.id == "value" and node.owner:
        return name_of(node.owner)
    if isinstance(node, ir.Member):
        return name_of(node.base) if node.field in ("x", "y", "z") else node.field
    return node.name if isinstance(node, ir.Call) else getattr(node, "id", "")


class Quantities:
    def __init__(self, body: Body) -> None:
        self._body = body
        self._known: dict[tuple[ir.Node | None, int], Quantity] = {}

    def of(self, node: ir.Node | None, steps: int = _MOST_STEPS) -> Quantity:
        if (node, steps) not in self._known:
            self._known[node, steps] = self._of(node, steps)
        return self._known[node, steps]

    def _of(self, node: ir.Node | None, steps: int) -> Quantity:
        match node:
            case ir.Member(base=ir.Name(id=name), field=axis) if name in _BUILT_IN:
                return Quantity.NONE if name == "threadIdx" and axis != "x" else _BUILT_IN[name]
            case ir.Cast(value=inner):
                return self.of(inner, steps)
            case ir.Unary(op="sizeof"):
                return Quantity.NONE
            case ir.Unary(operand=inner):
                return self.of(inner, steps)
            case ir.Call() if node.name.strip("_") in _BIT_COUNTS:
                return Quantity.BITS
            case ir.Binary(op="+" | "-" | "*" | "/" | "%" | "&" | "<<" | ">>"):
                return self._of_arithmetic(node, steps)
            case ir.Name() if steps and not of_name(node.id):
                values = (
                    each.value for each in self._body.binding(node) if isinstance(each, ir.Decl)
                )
                value = next(filter(None, values), None)
                # What a local was made from tells of threads, but not of what else it may count.
                found = self.of(value, steps - 1) if value else Quantity.NONE
                return found & ~Quantity.DATA
        return of_name(name_of(node))

    def _of_arithmetic(self, node: ir.Binary, steps: int) -> Quantity:
        left, right = (self.of(each, steps) for each in (node.left, node.right))
        if node.op in ("+", "-"):
            return left | right
        key = by_number(node)
        is_by_width = Quantity.WIDTH in right
        if key in REMAINDERS or (node.op == "%" and is_by_width):
            return Quantity.LANE if left & _OF_THREADS else Quantity.NONE
        if key in QUOTIENTS or (node.op == "/" and is_by_width):
            # Whether `threadIdx.x / 32` is a warp's number is the question, and no evidence.
            counted = Quantity.THREADS | Quantity.THREAD if is_by_width else Quantity.THREADS
            return Quantity.WARPS if left & counted else Quantity.NONE
        if node.op == "*" and left == right:
            return left & (Quantity.THREADS | Quantity.WARPS)
        is_scaled = node.op == "*" and ir.Number in (type(node.left), type(node.right))
        kept = (
            Quantity.THREADS | Quantity.BLOCK_SIZE | Quantity.WARPS if is_scaled else Quantity.NONE
        )
        return (left | right) & (kept | Quantity.BLOCK | Quantity.BITS | Quantity.DATA)
