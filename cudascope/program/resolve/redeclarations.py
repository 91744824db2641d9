"""Finds the definitions that are device code only because their declaration says so."""

from collections.abc import Iterator, Sequence

from cudascope.model.index import FUNCTION, PROTOTYPE
from cudascope.program.files import DEVICE, HOST, HOST_DEVICE, File, Symbol
from cudascope.program.preprocessor.conditions import Conditions
from cudascope.program.preprocessor.includes import Includes
from cudascope.program.preprocessor.specifiers import Specifiers
from cudascope.program.resolve.declarations import inner_scope
from cudascope.program.resolve.lookup import Names
from cudascope.program.resolve.parameters import parameter_types


def device_declarations(
    files: Sequence[File],
    names: Names,
    specifiers: Specifiers,
    includes: Includes,
    conditions: Conditions,
) -> dict[Symbol, Symbol]:
    """Each such definition, with its declaration."""

    def on_cuda(symbol: Symbol) -> int:
        return conditions.at(symbol.file, symbol.at) & conditions.cuda

    declared: dict[str, list[Symbol]] = {}
    for file in files:
        for symbol in file.symbols:
            if symbol.kind is PROTOTYPE and specifiers.space(symbol) in (DEVICE, HOST_DEVICE):
                declared.setdefault(symbol.name, []).append(symbol)
    return {
        definition: declaration
        for name, declarations in declared.items()
        for definition, declaration in _pairs(names.by_name[name], declarations, specifiers)
        if includes.around[definition.file] & declaration.file.bit
        and on_cuda(definition) & on_cuda(declaration)
    }


def _pairs(
    namesakes: Sequence[Symbol], declarations: list[Symbol], specifiers: Specifiers
) -> Iterator[tuple[Symbol, Symbol]]:
    by_scope: dict[str, list[Symbol]] = {}
    for declaration in declarations:
        by_scope.setdefault(inner_scope(declaration.scope), []).append(declaration)
    for definition in namesakes:
        own = by_scope.get(inner_scope(definition.scope), ()) if definition.kind is FUNCTION else ()
        if not own or specifiers.space(definition) != HOST:
            continue
        written = definition.untracked_definition
        types = parameter_types(written)
        is_qualified = written.text[: written.at - written.start].rstrip().endswith("::")
        for declaration in own:
            # A class's member is defined outside it, where its template's names may differ.
            is_only_one = is_qualified and not any(
                each.kind is PROTOTYPE and each.scope == declaration.scope and each not in own
                for each in namesakes
            )
            is_same = parameter_types(declaration.untracked_definition) == types
            if is_only_one or (is_same and (is_qualified or not declaration.owner)):
                yield definition, declaration
