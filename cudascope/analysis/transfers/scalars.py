"""Tells a copy of one scalar from a copy of data, by its size."""

from cudascope.analysis.semantics.built_in_types import vector_of
from cudascope.analysis.semantics.constants import Values
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.origins import Origins
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.analysis.semantics.types import Types
from cudascope.model import ir

_SCALAR_BYTES = 8


class Scalars:
    def __init__(self, resolver: Resolver, values: Values, types: Types) -> None:
        self._resolver = resolver
        self._origins = Origins(resolver)
        self._values = values
        self._types = types

    def is_one(self, size: ir.Node, frame: Frame) -> bool:
        """Whether a number of bytes is surely that of one number or pointer."""
        found = self._origins.of(size, frame, through=self._times_one)
        return all(self._is_one(*each) for each in found)

    def _times_one(self, node: ir.Node, frame: Frame) -> list[ir.Node] | None:
        """The other factor of a product with 1."""
        if not isinstance(node, ir.Binary) or node.op != "*":
            return None
        pairs = ((node.left, node.right), (node.right, node.left))
        return [each for count, each in pairs if self._values.exact(count, frame) == 1][:1]

    def _is_one(self, size: ir.Node, frame: Frame) -> bool:
        if isinstance(size, ir.Unary) and size.op == "sizeof":
            found = self._types.of(size.operand, frame) or self._types.named(size.operand, frame)
            is_record = any((t.symbol or vector_of(t.name)) and not t.pointers for t in found)
            return not is_record and not self._is_array(size.operand, frame)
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
