"""Finds the configurations in which a macro becomes code. One may serve only `#if`s."""

from collections.abc import Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.model import limits
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import MACRO
from cudascope.program.files import Symbol
from cudascope.program.walks import at_most, closure


def expanded_in(context: KernelContext, symbol: Symbol) -> ConfigSet:
    """Both passes of each target that compiles a use of a macro. Anything else is always code."""
    program, conditions = context.program, context.conditions
    if symbol.kind is not MACRO:
        return conditions.everywhere

    def uses(macro: Symbol, mask: ConfigSet, in_macros: bool) -> Iterator[tuple[Symbol, ConfigSet]]:
        users = (each for each in program.users([macro]) if (each.kind is MACRO) is in_macros)
        for user in at_most(symbol, users, limits.READERS):
            for name in program.body(user).named(macro.name):
                yield user, mask & program.compiled(user, name.at)

    found = 0
    for step in closure(symbol, [(symbol, conditions.everywhere)], lambda each: uses(*each, True)):
        for _, mask in uses(*step, False):
            found |= conditions.both_passes(mask)
            if found == conditions.everywhere:
                return found
    return found
