"""Finds the typedefs, macros, fields and variables that stand for a double in device code."""

import re
from collections.abc import Mapping

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.built_in_types import vector_of
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.incremental.query import query, table_query
from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import Kind
from cudascope.program.files import Symbol

DOUBLE_TYPE = re.compile(r"(long )?double|double[1-4](_\d+a)?|cu(fft)?Double(Complex|Real)")
#: The kinds of definition that can give a type another name.
TYPE_NAMING = (Kind.ALIAS, Kind.MACRO)


def double_mask(types: list[TypeInfo]) -> ConfigSet:
    """The configurations in which a type is a double, a vector of them or a pointer to one."""
    found = 0
    for each in types:
        element, _ = vector_of(each.name) or (each.name, 1)
        found |= each.mask if DOUBLE_TYPE.fullmatch(element) else 0
    return found


def double_words(context: KernelContext) -> list[str]:
    """The built-in double types that the program mentions."""
    return context.program.mentions.words(["double"], DOUBLE_TYPE.fullmatch)


@table_query()
def double_symbols(context: KernelContext) -> Mapping[Symbol, None]:
    return dict.fromkeys(_find.submit_whole(context)())


@table_query()
def double_names(context: KernelContext) -> Mapping[str, None]:
    return dict.fromkeys(symbol.name for symbol in double_symbols(context))


@query
def _find(context: KernelContext) -> list[Symbol]:
    mentions = context.program.mentions
    found: dict[Symbol, None] = {}
    pending = mentions.of(double_words(context))
    for symbol in pending:
        if symbol not in found and _is_double(context, symbol):
            found[symbol] = None
            # A member's name, such as `Element`, means something else in every other class.
            if symbol.kind in TYPE_NAMING and not symbol.owner:
                around = context.program.includes.around[symbol.file]
                pending += (s for s in mentions.of([symbol.name]) if around & s.file.bit)
    return list(found)


def is_alias_template(symbol: Symbol) -> bool:
    """Its arguments decide whether it is a double, so each of its uses has to be asked."""
    return symbol.kind is Kind.ALIAS and not symbol.owner and bool(symbol.definition.template)


def _is_double(context: KernelContext, symbol: Symbol) -> bool:
    is_reached = context.reach.has(symbol)
    if symbol.kind is Kind.VARIABLE:
        is_wanted = is_reached
    else:
        is_free = not symbol.owner and context.is_analysed(symbol)
        is_wanted = symbol.kind in TYPE_NAMING and (is_reached or is_free)
    if is_wanted and is_alias_template(symbol):
        return True
    # A template's instance is no double, whatever its arguments.
    if not is_wanted or "(" in symbol.definition.mentions:
        return False
    frame = context.resolver.frame(symbol)
    items = frame.body.code.body.items
    if len(items) != 1 or (symbol.kind is Kind.MACRO and symbol.definition.header):
        return False
    written = items[0].type if isinstance(items[0], ir.Alias) else items[0]
    return bool(double_mask(context.types.named(written, frame)))
