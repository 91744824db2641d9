"""Decides whether a call of a template is worth following: template libraries go on without end."""

from collections.abc import Sequence

from cudascope.analysis.dataflow.calls import callees
from cudascope.analysis.dataflow.calls.functions import Argument
from cudascope.analysis.dataflow.domains import lane_masks
from cudascope.analysis.dataflow.domains.values import (
    Cell,
    Function,
    Place,
    Record,
    Value,
)
from cudascope.analysis.dataflow.objects import classes, memory
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model.index import FUNCTION


def is_passed_over(m: Machine, function: Function, given: Sequence[Argument]) -> bool:
    """Whether a call is of a template, and is given nothing that would repay its cost."""
    first = function.symbols[0]
    if not classes.is_generic(first) or (
        m.is_host and any(callees.is_kernel(m, a.item) for a in given)
    ):
        return False
    is_active = any(each in m.active for each in function.symbols)
    items = (*(each.item for each in given), *([function.this] if function.this else ()))
    if is_active:
        m.is_exhausted |= m.steps > m.template_steps
        return m.steps > m.template_steps
    if all(_is_number(m, each) for each in items):
        params = m.code(first).params if first.kind is FUNCTION else ()
        is_variadic = any("..." in each.type.words for each in params)
        return is_variadic and not any(_is_lane_mask(m, each) for each in items)
    # A template that deduces its result from objects only builds types.
    is_deduced = not {"auto", "decltype"}.isdisjoint(first.definition.header.split())
    is_idle = bool(given) and (is_deduced or not any(_is_tracked(m, each) for each in items))
    return is_idle or m.steps > m.template_steps


def _unwrapped(m: Machine, item: Place | Value) -> Place | Value:
    """What a local holds. Any other place stays as it is, since a load would report an access."""
    return memory.held(m, item) if isinstance(item, Place) and isinstance(item.root, Cell) else item


def _is_lane_mask(m: Machine, item: Place | Value) -> bool:
    value = _unwrapped(m, item)
    return isinstance(value, Value) and any(lane_masks.held(value))


def _is_number(m: Machine, item: Place | Value) -> bool:
    value = _unwrapped(m, item)
    return bool(value.type.bits or (isinstance(value, Value) and value.literals))


def _is_tracked(m: Machine, item: Place | Value) -> bool:
    """Whether it is an integer, a function or shared memory, or holds one."""
    if item.type.bits:
        return True
    if isinstance(item, Place):
        root = item.root
        return _is_tracked(m, memory.held(m, item)) if isinstance(root, Cell) else root.is_shared
    content = item.content
    if isinstance(content, Record):
        return any(each.type.bits for each in content.fields.values())
    if isinstance(content, Place):
        return bool(content.type.bits) if isinstance(content.root, Cell) else content.root.is_shared
    return isinstance(content, tuple) and bool(content[0].closure or content[0].symbols)
