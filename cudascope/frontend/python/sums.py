"""Takes a sum of strings apart, through the earlier sums that it extends.

A text that grows by one `+=` after another is put together once, at its last step. Putting every
step together would take time and memory that grow with the square of its length.
"""

from collections.abc import Container, Iterable, Iterator

import libcst as cst

from cudascope.frontend.python.script import Scope, Script
from cudascope.frontend.python.syntax import last_name

Given = tuple[cst.CSTNode, Scope]


def is_sum(node: cst.CSTNode) -> bool:
    return bool(_operands(node))


def is_code(text: str) -> bool:
    """Whether a text holds statements, and not just a type or a name."""
    return any(mark in text for mark in ";{}#\n")


def terms(script: Script, total: Given, known: Container[cst.CSTNode]) -> list[Given]:
    """A sum's terms in order. An earlier sum that is `known`, or is used again, stays one term."""
    found: list[Given] = []
    opened: set[cst.CSTNode] = set()
    stack = list(_steps(script, total))[::-1]
    while stack:
        term, earlier = stack.pop()
        if earlier is None or earlier[0] in known or earlier[0] in opened:
            found.append(term)
        else:
            opened.add(earlier[0])
            stack += reversed(list(_steps(script, earlier)))
    return found


def partial_sums(script: Script, nodes: Iterable[Given]) -> set[cst.CSTNode]:
    """The sums that one of these nodes takes whole into a larger one."""
    found: set[cst.CSTNode] = set()
    nested: set[cst.CSTNode] = set()
    for node, scope in nodes:
        nested.update(filter(is_sum, _operands(node)))
        if is_sum(node) and node not in nested:
            found.update(earlier[0] for _, earlier in _steps(script, (node, scope)) if earlier)
    return found | nested


def _steps(script: Script, total: Given) -> Iterator[tuple[Given, Given | None]]:
    """Each term that a sum spells, with the earlier sum that it names if this one extends that."""
    node, scope = total
    for term in _spelled(node):
        earlier = None
        binding = script.latest(term, scope)
        value = binding.value if binding and binding.end <= script.span(term)[0] else None
        if binding and value and is_sum(value):
            # A sum that spells a name stays one term, since a name is placed where it is used.
            literals = (each for each in _spelled(value) if isinstance(each, cst.SimpleString))
            is_same_variable = script.assigned.get(node) == last_name(term)
            if is_same_variable or any(is_code(literal.value) for literal in literals):
                earlier = (value, binding.scope)
        yield (term, scope), earlier


def _spelled(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    stack = [node]
    while stack:
        if operands := _operands(top := stack.pop()):
            stack += reversed(operands)
        else:
            yield top


def _operands(node: cst.CSTNode) -> tuple[cst.CSTNode, ...]:
    match node:
        case cst.ConcatenatedString() | cst.BinaryOperation(operator=cst.Add()):
            return node.left, node.right
        case cst.AugAssign(operator=cst.AddAssign()):
            return node.target, node.value
    return ()
