"""Merges what the instances of kernels found, by place."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.model.hazard import Confidence, Effect, Hazard
from cudascope.model.location import Location, RelatedLocation


def by_place(context: Context, hazards: Iterable[Hazard]) -> Iterator[Hazard]:
    """At each place, each target gets the worst hazard of a rule that any instance has there."""
    places: dict[Hashable, list[Hazard]] = {}
    for hazard in distinct(hazards):
        places.setdefault((hazard.rule, hazard.location, hazard.cause), []).append(hazard)
    for group in places.values():
        group.sort(key=lambda hazard: _severity(context, hazard))
        alike: dict[Hashable, list[Hazard]] = {}
        taken: frozenset[str] = frozenset()
        for hazard in group:
            own = replace(hazard, targets=hazard.targets - taken)
            taken |= own.targets
            kind = (hazard.confidence, *hazard.facts.items())
            alike.setdefault(kind if own.targets else next(iter(alike), kind), []).append(own)
        yield from map(joined, alike.values())


def distinct(hazards: Iterable[Hazard]) -> list[Hazard]:
    """One for those that differ only in their targets, their users and their related places."""
    groups: dict[Hashable, list[Hazard]] = {}
    for each in hazards:
        key = (each.rule, each.location, each.cause, each.message, each.confidence)
        groups.setdefault((*key, *each.facts.items()), []).append(each)
    return [joined(group) for group in groups.values()]


def joined(group: Sequence[Hazard]) -> Hazard:
    """The first, with the targets, holders and related places of all."""
    first = group[0]
    return replace(
        first,
        targets=first.targets.union(*(each.targets for each in group)),
        holders=tuple(dict.fromkeys(holder for each in group for holder in each.holders)),
        related=one_per_line((place for each in group for place in each.related), first.location),
    )


def one_per_line(places: Iterable[RelatedLocation], own: Location) -> tuple[RelatedLocation, ...]:
    """The first place on each line but the hazard's own."""
    by_line: dict[tuple[str, int], RelatedLocation] = {}
    for each in places:
        by_line.setdefault((each.location.file, each.location.line), each)
    by_line.pop((own.file, own.line), None)
    return tuple(by_line.values())


def _severity(context: Context, hazard: Hazard) -> tuple[int, int, int]:
    effects = context.effects(hazard.rule, hazard.facts)
    badness = sum(len(Effect) - effect.rank for effect in effects if effect)
    size = hazard.facts.get("bytes", 0)
    return -badness, (hazard.confidence or Confidence.HIGH).rank, -int(size)
