"""The part that a 32, a 31 or a shift by 5 plays in the expression around it."""

import re
from enum import Enum, auto
from typing import NamedTuple

from cudascope.analysis.gpu.warp_names import is_named
from cudascope.analysis.widths.quantities import Quantity, name_of, of_expression
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import MACRO
from cudascope.program.body import Body

_ASSERTING, _DIVIDING, _ROUNDING = (
    re.compile(grammar("warp")["hints"][kind], re.IGNORECASE)
    for kind in ("asserts", "divides", "rounds")
)
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_SHIFTS = ("<<", ">>")
_SIZES = frozenset({2, 4, 8, 16, 64, 128, 256, 512})
_OPERATORS = (ir.Binary, ir.Cast, ir.Unary, ir.Items, ir.Choice)


class Role(Enum):
    #: `x % 32`, `x & 31`
    REMAINDER = auto()
    #: `x / 32`, `x >> 5`, `ceil_div(x, 32)`
    QUOTIENT = auto()
    #: `(x + 31) / 32 * 32`, `round_up(x, 32)`, `x & ~31`, `max(x, 32)`
    ROUNDING = auto()
    #: `x * 32`, `x << 5`
    PRODUCT = auto()
    #: `x + 32`, `x - 31`
    OFFSET = auto()
    #: `32 / x`, `32 % x`, `31 - x`
    SHARE = auto()
    #: `x < 32`, `min(x, 32)`
    LIMIT = auto()
    #: Where the steps of a tree end: `i < 32` after `i < 64`, or a loop that halves down to 32.
    LAST_STEP = auto()
    #: The bound or the step of a loop.
    LOOP = auto()
    #: The length of an array, or an argument of its type.
    LENGTH = auto()
    #: The first extent of a block.
    BLOCK = auto()
    #: All of a constant, a variable or a parameter.
    VALUE = auto()
    #: A number of bits to shift by, or a bit that is shifted into its place.
    BITS = auto()
    #: One of several sizes that the code chooses among.
    SERIES = auto()
    OTHER = auto()


class Part(NamedTuple):
    """`other` is the operand beside the number, and `holder` names what takes the result.

    `outer` is the first node around the number that is no arithmetic, and `whole` its child.
    """

    role: Role
    value: int
    other: ir.Node | None
    holder: str
    outer: ir.Node | None
    whole: ir.Node

    @property
    def is_asserted(self) -> bool:
        """Whether it is in an assertion that has no alternative."""
        return is_assertion(self.outer) and getattr(self.whole, "op", "") != "||"


def is_assertion(node: ir.Node | None) -> bool:
    return isinstance(node, ir.Call) and bool(_ASSERTING.search(node.name))


def divisor_of(node: ir.Node) -> ir.Node | None:
    if isinstance(node, ir.Call):
        return node.args[1] if _is_sizing(node) and _DIVIDING.search(node.name) else None
    return node.right if isinstance(node, ir.Binary) and node.op == "/" else None


def part_of(body: Body, number: ir.Number) -> Part:
    whole: ir.Node = number
    while isinstance(outer := body.parents.get(whole), _OPERATORS) or _is_sizing(outer):
        assert outer
        whole = outer
    node: ir.Node = number
    while _only_respells(parent := body.parents.get(node), number):
        assert parent
        node = parent
    role, other = _role(body, number, node, parent)
    if role in (Role.LIMIT, Role.OFFSET) and _counts_turns(body, outer, whole):
        role = Role.LAST_STEP if _halves_to_32(outer) else Role.LOOP
    holder = _holder(body, outer, whole)
    # `1 << 5` is a way to write 32.
    value = 32 if role is Role.VALUE and isinstance(other, ir.Number) else int(number.value or 0)
    if role is Role.VALUE and value == 32 and is_named(holder, "block_size", "block"):
        role = role if is_named(holder, "width") else Role.BLOCK
    part = Part(role, value, other, holder, outer, whole)
    return part._replace(role=Role.LIMIT) if role is Role.SERIES and part.is_asserted else part


def _only_respells(node: ir.Node | None, number: ir.Number) -> bool:
    """As in `int(32)`, `~31`, `32 - 1` and `c ? 32 : n`."""
    match node:
        case ir.Binary(op="-", right=ir.Number(value=1)):
            return node.left is number
        case ir.Call(args=(_,), callee=ir.Name(id=name)):
            return name.endswith("_t")
    return isinstance(node, ir.Cast | ir.Unary)


def _role(
    body: Body, number: ir.Number, node: ir.Node, parent: ir.Node | None
) -> tuple[Role, ir.Node | None]:
    if isinstance(parent, ir.Binary):
        other = parent.left if parent.right is node else parent.right
        return _in_operation(body, number, node, parent, parent.op, other), other
    if isinstance(parent, ir.Assign) and parent.op != "=":
        return _in_operation(
            body, number, node, parent, parent.op[:-1], parent.target
        ), parent.target
    if number.value == 32 and isinstance(parent, ir.Call) and _is_sizing(parent):
        other = parent.args[parent.args[0] is node]
        if _DIVIDING.search(parent.name):
            return Role.QUOTIENT, other
        return Role.LIMIT if parent.name.lower() == "min" else Role.ROUNDING, other
    if number.value == 32 and (rest := _after_block_width(body, node, parent)) is not None:
        return Role.BLOCK, rest[0] if rest else None
    if isinstance(parent, ir.Items) and not parent.items[1:]:
        parent = body.parents.get(parent)
    if isinstance(parent, ir.Decl) and node in parent.dims:
        return Role.LENGTH if len(parent.dims) == 1 and number.value == 32 else Role.OTHER, None
    if isinstance(parent, ir.Name) and isinstance(body.parents.get(parent), ir.Type):
        numbers = sum(isinstance(each, ir.Number) for each in parent.args)
        return Role.LENGTH if numbers == 1 and number.value == 32 else Role.OTHER, None
    is_value = isinstance(parent, ir.Decl | ir.Assign | ir.Jump | ir.Block)
    return Role.VALUE if is_value else Role.OTHER, None


def _in_operation(
    body: Body, number: ir.Number, node: ir.Node, operation: ir.Node, op: str, other: ir.Node
) -> Role:
    is_right = other.at < node.at
    if number.value == 5:
        if op not in _SHIFTS or not is_right:
            return Role.OTHER
        op = "*" if op == "<<" else "/"
        if isinstance(other, ir.Number):
            return Role.VALUE if (op, other.value) == ("*", 1) else Role.OTHER
        if op == "*" and getattr(body.parents.get(operation), "op", "") in ("|", "^", "|=", "^="):
            return Role.BITS
    if op in _SHIFTS or op in ("|", "^") or _is_shift_count(body, operation):
        return Role.BITS
    if _numbers_words(body, operation, other):
        return Role.BITS
    if op in _COMPARISONS:
        sizes = _other_sizes(body, op, other)
        is_last = op == "<" and min(sizes, default=0) == 64
        is_last = is_last and Quantity.THREAD in of_expression(body, other)
        return Role.LAST_STEP if is_last else Role.SERIES if sizes else Role.LIMIT
    is_step = op == "+" or (op == "&" and isinstance(node, ir.Unary))
    if is_step and _other_sizes(body, op, other) >= {8, 16, 64}:
        # As in the stages of a sorting network, which treat each power of two alike.
        return Role.SERIES
    if _is_rounding(body, operation) or (op == "&" and isinstance(node, ir.Unary)):
        return Role.ROUNDING
    if op == "&":
        return Role.REMAINDER if number.value == 31 or node is not number else Role.BITS
    if op in ("+", "-"):
        if _divides(body.parents.get(operation)):
            return Role.QUOTIENT
        return Role.OFFSET if is_right or op == "+" else Role.SHARE
    if number.value == 31:
        return Role.OTHER
    if op in ("/", "%"):
        return Role.SHARE if not is_right else Role.QUOTIENT if op == "/" else Role.REMAINDER
    is_square = getattr(other, "value", 0) == 32
    return Role.PRODUCT if op == "*" and not is_square else Role.OTHER


def _key(node: ir.Node | None) -> tuple[str, object]:
    return (node.op, getattr(node.right, "value", None)) if isinstance(node, ir.Binary) else ("", 0)


def _divides(node: ir.Node | None) -> bool:
    return _key(node) in (("/", 32), (">>", 5))


def _is_rounding(body: Body, operation: ir.Node) -> bool:
    """Whether it is a step of `(n + 31) / 32 * 32`, however that is spelled."""
    node: ir.Node | None = operation
    for _ in range(4):
        if isinstance(node, ir.Binary) and _key(node) in (("*", 32), ("<<", 5)):
            inner = node.left
            return _divides(inner.left if _key(inner) == ("+", 1) else inner)  # type: ignore
        node = body.parents.get(node) if isinstance(node, ir.Binary) else None
    return False


def _is_shift_count(body: Body, node: ir.Node) -> bool:
    """Whether something is shifted by an expression, or by the local that it is the value of."""
    while isinstance(parent := body.parents.get(node), ir.Binary | ir.Cast | ir.Assign):
        if getattr(parent, "op", "")[:2] in _SHIFTS:
            return parent.children()[1] is node
        if getattr(parent, "op", "") in ("=", "*"):
            return False
        node = parent
    uses = body.uses(parent) if isinstance(parent, ir.Decl) else ()
    shifts = ((use, body.parents.get(use)) for use in uses)
    return any(isinstance(s, ir.Binary) and s.op in _SHIFTS and s.right is u for u, s in shifts)


def _numbers_words(body: Body, quotient: ir.Node, index: ir.Node) -> bool:
    """As `i / 32`, where `i % 32` picks a bit."""
    name = name_of(index) if _divides(quotient) else ""
    parts = (each for each in body.all(ir.Binary) if _key(each) in (("%", 32), ("&", 31)))
    return bool(name) and any(name_of(e.left) == name and _is_shift_count(body, e) for e in parts)


def _other_sizes(body: Body, op: str, subject: ir.Node) -> set[int]:
    """The other sizes that the same operator joins to the same thing."""
    name = name_of(subject)
    alike = (e.right for e in body.all(ir.Binary) if e.op == op and name_of(e.left) == name)
    numbers = {getattr(getattr(each, "operand", each), "value", 0) for each in alike if name}
    return {size for size in _SIZES if size in numbers}


def _halves_to_32(loop: ir.Node | None) -> bool:
    match loop:
        case ir.Loop(step=ir.Assign(op=op, value=ir.Number(value=by))):
            return (op, by) in ((">>=", 1), ("/=", 2)) and _key(loop.test) == (">", 32)
    return False


def _counts_turns(body: Body, outer: ir.Node | None, whole: ir.Node) -> bool:
    if isinstance(outer, ir.Assign):
        loop = body.parents.get(outer)
        return isinstance(loop, ir.Loop) and loop.step is outer
    return isinstance(outer, ir.Loop) and outer.keyword == "for" and outer.test is whole


def _after_block_width(
    body: Body, node: ir.Node, parent: ir.Node | None
) -> tuple[ir.Node, ...] | None:
    """The other extents, if a node is the first of a `dim3` or the threads of a launch."""
    match parent:
        case ir.Launch(config=(_, threads, *_)) if threads is node:
            return ()
        case ir.Call(name="__launch_bounds__", args=(first, *_)) if first is node:
            return ()
        case ir.Call(name="dim3", args=(first, *rest)) if first is node:
            launch = body.parents.get(parent)
            is_grid = isinstance(launch, ir.Launch) and launch.config[0] is parent
            return None if is_grid else tuple(rest)
        case ir.Items(items=(first, *rest)) if first is node:
            made = body.parents.get(parent)
            return (
                tuple(rest) if isinstance(made, ir.Decl) and made.type.name.id == "dim3" else None
            )
        case ir.Decl(type=ir.Type(name=ir.Name(id="dim3"))) if parent.value is node:
            return ()
    return None


def _is_sizing(node: ir.Node | None) -> bool:
    """Whether it is a call that clamps, rounds or divides a size."""
    if not isinstance(node, ir.Call) or len(node.args) != 2:
        return False
    name = node.name.lower()
    return name in ("min", "max") or bool(_ROUNDING.search(name) or _DIVIDING.search(name))


def _holder(body: Body, outer: ir.Node | None, value: ir.Node) -> str:
    match outer:
        case ir.Decl():
            return outer.name
        case ir.Assign(op="="):
            return name_of(outer.target)
        case ir.Call(name="__launch_bounds__"):
            return "threads" if value is outer.args[0] else ""
        case ir.Name() if isinstance(written := body.parents.get(outer), ir.Type):
            return getattr(body.parents.get(written), "name", "")
    is_macro = isinstance(outer, ir.Block) and body.symbol.kind is MACRO
    return body.symbol.name if is_macro or isinstance(outer, ir.Jump) else ""
