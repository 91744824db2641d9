"""Finds the dependent names that lack the `typename` or `template` which C++ requires."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from cudascope.analysis.dialect import spellings
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import Resolution
from cudascope.incremental.query import query
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import ALIAS, FUNCTION, PROTOTYPE, TYPE, VARIABLE
from cudascope.program.files import File, Symbol
from cudascope.program.walks import closure

_STANDARD_TYPES = frozenset(grammar("dialect")["member_types"])
_SCOPED_CALL = re.compile(r"::(\w++)\(")


class DependentName(NamedTuple):
    keyword: Literal["typename", "template"]
    member: str
    node: ir.Node
    frame: Frame


def missing_keywords(context: KernelContext, file: File) -> Iterator[DependentName]:
    """nvcc takes these only in calls, which it reads again once the template is instantiated.

    Host code also has to pass the host's compiler, so there they occur only in unused templates.
    """
    templates = [s for s in file.symbols if s.kind is FUNCTION and _is_templated(s)]
    for symbol in context.device_symbols(templates):
        yield from _without_typename(context, symbol)
        yield from _without_template(context, symbol)


def _is_templated(symbol: Symbol | None) -> bool:
    while symbol and not symbol.untracked_definition.template.strip("<> "):
        symbol = symbol.owner
    return symbol is not None


def _without_typename(context: KernelContext, symbol: Symbol) -> Iterator[DependentName]:
    called = set(_SCOPED_CALL.findall(symbol.definition.mentions))
    types = {word for word in called if _is_member_type(context, word)}
    for found in spellings.calls_without_typename(symbol, types) if types else ():
        frame = context.resolver.frame(symbol)
        for name in frame.body.named(found.word):
            owner = name.owner if name.end == found.end else None
            if owner and _is_other_instance(context, owner, frame):
                yield DependentName("typename", found.word, name, frame)


def _without_template(context: KernelContext, symbol: Symbol) -> Iterator[DependentName]:
    for found in spellings.members_without_template(symbol):
        # Clang also reads `<` as a bracket after the name of any template that is in scope.
        word = found.word
        if not _is_member_template(context, word) or context.program.names.lookup(word, symbol):
            continue
        frame = context.resolver.frame(symbol)
        # The grammar may have read the brackets as comparisons, as clang does.
        for member in frame.body.all(ir.Member):
            is_it = member.field == word and member.base.end <= found.at < member.end
            if is_it and _has_dependent_type(context, member.base, frame):
                yield DependentName("template", word, member, frame)
        for name in frame.body.named(word):
            owner = name.owner if name.owner and name.owner.end <= found.at < name.end else None
            if owner and _is_other_instance(context, owner, frame):
                yield DependentName("template", word, name, frame)


@query
def _is_member_type(context: KernelContext, word: str) -> bool:
    """Whether the classes that have a member of this name all make it a type."""
    members = filter(context.program.names.is_member, context.program.named(word))
    kinds = {s.kind for s in members if s.scope.rpartition("::")[2] != word}
    return kinds <= {TYPE, ALIAS} and (bool(kinds) or word in _STANDARD_TYPES)


@query
def _is_member_template(context: KernelContext, word: str) -> bool:
    return word != "get" and any(
        symbol.kind in (FUNCTION, PROTOTYPE)
        and symbol.untracked_definition.template
        and context.program.names.is_member(symbol)
        for symbol in context.program.named(word)
    )


def _is_other_instance(context: KernelContext, owner: ir.Name, frame: Frame) -> bool:
    """Whether a qualifier is dependent, and isn't the class that is being defined."""
    own = frame.symbol.scope.split("::")
    return owner.id not in own and _is_dependent(context, owner, frame, own)


def _has_dependent_type(context: KernelContext, value: ir.Node, frame: Frame) -> bool:
    while isinstance(value, ir.Index):
        value = value.base
    if not isinstance(value, ir.Name):
        return False
    own = frame.symbol.scope.split("::")
    meaning = context.resolver.resolve(value, frame)
    declared = [(local, meaning.frame) for local in meaning.locals]
    for field in (s for s in meaning.symbols[:1] if s.kind is VARIABLE):
        inner = context.resolver.frame(field)
        declared += [(inner.body.declaration, inner)] if inner.body.declaration else []
    return any(_is_dependent(context, each.type.name, scope, own) for each, scope in declared)


def _is_dependent(context: KernelContext, written: ir.Name, frame: Frame, own: list[str]) -> bool:
    """Whether a type names a template parameter, also through aliases."""
    resolver = context.resolver

    def meanings(type: ir.Name, scope: Frame) -> Iterator[Resolution]:
        nodes = () if type.id in own or type.id == "decltype" else ir.walk(type)
        return (resolver.resolve(n, scope) for n in nodes if isinstance(n, ir.Name) and not n.owner)

    def aliased(step: tuple[ir.Name, Frame]) -> Iterator[tuple[ir.Name, Frame]]:
        for scope, locals_, symbols in meanings(*step):
            yield from ((each.type.name, scope) for each in locals_ if isinstance(each, ir.Alias))
            for inner in (resolver.frame(s) for s in symbols[:1] if s.kind is ALIAS and s.owner):
                if not inner.body.code.template:
                    yield from ((each.type.name, inner) for each in inner.body.all(ir.Alias))

    return any(
        local in meaning.frame.body.code.template
        for step in closure(frame.symbol, [(written, frame)], aliased)
        for meaning in meanings(*step)
        for local in meaning.locals
    )
