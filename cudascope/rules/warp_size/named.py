"""Finds the constants and variables whose names say that they hold the warp's width."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.resolver import Frame, is_value
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.rules.warp_size.naming import STEMS, counts_threads, promised_values
from cudascope.rules.warp_size.origins import Origin, definition_origin, holds_number


def named_constants(context: Context) -> Iterator[Origin]:
    """Constants whose name and value both say that they are the width."""
    program = context.program
    for name in program.mentions.words(STEMS["width"], promised_values):
        for symbol in program.named(name):
            if is_value(symbol) and context.is_analysed(symbol):
                frame = context.resolver.frame(symbol)
                if holds_number(frame.body.value, promised_values(name)) and users_of(
                    context, symbol
                ):
                    yield definition_origin(frame)
    for name in program.mentions.words(STEMS["threads"], counts_threads):
        for symbol in program.named(name):
            # As `kThreads = 32`, in a class that stands for the work of one warp.
            is_in_warp = "warp" in symbol.scope.lower().split("::")
            if symbol.kind is Kind.CONSTANT and is_in_warp and context.is_analysed(symbol):
                frame = context.resolver.frame(symbol)
                if holds_number(frame.body.value, frozenset({32})):
                    yield definition_origin(frame)


def named_locals(frame: Frame) -> Iterator[Origin]:
    for decl in frame.body.all(ir.Decl) if frame.symbol.kind is Kind.FUNCTION else ():
        if holds_number(decl.value, promised_values(decl.name)) and frame.body.uses(decl):
            yield Origin(decl, frame, decl.name)
    # As in `info.warp_size = 32`.
    for store in frame.body.all(ir.Assign):
        name = getattr(store.target, "id", None) or getattr(store.target, "field", "")
        if store.op == "=" and holds_number(store.value, promised_values(name)):
            yield Origin(store.value, frame, name)


def users_of(context: Context, constant: Symbol) -> list[Symbol]:
    """The GPU code that uses a constant."""
    names = context.program.names
    return [
        user
        for user in context.symbols([constant.name])
        if user is not constant
        and context.is_gpu_code(user)
        and (constant in names.lookup(constant.name, user) or constant in context.reach.uses(user))
    ]
