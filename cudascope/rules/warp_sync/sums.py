"""Index expressions as sums of terms, so that two of them can be compared."""

from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.resolver import Frame
from cudascope.analysis.semantics.thread_dependence import Varies
from cudascope.model import ir
from cudascope.program.body import without_casts

#: Each term's factor. A term is a number that stands for one expression; `ONE` is the constant.
Sum: TypeAlias = dict[int, int]

ONE = 0
_MAX_DEPTH = 30
_MAX_TERMS = 16


class Term(NamedTuple):
    """`variables` holds the locals in it that are assigned to, and so change its value."""

    node: ir.Node
    variables: frozenset[ir.Node]


class Sums:
    """Variables that are set once are replaced by their values."""

    def __init__(self, context: Context, frame: Frame) -> None:
        self._context = context
        self._frame = frame
        self._known: dict[ir.Node, Sum] = {}
        self._numbers: dict[Hashable, int] = {}
        self.terms: dict[int, Term] = {}

    def of(self, node: ir.Node, depth: int = 0) -> Sum:
        if node not in self._known:
            found = self._compute(without_casts(node), depth + 1) if depth < _MAX_DEPTH else None
            if found is None or len(found) > _MAX_TERMS:
                found = self._term(node, node)
            self._known[node] = found
        return self._known[node]

    def varies(self, term: int) -> Varies:
        return self._context.threads.of(self.terms[term].node, self._frame, merge_callers=True)

    def variables(self, found: Sum) -> frozenset[ir.Node]:
        return frozenset(v for term in found if term != ONE for v in self.terms[term].variables)

    def _compute(self, node: ir.Node, depth: int) -> Sum:
        body = self._frame.body
        value = self._context.values.exact(node, self._frame)
        if isinstance(value, int):
            return {ONE: value} if value else {}
        if isinstance(node, ir.Name):
            for local in body.binding(node)[:1]:
                if body.assignments(local):
                    return self._term(local, node, frozenset({local}))
                if isinstance(local, ir.Decl) and local.value and local not in body.code.params:
                    return self.of(local.value, depth)
                return self._term(local, node)
            return self._term(node.qualified, node)
        parts = [self.of(child, depth) for child in node.children() if child]
        if isinstance(node, ir.Binary):
            left, right = parts
            if node.op in ("+", "-"):
                return add(left, right, 1 if node.op == "+" else -1)
            for one, other in ((left, right), (right, left)) if node.op == "*" else ():
                if set(one) == {ONE}:
                    return add({}, other, one[ONE])
        label = getattr(node, "op", None) or getattr(node, "field", type(node))
        key = (label, *(frozenset(part.items()) for part in parts))
        return self._term(key, node, frozenset(v for part in parts for v in self.variables(part)))

    def _term(
        self, key: Hashable, node: ir.Node, variables: frozenset[ir.Node] = frozenset()
    ) -> Sum:
        number = self._numbers.setdefault(key, len(self._numbers) + 1)
        self.terms.setdefault(number, Term(node, variables))
        return {number: 1}


def add(one: Sum, other: Sum, factor: int) -> Sum:
    """`one + factor * other`."""
    total = {term: one.get(term, 0) + factor * other.get(term, 0) for term in (*one, *other)}
    return {term: each for term, each in total.items() if each}
