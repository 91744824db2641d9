"""Pairs a declaration with its definitions in another file, as a linker would."""

from collections.abc import Callable, Mapping, Sequence

from cudascope.model.index import Kind
from cudascope.program.files import File, Symbol
from cudascope.program.includes import distance

_DEFINED = (Kind.FUNCTION, Kind.VARIABLE, Kind.CONSTANT)


def with_definitions(
    found: tuple[Symbol, ...],
    file: File,
    by_name: Mapping[str, Sequence[Symbol]],
    visible: Callable[[Sequence[Symbol], File], Sequence[Symbol]],
) -> tuple[Symbol, ...]:
    """What a lookup from `file` found, with each declaration replaced by what it declares."""
    declared = [symbol for symbol in found if _is_declaration(symbol)]
    if not declared:
        return found
    defined = [symbol for symbol in found if not _is_declaration(symbol)]
    # A class may define one overload and only declare another.
    if any(symbol.kind is not Kind.MACRO and not symbol.owner for symbol in defined):
        return tuple(defined)
    scopes = {symbol.scope.rpartition("::")[2] for symbol in declared}
    elsewhere = [
        symbol
        for symbol in by_name.get(declared[0].name, ())
        if symbol.kind in _DEFINED
        and symbol.scope.rpartition("::")[2] in scopes
        and not _is_declaration(symbol)
    ]
    # The right one is compiled with the declaration; failing that, it is the nearest.
    linked = visible(elsewhere, declared[0].file) or [
        symbol for symbol in elsewhere if "static" not in symbol.definition.header.split()
    ]
    if not linked:
        return tuple(defined) or found
    places = {symbol: distance(file.path, symbol.file.path)[0] for symbol in linked}
    nearest = min(places.values())
    return (*defined, *(symbol for symbol in linked if places[symbol] == nearest))


def _is_declaration(symbol: Symbol) -> bool:
    if symbol.kind is Kind.VARIABLE:
        header = symbol.definition.header
        return "extern" in header and "__shared__" not in header
    return symbol.kind is Kind.PROTOTYPE
