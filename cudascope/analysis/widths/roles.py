"""The part that a 32, a 31 or a shift by 5 plays in the expression around it."""

from collections import defaultdict
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from cudascope.analysis.gpu.warp_names import is_named
from cudascope.analysis.widths import forms
from cudascope.analysis.widths.forms import QUOTIENTS, REMAINDERS, SHIFTS, by_number, name_of
from cudascope.analysis.widths.quantities import Quantities, Quantity
from cudascope.model import ir
from cudascope.model.index import MACRO
from cudascope.program.body import Body

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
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
    #: Where a tree's steps enter one warp: `i < 32` after `i < 64`, a loop that halves down to 32,
    #: or the first of the calls that go on with 16, 8 and 4.
    LAST_STEP = auto()
    #: The default `width` of a function that wraps a shuffle, or stands in for one.
    SPAN = auto()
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
        return forms.is_assertion(self.outer) and getattr(self.whole, "op", "") != "||"


class Roles:
    """Reads the numbers of one definition."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self.quantity = Quantities(body).of

    def part_of(self, number: ir.Number) -> Part:
        body = self._body
        whole: ir.Node = number
        while isinstance(outer := body.parents.get(whole), _OPERATORS) or forms.is_sizing(outer):
            assert outer
            whole = outer
        node: ir.Node = number
        while (parent := body.parents.get(node)) and _only_respells(parent, number):
            node = parent
        value = int(number.value or 0)
        role, other = self._role(value, node, parent)
        if role is Role.VALUE and other:
            # `1 << 5` is a way to write 32.
            value = 32
        part = Part(role, value, other, self._holder(outer, whole), outer, whole)
        if value == 32 and self._is_step(role, outer) and forms.starts_tree(body, outer):
            role = Role.LAST_STEP
        elif role in (Role.LIMIT, Role.OFFSET) and forms.counts_turns(body, outer, whole):
            role = Role.LAST_STEP if forms.halves_to_32(outer) else Role.LOOP
        elif role is Role.SERIES and self._is_asserted_most(part):
            role = Role.LIMIT
        elif (role, value) == (Role.VALUE, 32) and forms.is_shuffle_width(body, outer):
            role = Role.SPAN
        elif role is Role.OTHER and forms.is_one_of_instances(body, node):
            role = Role.SERIES
        elif (role, value) == (Role.VALUE, 32) and not is_named(part.holder, "width"):
            role = Role.BLOCK if is_named(part.holder, "block_size", "block") else role
        return part._replace(role=role)

    def rejects_others(self, part: Part) -> bool:
        """As `if (width != 32) fail();`, in code that has nothing for a width of 64."""
        is_test = by_number(part.whole) == ("!=", 32) and isinstance(part.outer, ir.If)
        return is_test and all(each.value != 64 for each in self._body.all(ir.Number))

    def _is_asserted_most(self, part: Part) -> bool:
        """As `assert(threads == 32 || threads == 16)`, which allows a warp or a part of one."""
        sizes = self._sizes.get(("==", name_of(part.other)), ())
        return part.is_asserted or (forms.is_assertion(part.outer) and max(sizes, default=32) < 32)

    def _role(
        self, value: int, node: ir.Node, parent: ir.Node | None
    ) -> tuple[Role, ir.Node | None]:
        parents = self._body.parents
        if isinstance(parent, ir.Binary):
            other = parent.left if parent.right is node else parent.right
            return self._in_operation(value, node, parent, parent.op, other), other
        if isinstance(parent, ir.Assign) and parent.op != "=":
            other = parent.target
            return self._in_operation(value, node, parent, parent.op[:-1], other), other
        if value == 32 and isinstance(parent, ir.Call) and forms.is_sizing(parent):
            other = parent.args[parent.args[0] is node]
            if forms.divisor_of(parent):
                return Role.QUOTIENT, other
            return Role.LIMIT if parent.name.lower() == "min" else Role.ROUNDING, other
        if value == 32 and (rest := forms.after_block_width(self._body, node)) is not None:
            return Role.BLOCK, rest[0] if rest else None
        if isinstance(parent, ir.Items) and len(parent.items) == 1:
            parent = parents.get(parent)
        if isinstance(parent, ir.Decl) and node in parent.dims:
            return Role.LENGTH if value == 32 and len(parent.dims) == 1 else Role.OTHER, None
        if isinstance(parent, ir.Name) and isinstance(parents.get(parent), ir.Type):
            numbers = sum(isinstance(each, ir.Number) for each in parent.args)
            return Role.LENGTH if value == 32 and numbers == 1 else Role.OTHER, None
        is_value = isinstance(parent, ir.Decl | ir.Assign | ir.Jump | ir.Block)
        return Role.VALUE if is_value else Role.OTHER, None

    def _in_operation(
        self, value: int, node: ir.Node, operation: ir.Node, op: str, other: ir.Node
    ) -> Role:
        is_right, outer = other.at < node.at, self._body.parents.get(operation)
        if value == 5:
            if op not in SHIFTS or not is_right:
                return Role.OTHER
            if isinstance(other, ir.Number):
                return Role.VALUE if (op, other.value) == ("<<", 1) else Role.OTHER
            if op == "<<" and getattr(outer, "op", "") in ("|", "^", "|=", "^="):
                return Role.BITS
            op = "*" if op == "<<" else "/"
        is_word = op == "/" and name_of(other) in self._bit_numbers
        if is_word or op in (*SHIFTS, "|", "^") or forms.is_shift_count(self._body, operation):
            return Role.BITS
        sizes = self._sizes.get((op, name_of(other)), set())
        is_first = op == "<" and Quantity.THREAD in self.quantity(other)
        if is_first and min(sizes, default=0) == 64:
            return Role.LAST_STEP
        is_tree = (is_first or op == "+") and value == 32 and sizes >= {16, 8, 4}
        if is_tree and forms.goes_on_unsynced(self._body, operation):
            return Role.LAST_STEP
        if op in _COMPARISONS:
            return Role.SERIES if sizes else Role.LIMIT
        is_floor = op == "&" and isinstance(node, ir.Unary)
        if (op == "+" or is_floor) and sizes >= {8, 16, 64}:
            # As in the stages of a sorting network, which treat each power of two alike.
            return Role.SERIES
        if is_floor or forms.is_rounding(self._body, operation):
            return Role.ROUNDING
        if op == "&":
            return Role.REMAINDER if value == 31 or isinstance(node, ir.Binary) else Role.BITS
        if op in ("+", "-"):
            if by_number(outer) in QUOTIENTS:
                return Role.QUOTIENT
            return Role.OFFSET if is_right or op == "+" else Role.SHARE
        if value != 31 and op in ("/", "%"):
            return Role.SHARE if not is_right else Role.QUOTIENT if op == "/" else Role.REMAINDER
        # `32 * 32` is a square.
        is_product = op == "*" and value != 31 and getattr(other, "value", 0) != 32
        return Role.PRODUCT if is_product else Role.OTHER

    def _is_step(self, role: Role, call: ir.Node | None) -> bool:
        """As in `add(i + 32)` and `add(tid, 32)`."""
        given = call.args if isinstance(call, ir.Call) and role is Role.OTHER else ()
        return role is Role.OFFSET or any(Quantity.THREAD in self.quantity(e) for e in given)

    @cached_property
    def _bit_numbers(self) -> set[str]:
        """The names whose remainder picks a bit, so that their quotient picks a word."""
        parts = (each for each in self._body.all(ir.Binary) if by_number(each) in REMAINDERS)
        return {name_of(e.left) for e in parts if forms.is_shift_count(self._body, e)} - {""}

    @cached_property
    def _sizes(self) -> dict[tuple[str, str], set[int]]:
        """By an operator and the name on its left, the sizes other than 32 on its right."""
        found = defaultdict(set)
        for each in self._body.all(ir.Binary):
            right = each.right.operand if isinstance(each.right, ir.Unary) else each.right
            if isinstance(right, ir.Number) and right.value in _SIZES and name_of(each.left):
                found[each.op, name_of(each.left)].add(int(right.value))
        return found

    def _holder(self, outer: ir.Node | None, value: ir.Node) -> str:
        parents, symbol = self._body.parents, self._body.symbol
        match outer:
            case ir.Decl():
                return outer.name
            case ir.Assign(target=ir.Member(field="y" | "z")):
                return ""
            case ir.Assign(op="="):
                return name_of(outer.target)
            case ir.Call(name="__launch_bounds__"):
                return "threads" if value is outer.args[0] else ""
            case ir.Name() if isinstance(written := parents.get(outer), ir.Type):
                return getattr(parents.get(written), "name", "")
        is_macro = isinstance(outer, ir.Block) and symbol.kind is MACRO
        return symbol.name if is_macro or isinstance(outer, ir.Jump) else ""


def _only_respells(node: ir.Node, number: ir.Number) -> bool:
    """As in `size_t(32)`, `~31` and `32 - 1`."""
    match node:
        case ir.Binary(op="-", right=ir.Number(value=1)):
            return node.left is number
        case ir.Call(args=(_,), callee=ir.Name(id=name)):
            return name.endswith("_t")
    return isinstance(node, ir.Cast | ir.Unary)
