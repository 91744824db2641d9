"""The types that PyTorch's dispatch macros give a template's parameter."""

import re
from collections.abc import Iterator

from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir, limits
from cudascope.model.grammars import grammar
from cudascope.model.index import MACRO
from cudascope.program.body import root_name
from cudascope.program.files import Symbol
from cudascope.program.walks import at_most, closure

_DATA = grammar("dialect")["dispatch"]
#: What the body of a dispatch macro calls the type of its turn.
DISPATCHED: str = _DATA["alias"]
_TYPES = {name: re.compile(pattern) for name, pattern in _DATA["types"].items()}


def dispatched_types(context: KernelContext, pointer: ir.Node, frame: Frame) -> set[str]:
    """Of the types in grammars/dialect.toml, those that a pointer to a template's type gets."""
    while isinstance(pointer, ir.Binary):
        pointer = pointer.left
    name = root_name(pointer)
    is_field = any(isinstance(each, ir.Member) for each in _spine(pointer))
    declared = frame.body.binding(name) if name and not is_field else ()
    starts = [(local.type.name.id, frame.symbol) for local in declared]

    def passed_on(step: tuple[str, Symbol]) -> Iterator[tuple[str, Symbol]]:
        return ((given, caller) for given, _, caller in _arguments(context, *step))

    places = [
        (callee, caller)
        for step in closure(frame.symbol, starts, passed_on)
        for given, callee, caller in _arguments(context, *step)
        if given == DISPATCHED and given not in caller.definition.template.split()
    ]
    around = closure(frame.symbol, places, lambda place: _macro_uses(context, place[1]))
    return {found for place in around for found in _dispatched_at(context, *place)}


def _spine(node: ir.Node) -> Iterator[ir.Node]:
    while isinstance(node, ir.Member | ir.Index | ir.Unary):
        yield node
        node = node.operand if isinstance(node, ir.Unary) else node.base


def _arguments(
    context: KernelContext, param: str, symbol: Symbol
) -> Iterator[tuple[str, ir.Name, Symbol]]:
    """The name that each caller gives for a template's parameter, the callee and the caller."""
    names = symbol.definition.template.split()
    for entered in context.resolver.every_caller(symbol) if param in names else ():
        caller, site = entered.caller, entered.site
        callee = site.callee if isinstance(site, ir.Call | ir.Launch) else site
        if caller is None or not isinstance(callee, ir.Name):
            continue
        # A deduced parameter is taken to come from the caller's of the same name.
        written = callee.args[names.index(param) :][:1]
        given = getattr(getattr(written[0], "name", written[0]), "id", "") if written else param
        yield given, callee, caller.symbol


def _macro_uses(context: KernelContext, macro: Symbol) -> Iterator[tuple[ir.Name, Symbol]]:
    program = context.program
    for user in (
        at_most(macro, program.users([macro]), limits.READERS) if macro.kind is MACRO else ()
    ):
        yield from ((use, user) for use in program.body(user).named(macro.name))


def _dispatched_at(context: KernelContext, node: ir.Node, symbol: Symbol) -> Iterator[str]:
    """The types of the dispatch macros that a node is an argument of."""

    def words_in(macro: str) -> Iterator[str]:
        for each in context.program.names.macros(macro, symbol.file) if "DISPATCH" in macro else ():
            yield from each.definition.mentions.replace("(", "").split()

    for call in context.program.body(symbol).ancestors(node):
        if isinstance(call, ir.Call) and "DISPATCH" in call.name:
            listed = ir.walk(*(each for each in call.args if isinstance(each, ir.Name)))
            words = [each.id for each in listed if isinstance(each, ir.Name)]
            # A project's own dispatch macro names its types in the macros that it uses.
            text = " ".join([*words, *closure(symbol, [call.name], words_in)])
            yield from (name for name, sign in _TYPES.items() if sign.search(text))
