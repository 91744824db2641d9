"""Evaluates a cast, which stands for its operand's place if it is to a reference."""

from cudascope.analysis.dataflow.domains.values import (
    Place,
    Value,
    pointer_to,
)
from cudascope.analysis.dataflow.objects import classes, memory, types
from cudascope.analysis.dataflow.objects.conversions import convert
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir


def cast(m: Machine, node: ir.Cast) -> Value:
    return convert(m, m.evaluate(node.value), types.written(m, node.type), m.site(node))


def locate_cast(m: Machine, node: ir.Cast) -> Place | Value:
    if "&" not in node.type.words or "const" in node.type.words:
        return cast(m, node)
    found, type, site = m.locate(node.value), types.written(m, node.type), m.site(node)
    if not isinstance(found, Place):
        return convert(m, found, type, site)
    if classes.derives_from(m, found.type, type):
        return found
    return memory.pointee(convert(m, memory.address(found), pointer_to(type), site))
