"""Tells a copy of one scalar from a copy of data, by its size."""

from cudascope.analysis.semantics.constants import Values
from cudascope.analysis.semantics.resolver import Frame, Resolver
from cudascope.analysis.semantics.types import Types, vector_of
from cudascope.model import ir

_SCALAR_BYTES = 8
_MAX_DEPTH = 8


class Scalars:
    def __init__(self, resolver: Resolver, values: Values, types: Types) -> None:
        self._resolver = resolver
        self._values = values
        self._types = types

    def is_one(self, size: ir.Node, frame: Frame, depth: int = 0) -> bool:
        """Whether a number of bytes is that of one number or pointer."""
        match size:
            case ir.Unary(op="sizeof", operand=operand):
                found = self._types.of(operand, frame) or self._types.named(operand, frame)
                is_record = any((t.symbol or vector_of(t.name)) and not t.pointers for t in found)
                return not is_record and not self._is_array(operand, frame)
            case ir.Binary(op="*"):
                pairs = ((size.left, size.right), (size.right, size.left))
                return any(
                    self._values.exact(count, frame) == 1 and self.is_one(each, frame, depth + 1)
                    for count, each in pairs
                )
            case ir.Cast():
                return self.is_one(size.value, frame, depth + 1)
            case ir.Name() if depth < _MAX_DEPTH:
                sources = list(self._resolver.definitions(size, frame))
                return bool(sources) and all(self.is_one(*each, depth + 1) for each in sources)
        return isinstance(size, ir.Number) and 0 < (size.value or 0) <= _SCALAR_BYTES

    def _is_array(self, node: ir.Node, frame: Frame) -> bool:
        if isinstance(node, ir.Member):
            # A field's declaration isn't at hand, but the size of a pointer field is rarely copied.
            return any(each.pointers for each in self._types.of(node, frame))
        if not isinstance(node, ir.Name):
            return False
        meaning = self._resolver.resolve(node, frame)
        variables = (
            self._resolver.program.body(symbol).declaration for symbol in meaning.symbols[:1]
        )
        return any(isinstance(d, ir.Decl) and d.dims for d in (*meaning.locals, *variables))
