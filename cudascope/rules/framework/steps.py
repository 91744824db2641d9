"""The steps that yield hazards."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from msgspec import Struct

from cudascope.analysis import steps
from cudascope.analysis.context import Context
from cudascope.analysis.steps import Item
from cudascope.model.hazard import Confidence, Hazard
from cudascope.model.location import Location, RelatedLocation
from cudascope.program.files import Symbol
from cudascope.rules.registry import all_rules

Finder = Callable[..., Iterable[Hazard]]


class _Stored(Struct, array_like=True, gc=False):
    """A hazard, with its rule's id."""

    rule: str
    location: Location
    message: str
    targets: str
    holders: list[Symbol]
    subject: str
    cause: str
    facts: dict[str, str | int | bool]
    related: tuple[RelatedLocation, ...]
    confidence: Confidence | None
    condition: str
    option: str
    symbol: str
    members: list["_Stored"]


class HazardStep(steps.Step[Item, list[_Stored]]):
    result_type = list[_Stored]

    def find(self, item: Item) -> Iterable[Hazard]:
        raise NotImplementedError

    def run(self, item: Item) -> list[_Stored]:
        return list(map(self._stored, self.find(item)))

    @classmethod
    def hazards(
        cls, context: Context, items: Sequence[Item] | None = None, label: str = ""
    ) -> list[Hazard]:
        found = context.runner.results(cls, items, label)
        return [_restored(each) for _, stored in found for each in stored]

    def _stored(self, h: Hazard) -> _Stored:
        return _Stored(
            h.rule.id, h.location, h.message, " ".join(sorted(h.targets)),
            list(map(self.context.program.symbol, h.holders)), h.subject, h.cause, dict(h.facts),
            h.related, h.confidence, h.condition, h.option, h.symbol,
            list(map(self._stored, h.members)),
        )  # fmt: skip


def _restored(s: _Stored) -> Hazard:
    return Hazard(
        all_rules()[s.rule], s.location, s.message, _targets(s.targets),
        tuple([holder.id for holder in s.holders]), s.subject, s.cause, s.facts,
        s.related, s.confidence, s.condition, s.option, s.symbol, tuple(map(_restored, s.members)),
    )  # fmt: skip


@cache
def _targets(names: str) -> frozenset[str]:
    return frozenset(names.split())


#: A function's module and name, and the lists of symbols that it takes after the context.
_Call = tuple[str, str, list[list[Symbol]]]


class _Whole(HazardStep[_Call]):
    item_type = _Call

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # They publish what a finder may read, which must come before any job is recalled.
        self._apis = context.apis

    def find(self, item: _Call) -> Iterable[Hazard]:
        module, name, given = item
        find: Finder = getattr(import_module(module), name)
        return find(self.context, *given)


def as_one_job(context: Context, find: Finder, *given: list[Symbol]) -> list[Hazard]:
    """What a module's function finds. It suits one that is quick, or hard to split by file."""
    return _Whole.hazards(context, *_call(find, given))


def start(context: Context, work: type[steps.Step[Any, Any]] | Finder) -> None:
    """Starts a step, or a function that `as_one_job` will be asked for."""
    if isinstance(work, type):
        context.runner.start(work)
    else:
        context.runner.start(_Whole, *_call(work, ()))


def _call(find: Finder, given: Iterable[list[Symbol]]) -> tuple[list[_Call], str]:
    return [(find.__module__, find.__name__, list(given))], f"{find.__module__}.{find.__name__}"
