"""Joins a macro that is the head of a loop or a branch, as in `FOR_EACH(i, n) {`, to its body."""

from msgspec import Struct

from cudascope.analysis.dataflow.domains.values import Scope
from cudascope.model import ir
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of

#: More macros than this in a row, with no semicolons, are statements and not heads.
_MOST_HEADS = 3


class Trailing(Struct):
    """The statement after a macro's `use`. It `is_taken` if the macro ends without a body."""

    use: ir.Node
    statement: ir.Node
    scope: Scope
    calls: list[Symbol | ir.Lambda | None]
    outer: "Trailing | None"
    is_taken: bool = False


def paired(symbol: Symbol, statements: list[ir.Node]) -> list[ir.Node]:
    """The statements, where a use with no semicolon and the one after it have become one.

    That one is an `If` with the keyword `macro`, whose test is the use.
    """
    text, start = text_of(symbol), symbol.definition.start
    found: list[ir.Node] = []
    depth = 0
    for item in reversed(statements):
        is_open = bool(found) and type(item) in (ir.Call, ir.Name) and depth < _MOST_HEADS
        between = text[item.end - start : found[-1].at - start] if is_open else ""
        if is_open and text and not between.strip() and type(found[-1]) is not ir.Case:
            found[-1] = ir.If(item.at, found[-1].end, item, found[-1], None, "macro")
            depth += 1
        else:
            found.append(item)
            depth = 0
    return found[::-1]


def is_missing(macro: Symbol, node: ir.Node) -> bool:
    """Whether a node of a macro is the empty statement that stands in for the body it lacks."""
    return type(node) is ir.Block and not node.items and node.at >= macro.definition.end


def lacks_body(macro: Symbol, node: ir.Node | None) -> bool:
    """Whether a macro's replacement ends in the head of a loop or a branch."""
    is_head = False
    while node:
        if type(node) is ir.Loop:
            node, is_head = node.body, True
        elif type(node) is ir.If:
            node, is_head = node.otherwise or node.then, True
        elif type(node) is ir.Block and node.items and not is_head:
            node = node.items[-1]
        else:
            return is_head and is_missing(macro, node)
    return False
