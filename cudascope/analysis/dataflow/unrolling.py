"""Runs a fold expression, or a loop over a short list, once for each item."""

from collections.abc import Sequence

from cudascope.analysis.dataflow import lattice, memory, operators
from cudascope.analysis.dataflow.conversions import convert
from cudascope.analysis.dataflow.machine import Machine
from cudascope.analysis.dataflow.values import (
    VOID,
    Cell,
    Pack,
    Place,
    Record,
    Value,
    is_exact_element,
    local,
)
from cudascope.model import ir

#: Enough for the steps of a tree over any warp. The items of a longer list are run together.
MOST_ITEMS = 8


def fold(m: Machine, node: ir.Unary) -> Value:
    """`(pattern op ...)`, whose `op` follows the dots in the node's."""
    op, variables = node.op.removeprefix("..."), m.scope.variables
    places = {n.id: variables.get(n.id) for n in ir.walk(node.operand) if type(n) is ir.Name}
    packs = {name: items for name, place in places.items() if (items := _pack_in(m, place))}
    if not packs:
        return m.evaluate(node.operand)
    result, count = VOID, len(m.declared)
    for items in zip(*map(_shortened, packs.values()), strict=False):
        for name, item in zip(packs, items, strict=True):
            m.declare(name, local(item))
        value = m.evaluate(node.operand)
        m.forget(count)
        is_first = result is VOID or op == ","
        result = value if is_first else operators.apply(m, op, result, value, m.site(node))
    return result


def _pack_in(m: Machine, place: Place | None) -> tuple[Value, ...]:
    content = memory.held(m, place).content if place and isinstance(place.root, Cell) else None
    return content.items if isinstance(content, Pack) else ()


def _shortened(items: Sequence[Value]) -> Sequence[Value]:
    """The join stands twice, so that the operator is still applied."""
    return items if len(items) <= MOST_ITEMS else [lattice.join(items)] * 2


def range_loop(m: Machine, node: ir.Loop) -> bool:
    """Runs `for (x : list)` in device code, if its items are known. Returns whether it did."""
    decl = node.start
    if m.is_host or type(decl) is not ir.Decl or type(decl.value) is not ir.Index:
        return False
    if node.test or node.step or type(decl.value.index) is not ir.Items:
        return False
    items = _items(m, decl.value.base)
    if not 0 < len(items) <= MOST_ITEMS or any(_is_complex(n, decl) for n in ir.walk(node.body)):
        return False
    count = len(m.declared)
    m.evaluate(ir.Decl(decl.at, decl.end, decl.name, decl.type))
    type_, site = m.scope.variables[m.word(decl.name)].type, m.site(decl)
    for item in items:
        m.declare(m.word(decl.name), local(convert(m, item, type_, site), None, site))
        m.evaluate(node.body)
    m.forget(count)
    return True


def _items(m: Machine, node: ir.Node) -> Sequence[Value]:
    if type(node) is ir.Items:
        return _pack_in(m, local(m.evaluate(node)))
    found = m.locate(node) if type(node) is ir.Name else VOID
    if isinstance(found, Value) and isinstance(found.content, Place):
        # A constant array is known by its first element's address.
        found = Place(found.content.root, found.type, found.content.path[:-1])
    if not isinstance(found, Place) or not isinstance(found.root, Cell):
        return ()
    array = memory.held(m, found)
    fields = array.content.fields if isinstance(array.content, Record) else {}
    items = [value for name, value in sorted(fields.items()) if is_exact_element(name)]
    is_whole = array.type.length in (None, len(items))
    return items if is_whole and all(each.constant is not None for each in items) else ()


def _is_complex(node: ir.Node, item: ir.Decl) -> bool:
    """A jump needs a real loop, nested ones would multiply the work, and a store needs a place."""
    if type(node) is ir.Assign:
        return getattr(node.target, "id", "") == item.name
    return type(node) is ir.Jump or (type(node) is ir.Loop and not node.test)
