"""Recognises the ways in which sizes are divided, rounded, shifted by and given to a block."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from operator import attrgetter
from typing import TypeVar

from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.program.body import Body

Later = TypeVar("Later", bound=ir.Node)
_ASSERTING, _DIVIDING, _ROUNDING, _ORDERING, _SHUFFLING = (
    re.compile(grammar("warp")["hints"][kind], re.IGNORECASE)
    for kind in ("asserts", "divides", "rounds", "orders_memory", "shuffles")
)
SHIFTS = ("<<", ">>")
#: These are results of `by_number`.
QUOTIENTS, REMAINDERS = (("/", 32), (">>", 5)), (("%", 32), ("&", 31))
_PRODUCTS = (("*", 32), ("<<", 5))


def name_of(node: ir.Node | None) -> str:
    """The name of a variable, a field or a function that is called; `block` for `block.x`."""
    if isinstance(node, ir.Cast):
        return name_of(node.value)
    if isinstance(node, ir.Name) and node.id == "value" and node.owner:
        return name_of(node.owner)
    if isinstance(node, ir.Member):
        return name_of(node.base) if node.field in ("x", "y", "z") else node.field
    return node.name if isinstance(node, ir.Call) else getattr(node, "id", "")


def by_number(node: ir.Node | None) -> tuple[str, object]:
    """An operation's operator, and the number on its right if there is one."""
    return (node.op, getattr(node.right, "value", None)) if isinstance(node, ir.Binary) else ("", 0)


def is_assertion(node: ir.Node | None) -> bool:
    return isinstance(node, ir.Call) and bool(_ASSERTING.search(node.name))


def is_shuffle(name: str) -> bool:
    return bool(_SHUFFLING.search(name))


def is_sizing(node: ir.Node | None) -> bool:
    """Whether it is a call that clamps, rounds or divides a size."""
    if not isinstance(node, ir.Call) or len(node.args) != 2:
        return False
    name = node.name.lower()
    return name in ("min", "max") or bool(_ROUNDING.search(name) or _DIVIDING.search(name))


def divisor_of(node: ir.Node) -> ir.Node | None:
    if isinstance(node, ir.Call):
        return node.args[1] if is_sizing(node) and _DIVIDING.search(node.name) else None
    return node.right if isinstance(node, ir.Binary) and node.op == "/" else None


def is_rounding(body: Body, operation: ir.Node) -> bool:
    """Whether it is a step of `(n + 31) / 32 * 32`, however that is spelled."""
    for node in chain([operation], body.ancestors(operation)):
        if not isinstance(node, ir.Binary):
            break
        if by_number(node) in _PRODUCTS:
            inner = node.left
            if isinstance(inner, ir.Binary) and by_number(inner) == ("+", 1):
                inner = inner.left
            return by_number(inner) in QUOTIENTS
    return False


def is_shift_count(body: Body, node: ir.Node) -> bool:
    """Whether something is shifted by an expression, or by the local that it is the value of."""
    while isinstance(parent := body.parents.get(node), ir.Binary | ir.Cast | ir.Assign):
        op = getattr(parent, "op", "")
        if op[:2] in SHIFTS:
            return parent.children()[1] is node
        if op in ("=", "*"):
            return False
        node = parent
    uses = body.uses(parent) if isinstance(parent, ir.Decl) else ()
    shifts = ((use, body.parents.get(use)) for use in uses)
    return any(isinstance(s, ir.Binary) and s.op in SHIFTS and s.right is u for u, s in shifts)


def counts_turns(body: Body, outer: ir.Node | None, expression: ir.Node) -> bool:
    """Whether an expression is the test or the step of a `for` loop."""
    if isinstance(outer, ir.Assign):
        loop = body.parents.get(outer)
        return isinstance(loop, ir.Loop) and loop.step is outer
    return isinstance(outer, ir.Loop) and outer.keyword == "for" and outer.test is expression


def halves_to_32(loop: ir.Node | None) -> bool:
    match loop:
        case ir.Loop(step=ir.Assign(op=op, value=ir.Number(value=by))):
            return (op, by) in ((">>=", 1), ("/=", 2)) and by_number(loop.test) == (">", 32)
    return False


def starts_tree(body: Body, call: ir.Node | None) -> bool:
    """Whether the next calls repeat this one with 16, 8 and 4, so that no barrier parts them."""
    if not isinstance(call, ir.Call):
        return False
    later = (each for each in _after(call, body.all(ir.Call)) if each.name != "__syncwarp")
    steps = zip(later, (16, 8, 4), strict=False)
    return sum(each.name == call.name and _holds(each, span) for each, span in steps) == 3


def goes_on_unsynced(body: Body, step: ir.Node) -> bool:
    """Whether an `i + 32` or an `i < 32` is repeated with 16, 8 and 4 before any block barrier."""
    if not isinstance(step, ir.Binary):
        return False
    calls = (each for each in _after(step, body.all(ir.Call)) if each.name != "__syncwarp")
    later = (each for each in _after(step, body.all(ir.Binary)) if each.op == step.op)
    spans: dict[object, int] = {}
    for each in (each for each in later if name_of(each.left) == name_of(step.left)):
        if (span := by_number(each)[1]) not in (None, 32):
            spans.setdefault(span, each.at)
        if len(spans) == 3 or [*spans] != [16, 8][: len(spans)]:
            break
    between = takewhile(lambda call: call.at <= spans[4], calls)
    return [*spans] == [16, 8, 4] and not any(_ORDERING.search(each.name) for each in between)


def _after(node: ir.Node, nodes: Sequence[Later]) -> Iterator[Later]:
    first = bisect_left(nodes, node.end, key=attrgetter("at"))
    return map(nodes.__getitem__, range(first, len(nodes)))


def is_shuffle_width(body: Body, holder: ir.Node | None) -> bool:
    """Whether it is the `width` parameter of a function that is a shuffle, or calls one."""
    if not isinstance(holder, ir.Decl) or holder.name != "width" or holder not in body.code.params:
        return False
    return any(map(is_shuffle, (body.symbol.name, *(e.name for e in body.all(ir.Call)))))


def is_one_of_instances(body: Body, argument: ir.Node) -> bool:
    """Whether a template is also called with two other numbers there, as `f<8>` and `f<16>`."""
    template = body.parents.get(argument)
    if not isinstance(template, ir.Name) or argument not in template.args:
        return False
    call = body.parents.get(template)
    if not isinstance(call, ir.Call | ir.Launch) or call.callee is not template or not call.args:
        # A class such as `Int<32>` only spells a number.
        return False
    position = template.args.index(argument)
    given = (each.args[position] for each in body.named(template.id) if each.args[position:])
    return len({each.value for each in given if isinstance(each, ir.Number)}) > 2


def _holds(node: ir.Node, value: int) -> bool:
    return any(isinstance(each, ir.Number) and each.value == value for each in ir.walk(node))


def after_block_width(body: Body, node: ir.Node) -> tuple[ir.Node, ...] | None:
    """The other extents, if a node is the first of a `dim3` or the threads of a launch."""
    parent = body.parents.get(node)
    outer = body.parents.get(parent) if parent else None
    match parent:
        case ir.Launch(config=(_, threads, *_)) if threads is node:
            return ()
        case ir.Call(name="__launch_bounds__", args=(first, *_)) if first is node:
            return ()
        case ir.Call(name="dim3", args=(first, *rest)) if first is node:
            is_grid = isinstance(outer, ir.Launch) and outer.config[0] is parent
            return None if is_grid else tuple(rest)
        case ir.Items() if _is_dim3(outer) and parent.items[0] is node:
            return parent.items[1:]
        case ir.Decl() if _is_dim3(parent) and parent.value is node:
            return ()
    return None


def _is_dim3(node: ir.Node | None) -> bool:
    return isinstance(node, ir.Decl) and node.type.name.id == "dim3"
