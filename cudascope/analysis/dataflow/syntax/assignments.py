"""Stores a value in what the left side of an assignment stands for."""

from cudascope.analysis.dataflow.domains.values import (
    LONG,
    REFERENCE,
    UNSIGNED,
    VOID,
    Pack,
    Place,
    Site,
    Value,
    constant,
    local,
)
from cudascope.analysis.dataflow.objects import fields, memory
from cudascope.analysis.dataflow.objects.conversions import convert
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.dataflow.syntax import expressions, operators
from cudascope.model import ir


def assign(m: Machine, node: ir.Assign) -> Value:
    value = m.evaluate(node.value)
    place = expressions.locate_target(m, node.target)
    if not isinstance(place, Place):
        if isinstance(place.content, Pack):
            _unpack(m, place.content.items, value, m.site(node))
        return value
    site, target = m.site(node), m.site(node.target)
    # The 1 of `i++` has no text, and `++i` starts before its operand.
    is_step = node.value.at == node.value.end
    is_postfix = is_step and node.at == node.target.at
    if place.type.of_class:
        name = node.op[0] * 2 if is_step else node.op
        given = () if is_step and not is_postfix else (value,)
        if overloaded := m.special_member(name, place, site, *given):
            return overloaded
    old = VOID
    if node.op != "=":
        old = memory.load(m, place, target)
        value = operators.apply(m, node.op[:-1], old, value, site)
    value = convert(m, value, place.type, site)
    if place.declared_at and value.typed_at is site and place.type.bits:
        value.typed_at = place.declared_at
    if place.path and not place.type.is_signed and (bits := fields.bit_width(m, place.declared_at)):
        value = convert(m, value, UNSIGNED, site) if bits <= 32 < place.type.bits else value
        value = (
            operators.apply(m, "%", value, constant(1 << bits, LONG), site) if bits != 32 else value
        )
    memory.store(m, place, value, target)
    return old if is_postfix and old is not VOID else value


def _unpack(m: Machine, references: tuple[Value, ...], whole: Value, site: Site) -> None:
    """As in `std::tie(a, b) = f()`."""
    for position, reference in enumerate(references):
        if reference.type is REFERENCE:
            place, part = memory.pointee(reference), memory.field(m, local(whole), str(position))
            value = convert(m, memory.held(m, part), place.type, place.declared_at)
            memory.store(m, place, value, site)
