"""The front end's record of how a definition is spelled, for what the IR leaves out."""

from collections.abc import Iterable

from cudascope.frontend.cpp import dialect
from cudascope.frontend.cpp.dialect import BracedValue, Spelling
from cudascope.model import ir
from cudascope.model.index import Definition
from cudascope.program.files import Symbol


def register_keywords(symbol: Symbol) -> Iterable[Spelling]:
    return dialect.register_keywords(_written(symbol))


def late_alignments(symbol: Symbol) -> Iterable[Spelling]:
    return dialect.late_alignments(_written(symbol))


def spaced_chevrons(symbol: Symbol) -> Iterable[Spelling]:
    return dialect.spaced_chevrons(_written(symbol))


def attribute_uses(symbol: Symbol) -> Iterable[Spelling]:
    return dialect.attribute_uses(_written(symbol))


def braced_values(symbol: Symbol, types: frozenset[str]) -> Iterable[BracedValue]:
    return dialect.braced_values(_written(symbol), types)


def has_bare_list(symbol: Symbol) -> bool:
    return dialect.has_bare_list(_written(symbol))


def has_array_list(symbol: Symbol) -> bool:
    return dialect.has_array_list(_written(symbol))


def has_named_array_list(symbol: Symbol) -> bool:
    return dialect.has_named_array_list(_written(symbol))


def device_shared_locals(symbol: Symbol) -> Iterable[Spelling]:
    return dialect.device_shared_locals(_written(symbol))


def glued_formats(symbol: Symbol) -> Iterable[Spelling]:
    return dialect.glued_formats(_written(symbol))


def tagged_types(symbol: Symbol) -> Iterable[Spelling]:
    return dialect.tagged_types(_written(symbol))


def calls_without_typename(symbol: Symbol, members: set[str]) -> Iterable[Spelling]:
    return dialect.calls_without_typename(_written(symbol), members)


def members_without_template(symbol: Symbol) -> Iterable[Spelling]:
    return dialect.members_without_template(_written(symbol))


def node_at(found: Spelling | BracedValue) -> ir.Node:
    """A node that only marks the place, for a hazard."""
    return ir.Items(found.at, found.end, ())


def _written(symbol: Symbol) -> Definition:
    symbol.note_read()
    return symbol.untracked_definition
