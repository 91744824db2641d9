"""The types that lie inside an object of a class."""

from collections.abc import Iterable, Iterator

from cudascope.analysis.semantics.context import SemanticContext
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.model.index import VARIABLE
from cudascope.program.walks import closure


def parts_of(context: SemanticContext, whole: TypeInfo) -> Iterable[TypeInfo]:
    """A type, then those of its fields and of theirs. What a field only points to is no part."""

    def fields(outer: TypeInfo) -> Iterator[TypeInfo]:
        for member in context.program.names.all_members(outer.symbol) if outer.symbol else ():
            if member.kind is VARIABLE and (decl := context.program.body(member).declaration):
                found = context.types.of(decl, context.resolver.frame(member))
                yield from (each for each in found if each.pointers == len(decl.dims))

    return closure(whole.symbol, [whole], fields) if whole.symbol else [whole]
