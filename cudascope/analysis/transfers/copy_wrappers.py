"""Finds the functions and macros that copy, and the mere wrappers of a copy among them."""

from collections.abc import Iterable, Mapping

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.resolver import named_by
from cudascope.analysis.transfers.copies import Copies, CopyRole, copy_apis
from cudascope.incremental.query import query, table_query
from cudascope.model.index import Kind
from cudascope.program.files import Symbol


def copies_of(context: KernelContext) -> Copies:
    return Copies(context, _copiers(context), _copier_names(context))


def direct_copiers(context: KernelContext) -> list[Symbol]:
    """The functions and macros that name a copy API."""
    return _code(context.program.mentions.of(copy_apis(context)))


@query
def find_copiers(context: KernelContext) -> list[tuple[Symbol, bool]]:
    """All that copy, and whether each is a mere wrapper of a copy."""
    level = direct_copiers(context)
    copiers = dict.fromkeys(level, False)
    while level:
        copies = Copies(context, dict(copiers), _roles(context, copiers))
        wrappers = [s for s in level if not copiers[s] and copies.only_copies(s)]
        level = _code(context.program.users(map(named_by, wrappers)))
        copiers = dict.fromkeys(level, False) | copiers | dict.fromkeys(wrappers, True)
    return sorted(copiers.items(), key=lambda each: each[0].id)


@table_query()
def _copiers(context: KernelContext) -> Mapping[Symbol, bool]:
    return dict(find_copiers.submit_whole(context)())


@table_query()
def _copier_names(context: KernelContext) -> Mapping[str, CopyRole]:
    return _roles(context, _copiers(context))


def _roles(context: KernelContext, copiers: Mapping[Symbol, bool]) -> dict[str, CopyRole]:
    return (
        {symbol.name: CopyRole.CALLER for symbol in copiers}
        | {symbol.name: CopyRole.WRAPPER for symbol, wraps in copiers.items() if wraps}
        | {s.name: CopyRole.RENAME for s in direct_copiers(context) if s.kind is Kind.MACRO}
    )


def _code(symbols: Iterable[Symbol]) -> list[Symbol]:
    return [symbol for symbol in symbols if symbol.kind in (Kind.FUNCTION, Kind.MACRO)]
