"""The named numbers of a Python file, as constants that kernels can use."""

import re

import libcst as cst

from cudascope.frontend.python.definitions import constant
from cudascope.frontend.python.script import Binding, Scope, Script
from cudascope.model import ir
from cudascope.model.arithmetic import Value, binary, unary
from cudascope.model.index import Definition

#: C's spelling of Python's operators, by libcst's class names less their `Assign`.
OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "/", "Modulo": "%",
    "LeftShift": "<<", "RightShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^",
    "And": "&&", "Or": "||", "Not": "!", "Minus": "-", "Plus": "+", "BitInvert": "~",
    "LessThan": "<", "LessThanEqual": "<=", "GreaterThan": ">", "GreaterThanEqual": ">=",
    "Equal": "==", "NotEqual": "!=", "Is": "==", "IsNot": "!=",
}  # fmt: skip
_MAX_DEPTH = 24
#: A word of CUDA text that is not the key of a placeholder.
_OWN_WORD = re.compile(r"(?<![\w{$])(?<!%\()(?<!\{\{ )[A-Za-z_]\w*")


def operator(node: cst.CSTNode) -> str:
    """C's spelling, or "" for an operator that C lacks."""
    return OPERATORS.get(type(node).__name__.removesuffix("Assign"), "")


class Constants:
    """Python's names and those in its CUDA strings share a unit, so a clash defines nothing."""

    def __init__(self, script: Script, cuda_text: str) -> None:
        self._script = script
        self._taken = frozenset(_OWN_WORD.findall(cuda_text))
        self._values: dict[cst.CSTNode, Value] = {}
        self.definitions: dict[str, Definition] = {}

    def is_taken(self, name: str) -> bool:
        return name in self._taken

    def only_binding(self, node: cst.CSTNode, scope: Scope) -> Binding | None:
        found = self._script.bindings(node, scope)
        return found[0] if len(found) == 1 and found[0].value else None

    def value(self, node: cst.CSTNode, scope: Scope, depth: int = 0) -> Value:
        if node not in self._values and depth < _MAX_DEPTH:
            self._values[node] = None
            self._values[node] = self._compute(node, scope, depth + 1)
        return self._values.get(node)

    def _compute(self, node: cst.CSTNode, scope: Scope, depth: int) -> Value:
        if isinstance(node, cst.Integer | cst.Float):
            return node.evaluated_value if len(node.value) < 40 else None
        if isinstance(node, cst.UnaryOperation):
            return unary(operator(node.operator), self.value(node.expression, scope, depth))
        if isinstance(node, cst.BinaryOperation):
            left, right = (self.value(side, scope, depth) for side in (node.left, node.right))
            if isinstance(node.operator, cst.Power) and left == 2:
                return binary("<<", 1, right)
            is_true_division = isinstance(node.operator, cst.Divide) and left is not None
            if op := operator(node.operator):
                return binary(op, float(left or 0) if is_true_division else left, right)
        if (binding := self.only_binding(node, scope)) and binding.value:
            return self.value(binding.value, binding.scope, depth)
        return None

    def define(self, name: str, at: int, value: ir.Node) -> bool:
        """Whether the name now stands for the constant that is written at this offset."""
        if name not in self.definitions and name.isidentifier() and name not in self._taken:
            self.definitions[name] = constant(name, at, value)
        return self.is_defined(name, at)

    def is_defined(self, name: str, at: int) -> bool:
        return name in self.definitions and self.definitions[name].at == at
