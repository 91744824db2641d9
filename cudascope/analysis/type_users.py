"""Finds the functions that may hold a value of some type, without reading their IR."""

from collections.abc import Iterable, Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.model.index import ALIAS, FUNCTION, VARIABLE
from cudascope.program.files import Symbol
from cudascope.program.walks import closure


def functions_with_type(
    context: KernelContext, names: Iterable[str], *, in_classes: bool = False
) -> list[Symbol]:
    """The analysed functions that name a type, or an alias, a field or a global of that type.

    With `in_classes`, so are those that name a class which holds one, at any depth.
    """
    program = context.program
    direct = program.mentions.of(names)
    starts = [each for each in direct if each.kind in (ALIAS, VARIABLE)]

    def holders(held: Symbol) -> Iterator[Symbol]:
        if held.kind is not VARIABLE:
            yield from (each for each in program.users([held]) if each.kind in (ALIAS, VARIABLE))
        elif in_classes and held.owner:
            yield held.owner

    users = program.users(closure(starts[0], starts, holders)) if starts else ()
    found = dict.fromkeys([*direct, *users])
    return [each for each in found if each.kind is FUNCTION and context.is_analysed(each)]
