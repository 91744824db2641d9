"""The steps that yield hazards."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from cudascope.analysis import steps
from cudascope.analysis.context import Context
from cudascope.analysis.steps import Item
from cudascope.model.hazard import Confidence, Hazard
from cudascope.model.location import Location, Step
from cudascope.program.files import Symbol
from cudascope.rules.registry import all_rules


class _Stored(Struct, array_like=True, gc=False):
    """A hazard that isn't folded yet, with its rule's id."""

    rule: str
    location: Location
    message: str
    targets: str
    holders: list[Symbol]
    subject: str
    cause: str
    facts: dict[str, str | int | bool]
    related: tuple[Step, ...]
    confidence: Confidence | None
    condition: str
    option: str
    symbol: str


class HazardStep(steps.Step[Item, list[_Stored]]):
    result_type = list[_Stored]

    def find(self, item: Item) -> Iterable[Hazard]:
        raise NotImplementedError

    def run(self, item: Item) -> list[_Stored]:
        symbol = self.context.program.symbol
        return [
            _Stored(
                h.rule.id, h.location, h.message, " ".join(sorted(h.targets)),
                [symbol(holder) for holder in h.holders], h.subject, h.cause, dict(h.facts),
                h.related, h.confidence, h.condition, h.option, h.symbol,
            )
            for h in self.find(item)
        ]  # fmt: skip

    @classmethod
    def hazards(cls, context: Context, items: Sequence[Item] | None = None) -> Iterator[Hazard]:
        rules = all_rules()
        for _, found in context.runner.results(cls, items):
            for s in found:
                yield Hazard(
                    rules[s.rule], s.location, s.message, frozenset(s.targets.split()),
                    tuple([holder.id for holder in s.holders]), s.subject, s.cause, s.facts,
                    s.related, s.confidence, s.condition, s.option, s.symbol,
                )  # fmt: skip
