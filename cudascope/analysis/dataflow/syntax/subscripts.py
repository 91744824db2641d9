"""Evaluates a subscript, which a class may overload, and the item of a loop over a range."""

from cudascope.analysis.dataflow.calls import calls
from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.thread_facts import is_index
from cudascope.analysis.dataflow.domains.values import (
    VOID,
    Cell,
    Function,
    Place,
    Site,
    Value,
    local,
)
from cudascope.analysis.dataflow.objects import classes, fields, local_classes, memory
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.dataflow.syntax import expressions
from cudascope.model import ir
from cudascope.program.files import Symbol


def index(m: Machine, node: ir.Index) -> Value:
    found = locate_index(m, node)
    return memory.read(m, found, node) if isinstance(found, Place) else found


def locate_index(m: Machine, node: ir.Index) -> Place | Value:
    base = m.locate(node.base)
    is_range = type(node.index) is ir.Items and not node.index.items and not m.is_host
    if is_range and base.type.symbol and (item := _any_item(m, base, m.site(node))):
        return item
    if isinstance(base, Place) and local_classes.methods(m, base, "operator[]"):
        given = calls.arguments(m, [node.index])
        return calls.referent(calls.call_method(m, base, "operator[]", given, m.site(node)) or VOID)
    if base.type.of_class and base.type.of_class.symbol:
        owner = base if isinstance(base, Place) else local(base)
        symbols, declarer = classes.members(m, base.type.of_class, "operator[]")
        if symbols and (array := _wrapped_array(m, owner, symbols[0])):
            return expressions.element(m, node, array)
        if symbols and not _is_local_container(m, owner):
            method = Function("operator[]", symbols, (), declarer, owner)
            return calls.referent(
                calls.invoke(m, method, calls.arguments(m, [node.index]), m.site(node))
            )
    return expressions.element(m, node, base)


def _any_item(m: Machine, over: Place | Value, site: Site) -> Value | None:
    """What a loop gets from a range of the project's that counts from a thread's index."""
    assert over.type.of_class
    symbols, declarer = classes.members(m, over.type.of_class, "begin")
    if not symbols:
        return None
    this = over if isinstance(over, Place) else local(over)
    start = calls.invoke(m, Function("begin", symbols, (), declarer, this), [], site)
    first = m.special_member("*", start, site)
    return lattice.varying(first) if first and first.terms and is_index(first) else None


def _wrapped_array(m: Machine, owner: Place, subscript: Symbol) -> Place | None:
    """A local's array of integers, if its class's subscript does nothing but index that."""
    code = m.code(subscript)
    match code.body.items if isinstance(owner.root, Cell) and len(code.params) == 1 else ():
        case (*_, ir.Jump(value=ir.Index(base=ir.Name() as array, index=ir.Name() as index))):
            field = memory.field(m, owner, array.id)
            is_integer = field.type.is_array and field.type.element and field.type.element.bits
            is_plain = not any(isinstance(each, ir.Assign | ir.If) for each in code.body.items)
            return field if is_integer and is_plain and index.id == code.params[0].name else None
    return None


def _is_local_container(m: Machine, owner: Place) -> bool:
    """Following the subscript of a class that wraps an array of registers would only cost time."""
    type = owner.type
    if not isinstance(owner.root, Cell):
        return False
    return any(fields.field(m, type, name)[0].is_array for name in fields.names(m, type))
