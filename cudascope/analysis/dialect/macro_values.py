"""Whether a macro's value becomes code. It may serve only `#if`s, or be quoted or pasted."""

from collections.abc import Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.model import ir, limits
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import MACRO
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of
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


def is_only_spelled(context: KernelContext, name: ir.Name, user: Symbol) -> bool:
    """Whether it is the argument of a macro that quotes or pastes it, as `STRINGIFY(X)` does."""
    program = context.program
    call = program.body(user).parents.get(name)
    if isinstance(call, ir.Block) and user.kind is MACRO and len(call.items) > 1:
        # The macro holds a fragment, such as a namespace's head, of which only words were read.
        return True
    if not isinstance(call, ir.Call) or name not in call.args:
        return False
    macros = program.names.macros(call.name, user.file)
    if not macros:
        return call.args == (name,) and "STR" in call.name.upper()[:12]

    def inner(macro: Symbol) -> Iterator[Symbol]:
        words = macro.definition.mentions.replace("(", "").split()
        return (each for word in words for each in program.names.macros(word, user.file))

    def computes_with(macro: Symbol) -> bool:
        """Whether the parameter also stands plain, other than as the argument of a macro."""
        body = program.body(macro)
        params = body.code.params[call.args.index(name) :][:1]
        text, start = text_of(macro), macro.definition.start
        uses = (use for param in params for use in body.uses(param))
        plain = (use for use in uses if not text[: use.at - start].rstrip().endswith("#"))
        parents = map(body.parents.get, plain)
        return any(
            not (isinstance(each, ir.Call) and program.names.macros(each.name, user.file))
            for each in parents
        )

    has_operator = any("#" in text_of(each) for each in closure(user, macros, inner))
    return has_operator and not any(map(computes_with, macros))
