"""Lowers Numba's kernels and device functions, in CUDA's own spelling."""

import re
from collections.abc import Sequence

import libcst as cst

from cudascope.frontend.python.constants import Constants
from cudascope.frontend.python.definitions import named_type
from cudascope.frontend.python.script import Scope, Script
from cudascope.frontend.python.statements import Statements
from cudascope.frontend.python.syntax import argument, last_name, positional
from cudascope.model import ir
from cudascope.model.grammars import grammar

_NUMBA = grammar("python")["numba"]
_TYPES: dict[str, str] = _NUMBA["types"]
_MODULE = "numba.cuda."
_SIGNATURE_TYPE = re.compile(r"(\w+)\s*(\[[^\]]*\])?\s*[,)]")


def numba_name(script: Script, node: cst.CSTNode) -> str:
    """`shared.array` for `numba.cuda.shared.array`, however that was imported."""
    spelled = script.qualified(node)
    return spelled.removeprefix(_MODULE) if spelled.startswith(_MODULE) else ""


class Device(Statements):
    def __init__(
        self, script: Script, constants: Constants, scope: Scope, jit: cst.CSTNode
    ) -> None:
        super().__init__(script, constants, scope)
        given = argument(jit, 0) if isinstance(jit, cst.Call) else None
        signature = script.text(script.resolved(given, scope)[0]) if given else ""
        self._signature = _SIGNATURE_TYPE.findall(signature.partition("(")[2][:2000])

    def parameter(self, param: cst.Param, position: int) -> ir.Decl:
        at, end = self.script.span(param.name)
        name = param.name.value
        written, shape = (self._signature[position : position + 1] or [("", "")])[0]
        is_array = bool(shape) or self.occurs(rf"\b{name}\s*\[|\(\s*{name}\s*,\s*\(", *self.extent)
        return ir.Decl(at, end, name, named_type(_TYPES.get(written, "auto"), at, int(is_array)))

    def name(self, node: cst.Name) -> ir.Node:
        is_imported = node.value not in self.scope.bindings
        return (self._built_in(node) if is_imported else None) or super().name(node)

    def attribute(self, node: cst.Attribute) -> ir.Node:
        return self._built_in(node) or super().attribute(node)

    def _built_in(self, node: cst.CSTNode) -> ir.Node | None:
        at, end = self.script.span(node)
        spelled = numba_name(self.script, node)
        if spelled == "laneid":
            return ir.Call(at, end, ir.Name(at, end, "__lane_id"))
        if spelled not in _NUMBA["names"]:
            return None
        owner, _, name = _NUMBA["names"][spelled].rpartition("::")
        return ir.Name(at, end, name, ir.Name(at, at, owner) if owner else None)

    def call(self, node: cst.Call) -> ir.Node:
        at, end = self.script.span(node)
        spelled, last = numba_name(self.script, node.func), last_name(node.func)
        given = positional(node)
        if spelled in ("grid", "gridsize") and given:
            count = self.constants.value(given[0], self.scope)
            axes = [_axis(spelled, axis, at, end) for axis in "xyz"[: int(count or 1)]]
            return axes[0] if len(axes) == 1 else ir.Items(at, end, tuple(axes))
        if spelled.startswith("atomic.") and last in _NUMBA["atomics"] and len(given) > 1:
            return self._atomic(node, last)
        if last in _TYPES and len(given) == 1:
            return ir.Cast(at, end, named_type(_TYPES[last], at), self.lower(given[0]))
        callee = self._built_in(node.func)
        if self.script.qualified(node.func).startswith("math."):
            single = last if last.startswith("is") else f"{last}f"
            callee = ir.Name(*self.script.span(node.func), single)
        elif last == "print":
            callee = ir.Name(*self.script.span(node.func), "printf")
        return ir.Call(at, end, callee, self.each(node.args)) if callee else super().call(node)

    def _atomic(self, node: cst.Call, op: str) -> ir.Node:
        """Numba takes an array and an index, where CUDA takes an address."""
        at, end = self.script.span(node)
        array, *rest = positional(node)
        address = self.lower(array)
        if op != "compare_and_swap":
            index = rest.pop(0)
            indices = index.elements if isinstance(index, cst.Tuple) else (index,)
            element = self.indexed(address, indices, self.script.span(index)[1])
            address = ir.Unary(element.at, element.end, "&", element)
        callee = ir.Name(*self.script.span(node.func), _NUMBA["atomics"][op])
        return ir.Call(at, end, callee, (address, *self.each(rest)))

    def assign(self, target: cst.BaseExpression, value: cst.BaseExpression) -> Sequence[ir.Node]:
        # A dynamic array is often cut up at once: `cuda.shared.array(0, float32)[:n]`.
        call = value.value if isinstance(value, cst.Subscript) else value
        spelled = numba_name(self.script, call.func) if isinstance(call, cst.Call) else ""
        if spelled not in ("shared.array", "local.array") or not isinstance(call, cst.Call):
            return super().assign(target, value)
        at, end = self.script.span(call)
        shape, dtype = argument(call, 0, "shape"), argument(call, 1, "dtype")
        dims = self.dimensions(shape) if shape else ()
        words: tuple[str, ...] = ("__shared__",) if spelled == "shared.array" else ()
        if shape and self.constants.value(shape, self.scope) == 0:
            dims, words = (ir.Items(end, end, ()),), ("extern", *words)
        written = last_name(self.script.resolved(dtype, self.scope)[0]) if dtype else ""
        made = named_type(_TYPES.get(written, "auto"), at, 0, words)
        return [self.store(target, None, made, dims)]


def _axis(function: str, axis: str, at: int, end: int) -> ir.Node:
    def of(name: str) -> ir.Member:
        return ir.Member(at, end, ir.Name(at, end, name), axis)

    if function == "gridsize":
        return ir.Binary(at, end, "*", of("gridDim"), of("blockDim"))
    start = ir.Binary(at, end, "*", of("blockIdx"), of("blockDim"))
    return ir.Binary(at, end, "+", start, of("threadIdx"))
