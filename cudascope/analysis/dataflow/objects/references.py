"""Decides whether a reference stands for its target, or a copy of the value will do."""

from cudascope.analysis.dataflow.domains.values import Cell, Place, Record, Type
from cudascope.analysis.dataflow.objects import fields, memory
from cudascope.analysis.dataflow.state.machine import Machine


def is_aliased(m: Machine, place: Place, wanted: Type, words: tuple[str, ...]) -> bool:
    """A `const` reference to a local or to a number is mostly as good as a copy."""
    if "const" not in words or fields.has_mutable(m, place.type):
        return True
    if not isinstance(place.root, Cell):
        return not (place.type.bits or place.type.is_float)
    # A constructor may keep it in a member.
    may_be_kept = m.code(m.scope.function).initialisers and place.type == wanted
    return bool(may_be_kept) and _may_go_stale(m, place)


def binds(m: Machine, member: Place, target: Place) -> bool:
    """Whether a member is a reference, and a copy of its target wouldn't do as well."""
    is_same = member.type == target.type
    return memory.is_reference(member) and (
        not memory.is_constant(member) or (is_same and _may_go_stale(m, target))
    )


def _may_go_stale(m: Machine, place: Place) -> bool:
    """Whether it is a local that holds a known size, which a later store may replace."""
    if not isinstance(place.root, Cell) or memory.is_constant(place):
        return False
    value = memory.held(m, place)
    if not isinstance(value.content, Record):
        return bool(value.constant)
    return value.content.is_new or any(each.constant for each in value.content.fields.values())
