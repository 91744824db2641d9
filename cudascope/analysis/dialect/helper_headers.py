"""Finds the code that needs some of a helper header's definitions."""

import re
from collections.abc import Collection, Iterator

from cudascope.analysis.context import Context
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import File, Symbol
from cudascope.program.walks import closure
from cudascope.program.word_index import BY_PLACE
from cudascope.targets import CORE_LIBRARIES, lookup

_SAMPLE_MATHS: list[str] = grammar("dialect")["sample_maths"]
#: Names that a vector header overloads or repeats, and that HIP's headers have for scalars.
_IN_HIP = re.compile(r"f?(?:min|max|abs)f?|fmodf|floorf|rsqrtf|uint|ushort|[A-Z_]+_H_*")


def code_needing_header(context: Context, file: File, name: str, own: File | None) -> list[Symbol]:
    """The definitions that use something from a header which HIP doesn't have anyway.

    `file` includes the header as `name`, and `own` is the project's copy of it, if there is one.
    """
    program = context.program
    if own and own.counted:
        named = (s for s in own.symbols if s.name.isidentifier() and not s.owner)
        needed = [s for s in named if not (_IN_HIP.fullmatch(s.name) or lookup(s.name))]
        # Without a call, a word such as `length` is some variable.
        spellings = {f"{s.name}(" if s.kind is FUNCTION else s.name for s in needed}
        spellings |= {f"{s.name}(" for s in needed}
        users = sorted(
            {u for each in spellings for u in program.mentions.exactly(each)}, key=BY_PLACE
        )
    elif name == "helper_math.h":
        called = (word for word in _SAMPLE_MATHS if all(s.file is own for s in program.named(word)))
        users = [
            user
            for word in called
            for user in program.mentions.exactly(f"{word}(")
            if any(call.name == word for call in program.body(user).all(ir.Call))
        ]
    else:
        return []
    around = program.includes.around[file]
    return [user for user in users if user.file is not own and around & user.file.bit]


def code_needing(context: Context, lost: Collection[Symbol], library: str) -> list[Symbol]:
    """The code that names one of the definitions, also through macros and templates beside them.

    An overload for a library's status is needed only by a call that passes it such a status.
    """
    program, found = context.program, dict[Symbol, None]()

    def wrappers(used: Symbol) -> Iterator[Symbol]:
        return (user for user in program.users([used]) if _is_wrapper(user, used))

    for is_overload in (False, True):
        starts = [each for each in lost if _is_overload(context, each) is is_overload]
        chain = list(closure(starts[0], starts, wrappers)) if starts else []
        users = [
            user
            for used in chain
            for user in program.users([used])
            if not _is_wrapper(user, used) and user not in lost
        ]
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
