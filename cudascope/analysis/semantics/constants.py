"""Constant values. A constant is a set of values, each under the configurations that give it."""

from collections.abc import Iterable
from typing import Protocol, TypeAlias

from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import Resolver, is_value
from cudascope.model import ir, limits
from cudascope.model.arithmetic import Value, binary, unary
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.walks import alternatives

#: The configurations in which an expression has each value. None is an unknown value.
Possible: TypeAlias = dict[Value, int]


class TypeFacts(Protocol):
    """What constants need of `Types`, which in turn needs constants for the sizes of arrays."""

    def size_of(self, node: ir.Node, frame: Frame, merge_callers: bool, /) -> Possible: ...

    def is_arithmetic(self, written: ir.Node, frame: Frame, /) -> bool: ...


class Values:
    types: TypeFacts

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._program = resolver.program
        self._everywhere = resolver.program.conditions.everywhere
        self._known: dict[tuple[ir.Node, Frame, bool], Possible] = {}
        self._unknown: Possible = {None: self._everywhere}
        self._budget = resolver.budget

    def of(self, node: ir.Node, frame: Frame, merge_callers: bool = False) -> Possible:
        """With `merge_callers`, a parameter has the values that its callers give it."""
        if isinstance(node, ir.Number):
            return {node.value: self._everywhere}
        key = (node, frame, merge_callers)
        if key not in self._known:
            if not self._budget.enter(frame.symbol):
                return self._unknown
            self._known[key] = self._unknown
            try:
                found = self._compute(node, frame, merge_callers)
            finally:
                self._budget.leave()
            # What takes many values is no constant.
            self._known[key] = found if 0 < len(found) <= limits.ALTERNATIVES else self._unknown
        return self._known[key]

    def on_cuda(self, node: ir.Node, frame: Frame, merge_callers: bool = False) -> set[Value]:
        """The values that an expression may have when NVIDIA compiles it."""
        cuda = self._program.conditions.cuda
        return {value for value, mask in self.of(node, frame, merge_callers).items() if mask & cuda}

    def exact(self, node: ir.Node, frame: Frame, merge_callers: bool = False) -> Value:
        """An expression's only value on CUDA, or None."""
        found = self.on_cuda(node, frame, merge_callers)
        return found.pop() if len(found) == 1 else None

    def _compute(self, node: ir.Node, frame: Frame, merge_callers: bool) -> Possible:
        match node:
            case ir.Name():
                return self._name(node, frame, merge_callers)
            case ir.Binary():
                return self._combine(
                    node.op, (self.of(n, frame, merge_callers) for n in (node.left, node.right))
                )
            case ir.Unary(op="sizeof"):
                return self.types.size_of(node.operand, frame, merge_callers)
            case ir.Unary():
                inner = self.of(node.operand, frame, merge_callers)
                return merge((unary(node.op, value), mask) for value, mask in inner.items())
            case ir.Choice():
                return merge(
                    (value, mask & where)
                    for test, where in self.of(node.test, frame, merge_callers).items()
                    for branch, taken in ((node.then, test != 0), (node.otherwise, not test))
                    if taken
                    for value, mask in self.of(branch, frame, merge_callers).items()
                )
            case ir.Cast(value=inner) | ir.Items(items=(inner,)):
                return self.of(inner, frame, merge_callers)
            case ir.Call():
                return self._call(node, frame, merge_callers)
        return self._unknown

    def _combine(self, op: str, operands: Iterable[Possible]) -> Possible:
        first, *rest = operands
        for operand in rest:
            first = merge(
                (binary(op, left, right), one & other)
                for left, one in first.items()
                for right, other in operand.items()
            )
        return first

    def _name(self, name: ir.Name, frame: Frame, merge_callers: bool) -> Possible:
        resolver, program = self._resolver, self._program
        meaning = resolver.resolve(name, frame)
        scope = meaning.frame
        found: list[tuple[Value, int]] = []
        for local in meaning.locals:
            if not isinstance(local, ir.Decl) or self._changes(local, scope):
                return self._unknown
            is_own = local.value and not resolver.is_parameter(local, scope)
            sources = (
                [(local.value, scope)]
                if local.value and is_own
                else resolver.arguments(local, scope, merge_callers)
            )
            where = (
                self._everywhere
                if len(meaning.locals) == 1
                else program.compiled(scope.symbol, local.at)
            )
            for source, outer in sources:
                found += (
                    (v, mask & where) for v, mask in self.of(source, outer, merge_callers).items()
                )
            found += [] if sources else [(None, where)]
        if not meaning.locals and name.id in program.conditions.defines:
            return {program.conditions.user_value(name.id): self._everywhere}
        for symbol in alternatives(frame.symbol, meaning.symbols):
            found += self.of_symbol(
                symbol, resolver.inside(symbol, name, frame), merge_callers
            ).items()
        return merge(found)

    def of_symbol(self, symbol: Symbol, frame: Frame, merge_callers: bool = False) -> Possible:
        """The value of a constant or an object-like macro, where it is defined."""
        where = self._program.compiled(symbol)
        value = frame.body.value if is_value(symbol) and symbol.kind is not Kind.VARIABLE else None
        inner = self.of(value, frame, merge_callers) if value else self._unknown
        return merge((each, mask & where) for each, mask in inner.items())

    def _changes(self, local: ir.Decl, frame: Frame) -> bool:
        if local.dims or local.type.pointers:
            return True
        if "const" in local.type.words or "constexpr" in local.type.words:
            return False
        return frame.body.may_change(local)

    def _call(self, call: ir.Call, frame: Frame, merge_callers: bool) -> Possible:
        if call.name in ("min", "max") and len(call.args) == 2:
            return self._combine(
                call.name, (self.of(arg, frame, merge_callers) for arg in call.args)
            )
        found: list[tuple[Value, int]] = []
        for callee in alternatives(frame.symbol, self._resolver.callees(call, frame)):
            if frame.is_inside(callee):
                return self._unknown
            inner = self._resolver.enter(callee, call, frame)
            for result in inner.body.results:
                where = self._program.branch_mask(callee, result.at)
                found += (
                    (v, mask & where) for v, mask in self.of(result, inner, merge_callers).items()
                )
        if not found and len(call.args) == 1 and self.types.is_arithmetic(call.callee, frame):
            return self.of(call.args[0], frame, merge_callers)
        return merge(found)


def merge(pairs: Iterable[tuple[Value, int]]) -> Possible:
    found: Possible = {}
    for value, mask in pairs:
        if mask:
            found[value] = found.get(value, 0) | mask
    return found
