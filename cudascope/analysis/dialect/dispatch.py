"""The types that PyTorch's dispatch macros give a template's parameter."""

import re
from collections.abc import Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import MACRO
from cudascope.program.body import root_name
from cudascope.program.files import Symbol

_DATA = grammar("dialect")["dispatch"]
#: What the body of a dispatch macro calls the type of its turn.
DISPATCHED: str = _DATA["alias"]
_TYPES = {name: re.compile(pattern) for name, pattern in _DATA["types"].items()}
_MOST_LEVELS, _MOST_USERS = 3, 4


def dispatched_types(context: KernelContext, pointer: ir.Node, frame: Frame) -> set[str]:
    """Of the types in grammars/dialect.toml, those that a pointer to a template's type gets."""
    while isinstance(pointer, ir.Binary):
        pointer = pointer.left
    name = root_name(pointer)
    is_field = any(isinstance(each, ir.Member) for each in _spine(pointer))
    declared = frame.body.binding(name) if name and not is_field else ()
    return {
        found
        for local in declared
        for found in _given_for(context, local.type.name.id, frame.symbol, 0)
    }


def _spine(node: ir.Node) -> Iterator[ir.Node]:
    while isinstance(node, ir.Member | ir.Index | ir.Unary):
        yield node
        node = node.operand if isinstance(node, ir.Unary) else node.base


def _given_for(context: KernelContext, param: str, symbol: Symbol, level: int) -> Iterator[str]:
    names = symbol.definition.template.split()
    if param not in names or level >= _MOST_LEVELS:
        return
    for entered in context.resolver.callers(symbol):
        caller, site = entered.caller, entered.site
        callee = site.callee if isinstance(site, ir.Call | ir.Launch) else site
        if caller is None or not isinstance(callee, ir.Name):
            continue
        # A deduced parameter is taken to come from the caller's of the same name.
        written = callee.args[names.index(param) :][:1]
        given = getattr(getattr(written[0], "name", written[0]), "id", "") if written else param
        if given in caller.symbol.definition.template.split():
            yield from _given_for(context, given, caller.symbol, level + 1)
        elif given == DISPATCHED:
            yield from _dispatched_at(context, callee, caller.symbol, 0)


def _dispatched_at(
    context: KernelContext, node: ir.Node, symbol: Symbol, level: int
) -> Iterator[str]:
    program = context.program
    for call in program.body(symbol).ancestors(node):
        if isinstance(call, ir.Call) and "DISPATCH" in call.name:
            listed = ir.walk(*(each for each in call.args if isinstance(each, ir.Name)))
            words = [call.name, *(each.id for each in listed if isinstance(each, ir.Name))]
            text = " ".join([*words, *_words_of(context, call.name, symbol, 0)])
            yield from (name for name, sign in _TYPES.items() if sign.search(text))
    if symbol.kind is MACRO and level < _MOST_LEVELS:
        for user in program.users([symbol], _MOST_USERS):
            for use in program.body(user).named(symbol.name)[:1]:
                yield from _dispatched_at(context, use, user, level + 1)


def _words_of(context: KernelContext, macro: str, user: Symbol, level: int) -> Iterator[str]:
    """What a project's own dispatch macro names, through the macros that it uses."""
    for each in context.program.names.macros(macro, user.file) if level < _MOST_LEVELS else ():
        for word in each.definition.mentions.replace("(", "").split():
            yield word
            yield from _words_of(context, word, user, level + 1) if "DISPATCH" in word else ()
