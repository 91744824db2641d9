"""Lowers Python's expressions to the IR. Subclasses put a library's calls in CUDA's spelling."""

from collections.abc import Iterable, Sequence

import libcst as cst

from cudascope.frontend.python.constants import Constants, operator
from cudascope.frontend.python.script import Scope, Script
from cudascope.frontend.python.syntax import children, last_name
from cudascope.model import ir

_TRUTHS = {"True": 1, "False": 0, "None": 0}
_SKIPPED = (cst.FunctionDef, cst.ClassDef, cst.Lambda, cst.Import, cst.ImportFrom, cst.Global)


class Expressions:
    def __init__(self, script: Script, constants: Constants, scope: Scope) -> None:
        self.script = script
        self.constants = constants
        self.scope = scope

    def lower(self, node: cst.CSTNode) -> ir.Node:
        at, end = self.script.span(node)
        match node:
            case cst.Name():
                return self.name(node)
            case cst.Integer() | cst.Float():
                return self.number(node)
            case cst.BaseString():
                return ir.Text(at, end, "")
            case cst.Attribute():
                return self.attribute(node)
            case cst.Call():
                return self.call(node)
            case cst.Subscript():
                return self.indexed(self.lower(node.value), node.slice, end)
            case cst.BinaryOperation() | cst.BooleanOperation():
                return self._binary(node.operator, self.lower(node.left), self.lower(node.right))
            case cst.Comparison():
                return self._comparison(node)
            case cst.UnaryOperation():
                return ir.Unary(at, end, operator(node.operator), self.lower(node.expression))
            case cst.IfExp():
                return ir.Choice(at, end, *self.each((node.test, node.body, node.orelse)))
            case cst.SubscriptElement():
                return self.lower(node.slice)
            case cst.Index() | cst.Element() | cst.Arg():
                return self.lower(node.value)
        inner = () if isinstance(node, _SKIPPED) else children(node)
        return ir.Items(at, end, self.each(filter(_holds_value, inner)))

    def each(self, nodes: Iterable[cst.CSTNode]) -> tuple[ir.Node, ...]:
        return tuple(map(self.lower, nodes))

    def number(self, node: cst.CSTNode) -> ir.Node:
        """A Python float has no width of its own that a port would have to keep."""
        value = self.constants.value(node, self.scope)
        text = self.script.text(node) if isinstance(node, cst.Integer) else str(value)
        text = text.replace("_", "") + "f" * isinstance(value, float)
        return ir.Number(*self.script.span(node), text, value)

    def name(self, node: cst.Name) -> ir.Node:
        at, end = self.script.span(node)
        if node.value in _TRUTHS:
            return ir.Number(at, end, str(_TRUTHS[node.value]), _TRUTHS[node.value])
        binding = self.constants.only_binding(node, self.scope) if self.is_constant(node) else None
        if binding and binding.value and not self.constants.is_defined(node.value, binding.at):
            value = Expressions(self.script, self.constants, binding.scope).outer(binding.value)
            if not self.constants.define(node.value, binding.at, value):
                return self.number(node)
        return ir.Name(at, end, node.value)

    def outer(self, node: cst.CSTNode) -> ir.Node:
        """A constant's value, in which the names of its own function mean nothing."""
        is_plain = self.scope.function is None and "." not in self.script.text(node)
        return self.lower(node) if is_plain else self.number(node)

    def is_constant(self, node: cst.Name) -> bool:
        """Whether it is a number that was named outside this function."""
        binding = self.constants.only_binding(node, self.scope)
        is_outer = binding and (binding.scope is not self.scope or self.scope.function is None)
        return bool(is_outer) and self.constants.value(node, self.scope) is not None

    def attribute(self, node: cst.Attribute) -> ir.Node:
        return ir.Member(*self.script.span(node), self.lower(node.value), node.attr.value)

    def call(self, node: cst.Call) -> ir.Node:
        at, end = self.script.span(node)
        if isinstance(node.func, cst.Attribute) and self.is_imported(node.func):
            # A module is no object: its function is a plain one.
            callee: ir.Node = ir.Name(*self.script.span(node.func), last_name(node.func))
        else:
            callee = self.lower(node.func)
        return ir.Call(at, end, callee, self.each(node.args))

    def is_imported(self, node: cst.CSTNode) -> bool:
        while isinstance(node, cst.Attribute):
            node = node.value
        return last_name(node) in self.script.lexed.imports

    def dimensions(self, written: cst.CSTNode) -> tuple[ir.Node, ...]:
        """The sizes in a shape, which is a number or a tuple, or the name of one."""
        node, _ = self.script.resolved(written, self.scope)
        is_tuple = isinstance(node, cst.Tuple | cst.List)
        return self.each(children(node) if is_tuple else (written,))

    def indexed(self, base: ir.Node, indices: Sequence[cst.CSTNode], end: int) -> ir.Node:
        for index in self.each(indices):
            base = ir.Index(base.at, end, base, index)
        return base

    def _binary(self, op: cst.CSTNode, left: ir.Node, right: ir.Node) -> ir.Node:
        if spelled := operator(op):
            return ir.Binary(left.at, right.end, spelled, left, right)
        return ir.Call(left.at, right.end, ir.Name(left.end, left.end, "apply"), (left, right))

    def _comparison(self, node: cst.Comparison) -> ir.Node:
        found: ir.Node | None = None
        left = node.left
        for link in node.comparisons:
            test = self._binary(link.operator, self.lower(left), self.lower(link.comparator))
            found = ir.Binary(found.at, test.end, "&&", found, test) if found else test
            left = link.comparator
        return found or self.lower(left)


def _holds_value(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.BaseExpression) or bool(children(node))
