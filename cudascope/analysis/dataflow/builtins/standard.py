"""Models the parts of the standard library that only move values: tuples, arrays and swaps."""

from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.calls.functions import Argument
from cudascope.analysis.dataflow.domains.values import (
    ELEMENTS,
    TUPLES,
    UNTYPED,
    VOID,
    ZERO,
    Cell,
    Function,
    Pack,
    Place,
    Record,
    Site,
    Type,
    Value,
    local,
)
from cudascope.analysis.dataflow.objects import memory, types
from cudascope.analysis.dataflow.objects.conversions import as_tuple, convert
from cudascope.analysis.dataflow.state.machine import Machine

_MAKERS = frozenset({"make_pair", "make_tuple", *TUPLES})
NAMES = frozenset({"swap", "exchange", "tie", "get", "forward", "move", "ref", *_MAKERS})


def function(m: Machine, called: Function, given: Sequence[Argument], site: Site) -> Value | None:
    """The result of a call of one of the `NAMES`, or None if it isn't the standard library's."""
    space, _, name = called.name.rpartition("::")
    if space.rpartition("::")[2] not in ("std", "thrust", ""):
        return None
    if name in _MAKERS:
        return as_tuple([each.value(m) for each in given], types.library("tuple"))
    places = [each.item for each in given if isinstance(each.item, Place)]
    if name in ("forward", "move", "ref"):
        if name == "ref" and places:
            # What is done through the wrapper isn't followed.
            memory.clobber(m, places[0], VOID)
        return _reference(given[0].item) if len(given) == 1 else None
    if name == "get":
        return _element(m, called, given[0].item) if len(given) == 1 else None
    if name == "tie":
        return replace(VOID, content=Pack(tuple([_reference(each.item) for each in given])))
    if len(given) != 2 or not places or places[0] is not given[0].item:
        return None
    old, new = (each.value(m) for each in given)
    for place, value in zip(places, (new, old) if name == "swap" else (new,), strict=False):
        memory.store(m, place, convert(m, value, place.type, place.declared_at), site)
    return old if name == "exchange" else VOID


def _reference(item: Place | Value) -> Value:
    return memory.reference_to(item) if isinstance(item, Place) else item


def _element(m: Machine, called: Function, whole: Place | Value) -> Value | None:
    position = called.arguments[0].constant if called.arguments else None
    if position is None or not (whole.type.name in TUPLES or is_array(whole.type)):
        return None
    owner = whole if isinstance(whole, Place) else local(whole)
    if is_array(whole.type):
        return memory.reference_to(memory.moved(m, first_element(owner), "+", called.arguments[0]))
    return memory.reference_to(memory.field(m, owner, str(position)))


def is_array(type: Type) -> bool:
    """Whether it is a library's `array<T, N>`."""
    return type.name == "array" and type.of_class is not None and not type.symbol


def first_element(array: Place) -> Place:
    given = array.type.of_class.arguments if array.type.of_class else ()
    return Place(array.root, types.named(given[0]) if given else UNTYPED, (*array.path, ZERO))


def array_method(
    m: Machine, array: Place, name: str, values: Sequence[Value], site: Site
) -> Value | None:
    """The result of a method of such an array, or None if it isn't modelled."""
    first = first_element(array)
    length = array.type.of_class.arguments[1:2] if array.type.of_class else ()
    if name == "fill" and values and isinstance(array.root, Cell):
        filled = Record({ELEMENTS: convert(m, values[0], first.type, site)})
        memory.store(m, array, Value(array.type, None, content=filled), site)
        return VOID
    if name == "at" and values and values[0].terms is not None:
        return memory.reference_to(memory.moved(m, first, "+", values[0]))
    if name == "size" and length:
        return length[0]
    if name in ("data", "begin"):
        return memory.address(first)
    return memory.reference_to(first) if name == "front" else None
