"""Runs a fold expression, a loop over a short list, or a loop of constants, turn by turn."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.values import (
    NONE,
    VOID,
    Cell,
    Pack,
    Place,
    Record,
    Value,
    is_exact_element,
    local,
)
from cudascope.analysis.dataflow.objects import memory
from cudascope.analysis.dataflow.objects.conversions import convert
from cudascope.analysis.dataflow.state.control import converge
from cudascope.analysis.dataflow.state.flow import Target
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.dataflow.syntax import operators
from cudascope.model import ir

#: Enough for the steps of a tree over any warp. The items of a longer list are run together.
MOST_ITEMS = 8
#: Enough for a logarithm or a power of any integer.
_MOST_TURNS = 64
_ARITHMETIC = (
    ir.Name, ir.Type, ir.Number, ir.Unary, ir.Binary, ir.Assign, ir.Choice, ir.Cast, ir.Block,
    ir.If,
)  # fmt: skip


def fold(m: Machine, node: ir.Unary) -> Value:
    """`(pattern op ...)`, whose `op` follows the dots in the node's."""
    op, result = node.op.removeprefix("..."), VOID
    for value in expansion(m, node.operand, _shortened):
        is_first = result is VOID or op == ","
        result = value if is_first else operators.apply(m, op, result, value, m.site(node))
    return result


def expansion(
    m: Machine, pattern: ir.Node, taken: Callable[[Pack], Sequence[Place | Value]] = Pack.located
) -> Iterator[Value]:
    """A pattern's value for each item that is `taken` of its packs, or once if it has none."""
    variables, count = m.scope.variables, len(m.declared)
    places = {n.id: variables.get(n.id) for n in ir.walk(pattern) if type(n) is ir.Name}
    packs = {name: pack for name, place in places.items() if (pack := _pack_in(m, place)).items}
    for items in zip(*map(taken, packs.values()), strict=False) if packs else [()]:
        for name, item in zip(packs, items, strict=True):
            m.declare(name, item if isinstance(item, Place) else local(item))
        value = m.evaluate(pattern)
        m.forget(count)
        yield value


def _pack_in(m: Machine, place: Place | None) -> Pack:
    content = memory.held(m, place).content if place and isinstance(place.root, Cell) else None
    return content if isinstance(content, Pack) else Pack(())


def _shortened(pack: Pack) -> Sequence[Place | Value]:
    """The join stands twice, so that the operator is still applied."""
    return pack.located() if len(pack.items) <= MOST_ITEMS else [lattice.join(pack.items)] * 2


def range_loop(m: Machine, node: ir.Loop) -> bool:
    """Runs `for (x : list)`, if its items are known. Returns whether it did."""
    decl = node.start
    if type(decl) is not ir.Decl or type(decl.value) is not ir.Index:
        return False
    if node.test or node.step or type(decl.value.index) is not ir.Items:
        return False
    items = _items(m, decl.value.base)
    if not 0 < len(items) <= MOST_ITEMS or any(_is_complex(n, decl) for n in ir.walk(node.body)):
        return False
    if m.is_host and any(each.constant is None for each in items):
        return False
    count = len(m.declared)
    m.evaluate(ir.Decl(decl.at, decl.end, decl.name, decl.type))
    type_, site = m.scope.variables[m.word(decl.name)].type, m.site(decl)
    outer, breaks = m.targets, Target(m.mark())
    for item in items:
        m.declare(m.word(decl.name), local(convert(m, item, type_, site), None, site))
        continues = Target(m.mark())
        m.targets = {**outer, "break": breaks, "continue": continues}
        m.evaluate(node.body)
        if continues.exits:
            converge(m, continues.mark, [*continues.exits, m.exit(continues.mark)], ("continue",))
    m.targets = outer
    if breaks.exits:
        converge(m, breaks.mark, [*breaks.exits, m.exit(breaks.mark)], ("break",))
    m.forget(count)
    return True


def _items(m: Machine, node: ir.Node) -> Sequence[Value]:
    if type(node) is ir.Items:
        return _pack_in(m, local(m.evaluate(node))).items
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
    """Nested loops would multiply the work, and a store to the item needs a place."""
    if type(node) is ir.Assign:
        return getattr(node.target, "id", "") == item.name
    return type(node) is ir.Loop and not node.test


def constant_loop(m: Machine, node: ir.Loop) -> bool:
    """Runs a loop that only computes with known integers. Returns whether it did."""
    names, variables = _arithmetic_on(m, node), m.scope.variables
    held = [memory.held(m, p) for n in names if (p := variables.get(n)) and type(p.root) is Cell]
    if m.trailing or not node.test or not held or any(each.constant is None for each in held):
        return False
    mark, events, literals = m.mark(), len(m.events), NONE
    for turn in range(_MOST_TURNS):
        if turn or node.keyword != "do":
            test = m.evaluate(node.test)
            literals |= test.literals
            if test.truth is None:
                break
            if not test.truth:
                # The number of turns came from the numbers in the test.
                for cell, value in m.exit(mark).changes.items():
                    m.write(cell, replace(value, literals=value.literals | literals))
                return True
        for part in filter(None, (node.body, node.step)):
            m.evaluate(part)
    m.rewind(mark)
    m.retract(events)
    return False


def _arithmetic_on(m: Machine, node: ir.Loop) -> list[str]:
    """The names in a loop that calls nothing and has no jump, and otherwise none."""
    if (key := ("arithmetic", node)) not in m.syntax:
        nodes = list(ir.walk(node.test, node.step, node.body))
        is_plain = all(type(each) in _ARITHMETIC for each in nodes)
        m.syntax[key] = [each.id for each in nodes if is_plain and type(each) is ir.Name]
    names: list[str] = m.syntax[key]
    return names
