"""Small questions about libcst's nodes, and about what is safe to hand its parser."""

import dataclasses
import re
from collections.abc import Sequence
from functools import cache
from itertools import accumulate

import libcst as cst

#: libcst's parser recurses on the native stack, and its time grows with a statement's size.
_MAX_BRANCHES = 300
_MAX_BRACKETS = 40
_MAX_LINE_TOKENS = 4000
_MAX_TOKENS = 100_000
_BRACKET = re.compile(r"[(\[{)\]}]")
_TOKEN = re.compile(r"\w+|[^\w\s,]")
_LAYOUT = re.compile(
    r"whitespace|^[lr](?:par|bracket|brace)$|^(?:comma|semicolon|dot|equal)$|lines"
)


def is_too_large(masked: str, lines: Sequence[str]) -> bool:
    if len(masked) < 2 * _MAX_BRACKETS:
        return False
    depths = accumulate(1 if bracket in "([{" else -1 for bracket in _BRACKET.findall(masked))
    sizes = [len(_TOKEN.findall(line)) for line in lines]
    is_long = sum(sizes) > _MAX_TOKENS or max(sizes, default=0) > _MAX_LINE_TOKENS
    # libcst nests each `elif` in the one before, and overflows its native stack on a long chain.
    is_long |= masked.count("elif") > _MAX_BRANCHES
    return is_long or max(depths, default=0) > _MAX_BRACKETS


@cache
def _fields(kind: type[cst.CSTNode]) -> tuple[str, ...]:
    return tuple(each.name for each in dataclasses.fields(kind) if not _LAYOUT.search(each.name))


def children(node: cst.CSTNode) -> list[cst.CSTNode]:
    """As libcst's `children` without the layout, and many times faster."""
    found: list[cst.CSTNode] = []
    for name in _fields(type(node)):
        value = getattr(node, name)
        if isinstance(value, tuple | list):
            found += value
        elif isinstance(value, cst.CSTNode):
            found.append(value)
    return found


def last_name(node: cst.CSTNode) -> str:
    if isinstance(node, cst.Attribute):
        return node.attr.value
    return node.value if isinstance(node, cst.Name) else ""


def positional(call: cst.Call) -> list[cst.BaseExpression]:
    return [arg.value for arg in call.args if not arg.keyword and arg.star != "**"]


def argument(call: cst.Call, position: int | None, keyword: str = "") -> cst.BaseExpression | None:
    for arg in call.args:
        if arg.keyword and arg.keyword.value == keyword:
            return arg.value
    given = positional(call)
    return given[position] if position is not None and position < len(given) else None
