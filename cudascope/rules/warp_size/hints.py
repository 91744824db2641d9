"""Finds the numbers that the names around them call the warp's width."""

import re
from collections.abc import Iterator
from functools import cache

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.values import Site
from cudascope.analysis.semantics.resolver import is_value
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.body import Body
from cudascope.program.files import Symbol
from cudascope.program.word_index import BY_ID, plain

_DATA = grammar("warp")
_PATTERNS = {key: re.compile(pattern) for key, pattern in _DATA["names"].items()}
#: The value with which a constant that is named so is about the width.
_PROMISES = {"half": 16, "shift": 5, "lane_mask": 31, "width": 32}
_OPERATORS = (ir.Binary, ir.Cast, ir.Unary, ir.Items)
_NUMBERS = [f"{n}{u}" for n in ("32", "31", "0x1f", "0x1F", "0x20", "5") for u in ("", "u", "U")]


def candidates(context: Context) -> list[Symbol]:
    mentions = context.program.mentions
    words = mentions.words(
        _DATA["stems"], lambda word: _promised(word) or _is_count(word) or _is_block_size(word)
    )
    numbered = mentions.among(_NUMBERS)
    found = {s for s in mentions.among(words) if s in numbered}
    found.update(
        s for word in words if _promised(word) for s in context.program.named(word) if is_value(s)
    )
    wanted = (s for s in found if s.kind is FUNCTION or s.kind is MACRO or is_value(s))
    return [s for s in sorted(wanted, key=BY_ID) if context.is_analysed(s) and _is_used(context, s)]


def _is_used(context: Context, symbol: Symbol) -> bool:
    """Whether it is GPU code, or a value that such code uses."""
    if symbol.kind is FUNCTION:
        return context.is_gpu_code(symbol)
    users = (user for user in context.symbols([symbol.name]) if user is not symbol)
    return any(context.is_gpu_code(user) for user in users)


class Hints:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._found: dict[Symbol, list[Site]] = {}

    def of(self, symbol: Symbol) -> list[Site]:
        """The literals in a definition that are called a width."""
        if symbol not in self._found:
            self._found[symbol] = list(_literals(self._context, symbol))
        return self._found[symbol]


def _literals(context: Context, symbol: Symbol) -> Iterator[Site]:
    body = context.program.body(symbol)
    for number in body.all(ir.Number):
        if number.value not in (32, 31, 16, 5) or not isinstance(number.value, int):
            continue
        parent = body.parents.get(number)
        node: ir.Node = number
        while isinstance(outer := body.parents.get(node), _OPERATORS):
            node = outer
        holder = _holder(symbol, body.parents.get(node), node)
        if not isinstance(parent, ir.Binary) or (
            parent.op == "<<" and isinstance(parent.left, ir.Number)
        ):
            value = 1 << number.value if isinstance(parent, ir.Binary) else number.value
            is_whole = not isinstance(node, ir.Items) or not node.items[1:]
            is_width = is_whole and value in _promised(holder)
        else:
            is_width = _is_about_lanes(parent, number, holder) or _is_added_to_lane(body, number)
        if is_width:
            yield Site(symbol, number)


def _holder(symbol: Symbol, parent: ir.Node | None, value: ir.Node) -> str:
    """The name of what takes an expression's value."""
    if isinstance(parent, ir.Decl):
        return parent.name if parent.value is value else ""
    if isinstance(parent, ir.Assign):
        return _name(parent.target) if parent.op == "=" else ""
    is_result = isinstance(parent, ir.Jump) or (
        isinstance(parent, ir.Block) and symbol.kind is MACRO
    )
    return symbol.name if is_result else ""


def _is_about_lanes(operation: ir.Binary, number: ir.Number, holder: str) -> bool:
    """As in `warps = threads / 32`, `warps * 32` and `31 - lane`."""
    other = operation.left if operation.right is number else operation.right
    key = (operation.op, number.value)
    if key in (("/", 32), ("%", 32), (">>", 5), ("&", 31)) and operation.right is number:
        names = [_name(each) for each in ir.walk(other)]
        return _is_count(holder) or any(_is_lane(each) or _is_block_size(each) for each in names)
    if key in (("*", 32), ("<<", 5)):
        return _is_count(_name(other)) and not _is_lane(_name(other))
    return number.value in (31, 32) and _is_lane(_name(other)) and operation.op not in ("<<", ">>")


def _is_added_to_lane(body: Body, number: ir.Number) -> bool:
    """As in `row * 32 + lane` and `i + lane + 32`."""
    total: ir.Node = number
    for parent in body.ancestors(number):
        if not isinstance(parent, ir.Binary) or parent.op not in ("+", "-", "*"):
            break
        total = parent
    terms = [total]
    for term in terms:
        terms += (term.left, term.right) if isinstance(term, ir.Binary) and term.op in "+-" else ()
    return number.value == 32 and any(_is_lane(_name(term)) for term in terms)


def _name(node: ir.Node) -> str:
    return node.field if isinstance(node, ir.Member) else getattr(node, "id", "")


@cache
def _promised(name: str) -> frozenset[int]:
    return frozenset(
        value for key, value in _PROMISES.items() if _PATTERNS[key].search(plain(name))
    )


def _is_lane(name: str) -> bool:
    return bool(_PATTERNS["lane"].search(plain(name)))


def _is_block_size(name: str) -> bool:
    return bool(_PATTERNS["block_size"].search(plain(name)))


def _is_count(name: str) -> bool:
    """Whether it names a lane, a warp's number or a number of warps."""
    return _is_lane(name) or bool(_PATTERNS["warps"].search(plain(name)))
