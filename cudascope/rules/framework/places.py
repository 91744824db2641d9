"""Gathers the uses of one thing to change into a single hazard at that thing."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.frames import ExprInFrame
from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.model.hazard import Facts, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.rules.framework.merging import one_per_line


def name_of(symbol: Symbol) -> ir.Node:
    """A node for the name in a definition, to point a hazard at."""
    at = symbol.definition.at
    return ir.Name(at, at + len(symbol.name), symbol.name)


@dataclass
class _Entry:
    place: ExprInFrame
    name: str
    message: str
    mask: ConfigSet = 0
    holders: list[Symbol] = field(default_factory=list)
    related: list[RelatedLocation] = field(default_factory=list)
    options: set[str] = field(default_factory=set)


class Gathered:
    def __init__(self, context: Context, rule: Rule, facts: Facts | None = None) -> None:
        self._context = context
        self._rule = rule
        self._facts = facts
        self._entries: dict[tuple[Symbol, int], _Entry] = {}

    def add(
        self,
        place: ExprInFrame,
        name: str,
        message: str,
        mask: ConfigSet,
        user: Symbol,
        *related: RelatedLocation,
        option: str = "",
    ) -> None:
        """`name` is that of the constant, type or variable at the place, if there is one.

        `option` is the build switch that this use needs.
        """
        key = (place.frame.symbol, place.node.at)
        entry = self._entries.setdefault(key, _Entry(place, name, message))
        entry.mask |= mask
        entry.holders.append(user)
        entry.related += related
        entry.options.add(option)

    def hazards(self) -> Iterator[Hazard]:
        for entry in self._entries.values():
            node, frame = entry.place
            hazard = self._context.hazard(
                self._rule,
                frame,
                node,
                entry.message,
                mask=entry.mask,
                subject="" if frame.symbol.kind is Kind.FUNCTION else entry.name,
                facts=self._facts,
                related=one_per_line(entry.related, frame.symbol.locate(node.at, node.end)),
            )
            hazard = replace(hazard, option=hazard.option or min(entry.options))
            yield self._context.held_by(hazard, entry.holders)
