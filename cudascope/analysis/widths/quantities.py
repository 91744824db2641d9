"""What an expression counts, as far as its own definition shows: threads, lanes, warps or bits."""

from enum import Flag, auto

from cudascope.analysis.gpu.warp_names import is_named
from cudascope.analysis.widths.forms import QUOTIENTS, REMAINDERS, by_number, name_of
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.program.body import Body
from cudascope.program.walks import Budget

_BIT_COUNTS = frozenset(
    name.strip("_") for names in grammar("warp")["bit_counts"].values() for name in names
)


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


class Quantities:
    def __init__(self, body: Body) -> None:
        self._body = body
        self._known: dict[ir.Node | None, Quantity] = {}
        self._budget = Budget()

    def of(self, node: ir.Node | None) -> Quantity:
        if node not in self._known:
            # A local whose value names itself counts nothing.
            self._known[node] = Quantity.NONE
            self._known[node] = self._of(node)
        return self._known[node]

    def _of(self, node: ir.Node | None) -> Quantity:
        match node:
            case ir.Member(base=ir.Name(id=name), field=axis) if name in _BUILT_IN:
                return Quantity.NONE if name == "threadIdx" and axis != "x" else _BUILT_IN[name]
            case ir.Cast(value=inner):
                return self.of(inner)
            case ir.Unary(op="sizeof"):
                return Quantity.NONE
            case ir.Unary(operand=inner):
                return self.of(inner)
            case ir.Call() if node.name.strip("_") in _BIT_COUNTS:
                return Quantity.BITS
            case ir.Binary(op="+" | "-" | "*" | "/" | "%" | "&" | "<<" | ">>"):
                return self._of_arithmetic(node)
            case ir.Name() if not of_name(node.id):
                return self._of_local(node)
        return of_name(name_of(node))

    def _of_local(self, name: ir.Name) -> Quantity:
        values = (each.value for each in self._body.binding(name) if isinstance(each, ir.Decl))
        value = next(filter(None, values), None)
        if not value or not self._budget.enter(self._body.symbol):
            return Quantity.NONE
        found = self.of(value)
        self._budget.leave()
        # What a local was made from tells of threads, but not of what else it may count.
        return found & ~Quantity.DATA

    def _of_arithmetic(self, node: ir.Binary) -> Quantity:
        left, right = (self.of(each) for each in (node.left, node.right))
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
