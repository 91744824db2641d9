"""Finds the code that needs some of a helper header's definitions."""

from collections.abc import Collection, Iterator

from cudascope.analysis.context import Context
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol
from cudascope.targets import CORE_LIBRARIES, lookup

_MAX_WRAPPERS = 32


def code_needing(context: Context, lost: Collection[Symbol], library: str) -> list[Symbol]:
    """The code that names one of the definitions, also through macros and templates beside them.

    An overload for a library's status is needed only by a call that passes it such a status.
    """
    program, found = context.program, dict[Symbol, None]()
    for is_overload in (False, True):
        chain = [each for each in lost if _is_overload(context, each) is is_overload]
        users = []
        for step in chain:
            for user in program.users([step]):
                if not _is_wrapper(user, step):
                    users += [] if user in lost else [user]
                elif user not in chain and len(chain) < len(lost) + _MAX_WRAPPERS:
                    chain.append(user)
        names = {each.name for each in chain}
        found |= dict.fromkeys(
            user
            for user in dict.fromkeys(users)
            if not is_overload or _passes_status(context, user, names, library)
        )
    return list(found)


def _is_overload(context: Context, symbol: Symbol) -> bool:
    rivals = (each for each in context.program.named(symbol.name) if each is not symbol)
    return symbol.kind is FUNCTION and any(
        each.kind is FUNCTION and each.file is symbol.file for each in rivals
    )


def _is_wrapper(user: Symbol, used: Symbol) -> bool:
    """Whether it becomes code only where something else uses it."""
    return user.kind is MACRO or (user.file is used.file and bool(user.definition.template))


def _passes_status(context: Context, user: Symbol, callees: set[str], library: str) -> bool:
    body = context.program.body(user)

    def words(call: ir.Call) -> Iterator[str]:
        for status in call.args[:1]:
            name = status.callee if isinstance(status, ir.Call) else status
            if isinstance(name, ir.Name):
                yield name.id
                yield from (local.type.name.id for local in body.binding(name))

    calls = (call for call in body.all(ir.Call) if call.name in callees)
    # The runtime's status comes from anywhere, such as the project's own functions.
    is_runtime = library in CORE_LIBRARIES and library != "driver"
    return any(
        is_runtime or any(api and api.library == library for api in map(lookup, words(call)))
        for call in calls
    )
