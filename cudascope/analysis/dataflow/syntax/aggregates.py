"""Binds the references among the fields of an object that a braced list fills."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.calls.functions import Argument
from cudascope.analysis.dataflow.domains.values import (
    Place,
    Type,
    Value,
)
from cudascope.analysis.dataflow.objects import fields, memory, references
from cudascope.analysis.dataflow.state.machine import Machine


def with_references(
    m: Machine, type: Type, given: Sequence[Argument], values: Sequence[Value]
) -> Iterator[Value]:
    """The items of an aggregate, where a field that is a reference takes a place."""
    names = fields.names(m, type) if any(isinstance(a.item, Place) for a in given) else []
    for position, (argument, value) in enumerate(zip(given, values, strict=True)):
        if position < len(names) and isinstance(item := argument.item, Place):
            wanted, declared_at, _ = fields.field(m, type, names[position])
            member = replace(item, type=wanted, declared_at=declared_at)
            yield memory.reference_to(item) if references.binds(m, member, item) else value
        else:
            yield value
