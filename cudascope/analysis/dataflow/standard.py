"""Models the parts of the standard library that only move values: pairs, tuples and swaps."""

from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow import memory, types
from cudascope.analysis.dataflow.conversions import as_tuple, convert
from cudascope.analysis.dataflow.functions import Argument
from cudascope.analysis.dataflow.machine import Machine
from cudascope.analysis.dataflow.values import (
    TUPLES,
    VOID,
    Function,
    Pack,
    Place,
    Site,
    Value,
    local,
)

_MAKERS = frozenset({"make_pair", "make_tuple", *TUPLES})
NAMES = frozenset({"swap", "exchange", "tie", "get", *_MAKERS})


def function(m: Machine, called: Function, given: Sequence[Argument], site: Site) -> Value | None:
    """The result of a call of one of the `NAMES`, or None if it isn't the standard library's."""
    space, _, name = called.name.rpartition("::")
    if space.rpartition("::")[2] not in ("std", "thrust", ""):
        return None
    if name in _MAKERS:
        return as_tuple([each.value(m) for each in given], types.library("tuple"))
    places = [each.item for each in given if isinstance(each.item, Place)]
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
    if position is None or whole.type.name not in TUPLES:
        return None
    owner = whole if isinstance(whole, Place) else local(whole)
    return memory.reference_to(memory.field(m, owner, str(position)))
