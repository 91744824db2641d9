"""Lowers the Python that launches kernels and copies their data, in CUDA's own spelling."""

from collections.abc import Mapping, Sequence
from typing import Any

import libcst as cst

from cudascope.frontend.python.constants import Constants
from cudascope.frontend.python.definitions import named_type
from cudascope.frontend.python.handles import Handle, Handles
from cudascope.frontend.python.script import Scope, Script
from cudascope.frontend.python.statements import Statements
from cudascope.frontend.python.syntax import argument, last_name, positional
from cudascope.model import ir
from cudascope.model.grammars import grammar

_COPIES: dict[str, dict[str, Any]] = grammar("python")["copies"]
_ALLOCATORS: dict[str, str] = grammar("python")["allocators"]
_KINDS = {"in": "cudaMemcpyHostToDevice", "out": "cudaMemcpyDeviceToHost"}
_SHAPED = frozenset({"zeros", "ones", "empty", "full", "device_array"})
#: Where the kernel's arguments start, in PyCUDA's prepared calls.
_PREPARED = {"prepared_call": 2, "prepared_timed_call": 2, "prepared_async_call": 3}

Parts = Sequence[cst.CSTNode | None]


class Host(Statements):
    """`sites` has the offset of each launch, copy and special allocation."""

    def __init__(
        self, script: Script, constants: Constants, scope: Scope, handles: Handles
    ) -> None:
        super().__init__(script, constants, scope)
        self._handles = handles
        self.sites: list[int] = []
        #: The attributes of `self` that it uses, each with an offset.
        self.fields: dict[str, int] = {}

    def attribute(self, node: cst.Attribute) -> ir.Node:
        at, end = self.script.span(node)
        if self.scope.owner and last_name(node.value) == "self":
            self.fields.setdefault(node.attr.value, self.script.span(node.attr)[0])
            return ir.Member(at, end, ir.Name(at, at + 4, "this"), node.attr.value)
        if node.attr.value in ("gpudata", "ptr", "data"):
            return self.lower(node.value)
        return super().attribute(node)

    def assign(self, target: cst.BaseExpression, value: cst.BaseExpression) -> Sequence[ir.Node]:
        if not isinstance(value, cst.Call) or isinstance(target, cst.Tuple):
            return super().assign(target, value)
        entry, spelled = self._copy_entry(value), self.script.qualified(value.func)
        if entry and spelled == "cupy.asarray" and target.deep_equals(value.args[0].value):
            # `x = cupy.asarray(x)` accepts either kind of array, and mostly copies nothing.
            return ()
        allocator = next((c for start, c in _ALLOCATORS.items() if spelled.startswith(start)), "")
        if not allocator and not (entry and entry["device"] == "result"):
            return super().assign(target, value)
        at, end = self.script.span(value)
        declared = self.store(target, None)
        if entry:
            return [declared, *self._copies(value, entry, self.lower(target))]
        self.sites.append(at)
        address = ir.Unary(at, end, "&", self.lower(target))
        callee, *flags = (ir.Name(at, end, word) for word in allocator.split())
        return [declared, ir.Call(at, end, callee, (address, ir.Items(at, at, ()), *flags))]

    def call(self, node: cst.Call) -> ir.Node:
        at, end = self.script.span(node)
        if launch := self._launch(node):
            self.sites.append(at)
            return launch
        if entry := self._copy_entry(node):
            if entry["device"] != "result":
                return self._copies(node, entry, None)[0]
            name = self._temporary(positional(node)[0])
            self.before += self._copies(node, entry, name)
            return ir.Name(name.at, name.end, name.id)
        if handles := self._handles.every(node, self.scope):
            return ir.Items(at, end, tuple(_kernel(handle, at, end) for handle in handles))
        return super().call(node)

    def _temporary(self, host: cst.CSTNode) -> ir.Name:
        """The device's side of an array that is copied on the way into a call."""
        at, end = self.script.span(host)
        name = "".join(self.script.lexed.masked[at:end].split())[:40]
        if name not in self.declared:
            self.declared.add(name)
            self.before.append(ir.Decl(at, end, name, named_type("auto", at)))
        return ir.Name(at, end, name)

    def _copy_entry(self, call: cst.Call) -> Mapping[str, Any] | None:
        entry = _COPIES.get(self.script.qualified(call.func))
        given = positional(call)
        if entry is None and isinstance(call.func, cst.Attribute):
            entry = _COPIES.get(f".{call.func.attr.value}")
            # Queues and much else have a `get`.
            if (
                entry
                and "arguments" in entry
                and (call.args or not self._is_array(call.func.value))
            ):
                return None
        sides = (entry["device"], entry["host"]) if entry else ()
        if any(side.isdigit() and int(side) >= len(given) for side in sides):
            return None
        is_conversion = entry and last_name(call.func) in ("asarray", "array")
        return None if is_conversion and self._library(given[0]) == "cupy" else entry

    def _is_array(self, node: cst.CSTNode) -> bool:
        return self._library(node) in ("cupy", "pycuda")

    def _library(self, written: cst.CSTNode) -> str:
        """The package whose function made a value."""
        node, scope = self.script.resolved(written, self.scope)
        for _ in range(8):
            if isinstance(node, cst.Call):
                package = self.script.qualified(node.func).partition(".")[0]
                if package in ("numpy", "cupy", "pycuda", "numba"):
                    return package
            inner = node.func if isinstance(node, cst.Call) else None
            if not isinstance(inner, cst.Attribute):
                break
            node, scope = self.script.resolved(inner.value, scope)
        return ""

    def _copies(
        self, call: cst.Call, entry: Mapping[str, Any], result: ir.Node | None
    ) -> list[ir.Node]:
        def side(key: str) -> cst.CSTNode | None:
            if entry[key] == "self" and isinstance(call.func, cst.Attribute):
                return call.func.value
            return argument(call, int(entry[key])) if entry[key].isdigit() else None

        at, end = self.script.span(call)
        device, host = side("device"), side("host")
        is_scalar = any(each and self._holds_one(each) for each in (device, host))
        on_device = self.lower(device) if device else result or ir.Items(at, end, ())
        on_host = self.lower(host) if host else ir.Items(at, end, ())
        self.sites.append(at)
        return [
            _memcpy(at, end, way, on_device, on_host, is_scalar) for way in entry["ways"].split()
        ]

    def _holds_one(self, written: cst.CSTNode, depth: int = 0) -> bool:
        node, scope = self.script.resolved(written, self.scope)
        first = argument(node, 0, "shape") if isinstance(node, cst.Call) else None
        if not first or not isinstance(node, cst.Call):
            return False
        if last_name(node.func) in _SHAPED:
            is_tuple = isinstance(first, cst.Tuple) and len(first.elements) == 1
            size = first.elements[0].value if isinstance(first, cst.Tuple) and is_tuple else first
            return self.constants.value(size, scope) == 1
        is_copy = self.script.qualified(node.func) in _COPIES
        return is_copy and depth < 2 and self._holds_one(first, depth + 1)

    def _launch(self, call: cst.Call) -> ir.Launch | None:
        func, given = call.func, positional(call)
        configured = self.script.resolved(func, self.scope)[0]
        if isinstance(configured, cst.Subscript) and self._is_numba_launch(configured):
            parts = [each.slice for each in configured.slice]
            # Numba gives the stream before the shared bytes.
            return self._made(call, configured.value, [*parts[:2], *parts[3:4]], given, True)
        inner = configured.func if isinstance(configured, cst.Call) else None
        if isinstance(inner, cst.Attribute) and inner.attr.value == "forall":
            return self._made(call, inner.value, [], given, True)
        method = configured if isinstance(func, cst.Name) else func
        if isinstance(method, cst.Attribute) and method.attr.value in _PREPARED:
            config: Parts = [*given[:2], argument(call, None, "shared_size")]
            return self._made(call, method.value, config, given[_PREPARED[method.attr.value] :])
        if last_name(func) == "cuLaunchKernel" and len(given) > 9:
            return self._made(call, given[0], [given[1], given[4], given[7]], given[9:10])
        block, handle = argument(call, None, "block"), self._handles.of(func, self.scope)
        if self.script.lexed.imports_from("pycuda") and block and (handle or given):
            config = [argument(call, None, "grid"), block, argument(call, None, "shared")]
            return self._made(call, func, config, given)
        if handle and (args := argument(call, 2, "args")) and not self._is_jitted(func):
            args_given = self.script.resolved(args, self.scope)[0]
            items = args_given.elements if isinstance(args_given, cst.Tuple | cst.List) else ()
            config = [argument(call, 0, "grid"), argument(call, 1, "block")]
            config = [*config, argument(call, None, "shared_mem")]
            return self._made(call, func, config, [item.value for item in items] or [args])
        return None

    def _is_jitted(self, node: cst.CSTNode) -> bool:
        return self.script.resolved(node, self.scope)[0] in self._handles.jitted

    def _is_numba_launch(self, node: cst.Subscript) -> bool:
        is_numba = self.script.lexed.imports_from("numba")
        if len(node.slice) == 1:
            return is_numba and bool(self._handles.of(node.value, self.scope))
        return is_numba and len(node.slice) <= 4

    def _made(
        self,
        call: cst.Call,
        kernel: cst.CSTNode,
        config: Parts,
        given: Sequence[cst.CSTNode],
        copies_arrays: bool = False,
    ) -> ir.Launch:
        at, end = self.script.span(call)
        if handles := self._handles.every(kernel, self.scope):
            span = self.script.span(kernel)
            is_named = self._is_jitted(kernel) and last_name(kernel) == handles[0].name
            named = tuple(_kernel(handle, *span, is_named) for handle in handles)
            callee = named[0] if len(named) == 1 else ir.Items(*span, named)
        elif isinstance(kernel, cst.Attribute) and self.is_imported(kernel):
            callee = ir.Name(*self.script.span(kernel), kernel.attr.value)
        else:
            callee = self.lower(kernel)
        parts = list(config[:-1] if config and config[-1] is None else config)
        shape = tuple(self._dim3(part) if part else ir.Number(at, at, "1", 1) for part in parts)
        args = [self._host_array(a) if copies_arrays else self.lower(a) for a in given]
        return ir.Launch(at, end, callee, shape, tuple(args))

    def _dim3(self, node: cst.CSTNode) -> ir.Node:
        dims = self.dimensions(node.value if isinstance(node, cst.Index) else node)
        at, end = self.script.span(node)
        return dims[0] if len(dims) == 1 else ir.Call(at, end, ir.Name(at, at, "dim3"), dims)

    def _host_array(self, node: cst.CSTNode) -> ir.Node:
        """Numba copies a NumPy array to the device before a launch, and back after it."""
        made = self.script.resolved(node, self.scope)[0]
        is_number = isinstance(made, cst.Call) and last_name(made.func)[-1:].isdigit()
        if is_number or not isinstance(node, cst.Name) or self._library(node) != "numpy":
            return self.lower(node)
        name = self._temporary(node)
        at, end, is_scalar = name.at, name.end, self._holds_one(node)
        self.before.append(_memcpy(at, end, "out" if is_scalar else "in", name, name, is_scalar))
        return ir.Name(at, end, name.id)


def _kernel(handle: Handle, at: int, end: int, is_defined_here: bool = False) -> ir.Node:
    """A plain name could mean the Python variable that holds the kernel; a text can't."""
    if handle.scope:
        # The scope is named after a Python variable, which must not be in sight.
        return ir.Name(at, end, handle.name, ir.Name(-1, -1, handle.scope))
    return ir.Name(at, end, handle.name) if is_defined_here else ir.Text(at, end, handle.name)


def _memcpy(
    at: int, end: int, way: str, device: ir.Node, host: ir.Node, is_scalar: bool
) -> ir.Call:
    size = ir.Number(at, at, "4", 4) if is_scalar else ir.Items(at, at, ())
    sides = (device, host) if way == "in" else (host, device)
    kind = ir.Name(at, end, _KINDS[way])
    return ir.Call(at, end, ir.Name(at, end, "cudaMemcpy"), (*sides, size, kind))
