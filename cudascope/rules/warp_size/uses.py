"""Slots and origins as plain data, which passes from one step to the next."""

from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.addresses import Address, address_of, expr_at
from cudascope.model import ir
from cudascope.program.files import Symbol
from cudascope.rules.warp_size.origins import Origin, definition_origin, origins
from cudascope.rules.warp_size.slots import Slot


class StoredOrigin(NamedTuple):
    """`position` is among its symbol's nodes, or None for the definition as a whole."""

    symbol: Symbol
    at: int
    position: int | None
    name: str

    @classmethod
    def of(cls, origin: Origin) -> "StoredOrigin":
        node, frame, name = origin
        return cls(frame.symbol, node.at, frame.body.positions.get(node), name)

    def restored(self, context: Context) -> Origin:
        frame = context.resolver.frame(self.symbol)
        if self.position is None:
            return definition_origin(frame)
        return Origin(frame.body.nodes[self.position], frame, self.name)


class StoredSlot(NamedTuple):
    address: Address
    value: int
    role: str
    is_safe: bool
    is_weak: bool
    kernel: Symbol | None

    @property
    def symbol(self) -> Symbol:
        return self.address[-1][0]

    def restored(self, context: Context) -> Slot:
        node, frame = expr_at(context.resolver, self.address)
        return Slot(node, frame, *self[1:])


class Use(NamedTuple):
    """A slot, its line if it is a literal, and the numbers behind it."""

    slot: StoredSlot
    line: int | None
    origins: list[StoredOrigin]

    @classmethod
    def of(cls, context: Context, slot: Slot) -> "Use":
        node, frame = slot.node, slot.frame
        is_literal = isinstance(node, ir.Number)
        return cls(
            StoredSlot(address_of(node, frame), *slot[2:]),
            frame.symbol.locate(node.at, node.end).line if is_literal else None,
            [StoredOrigin.of(each) for each in origins(context, node, frame, slot.value)],
        )
