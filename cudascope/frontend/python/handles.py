"""Traces a Python callable back to the kernel that it stands for."""

from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

import libcst as cst

from cudascope.frontend.python.device import numba_name
from cudascope.frontend.python.programs import Programs
from cudascope.frontend.python.script import Scope, Script
from cudascope.frontend.python.strings import Strings
from cudascope.frontend.python.syntax import argument, children, last_name
from cudascope.model.grammars import grammar

_HANDLES = grammar("python")["handles"]
_MAX_CALLS = 4


class Handle(NamedTuple):
    """`name` has `*` for a part that isn't known, or is ""; `scope` tells namesakes apart."""

    name: str
    scope: str = ""


class Handles:
    def __init__(self, script: Script, strings: Strings, programs: Programs) -> None:
        self._script = script
        self._strings = strings
        self._programs = programs
        #: Numba's kernels, each with the scope of its definition.
        self.jitted: dict[cst.CSTNode, str] = {}

    def every(self, written: cst.CSTNode, scope: Scope) -> list[Handle]:
        """The named kernels that it may be, where branches assign it different ones."""
        given = [(b.value, b.scope) for b in self._script.reaching(written, scope) if b.value]
        found = (self.of(*each) for each in given or [(written, scope)])
        return list(dict.fromkeys(each for handle in found for each in self._fitting(handle)))

    def _fitting(self, handle: Handle | None) -> list[Handle]:
        if not handle or not handle.name.strip("*"):
            return []
        if "*" not in handle.name:
            return [handle]
        return [Handle(name) for name in self._kernels if fnmatchcase(name, handle.name)]

    @cached_property
    def _kernels(self) -> list[str]:
        functions = (each for source in self._programs.sources for each in source.functions)
        return sorted({each.name for each in functions if "__global__" in each.header})

    def of(self, written: cst.CSTNode, scope: Scope, depth: int = 0) -> Handle | None:
        node, scope = self._script.resolved(written, scope)
        if isinstance(node, cst.FunctionDef) and node in self.jitted:
            return Handle(node.name.value, self.jitted[node])
        if not isinstance(node, cst.Call) or depth > _MAX_CALLS:
            return None
        name = last_name(node.func)
        if name in _HANDLES:
            kernel = self._strings.plain(argument(node, *_HANDLES[name]), scope)
            return Handle(kernel.partition("<")[0], self._scope_of(node, scope))
        if name == "prepare" and isinstance(node.func, cst.Attribute):
            return self.of(node.func.value, scope, depth + 1)
        if jitted := jitted_by(self._script, node):
            return self.of(jitted, scope, depth + 1)
        function = self._script.resolved(node.func, scope)[0]
        if isinstance(function, cst.FunctionDef):
            inner = self._script.scopes[function]
            results = (self.of(value, inner, depth + 1) for value in _results(function)[:8])
            handle = next(filter(None, results), None)
            return (
                handle
                if not handle or self._fitting(handle)
                else self._named(node, scope) or handle
            )
        if self._script.qualified(node.func) != name and (handle := self._named(node, scope)):
            return handle
        # A check of the status may wrap the call.
        inner_call = argument(node, 0)
        is_wrapped = isinstance(inner_call, cst.Call) and last_name(inner_call.func) in _HANDLES
        return self.of(inner_call, scope, depth + 1) if inner_call and is_wrapped else None

    def _named(self, getter: cst.Call, scope: Scope) -> Handle | None:
        """The kernel whose name is handed to a function of the project that looks it up."""
        names = (self._strings.plain(arg.value, scope).partition("<")[0] for arg in getter.args)
        return next((Handle(name) for name in names if name in self._kernels), None)

    def _scope_of(self, call: cst.Call, scope: Scope) -> str:
        maker: cst.CSTNode = call
        if last_name(call.func) != "RawKernel" and isinstance(call.func, cst.Attribute):
            maker, scope = self._script.resolved(call.func.value, scope)
        if not isinstance(maker, cst.Call):
            return ""
        source = self._programs.holding(argument(maker, 0, "code"), scope)
        return source.scope if source else ""


def jitted_by(script: Script, call: cst.Call) -> cst.BaseExpression | None:
    """`f` in `cuda.jit(f)` or `cuda.jit(signature)(f)`."""
    callee = call.func.func if isinstance(call.func, cst.Call) else call.func
    return argument(call, 0) if numba_name(script, callee) == "jit" else None


def _results(function: cst.FunctionDef) -> list[cst.BaseExpression]:
    found, stack = [], children(function.body)
    while stack:
        node = stack.pop()
        if isinstance(node, cst.Return) and node.value:
            found.append(node.value)
        elif not isinstance(node, cst.FunctionDef | cst.BaseExpression):
            stack += children(node)
    return found
