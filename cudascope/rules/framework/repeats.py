"""Folds similar hazards into one, with related locations, so that nothing is said many times."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard
from cudascope.model.location import RelatedLocation

#: If more definitions than this in one file have similar hazards, the file gets a single one.
_CROWD = 6


def fold(
    context: Context,
    hazards: Iterable[Hazard],
    kind: Callable[[Hazard], Hashable] = lambda hazard: "",
    *,
    crowd: int = _CROWD,
) -> Iterator[Hazard]:
    """One hazard for those of a kind in a definition, or in a file with a crowd of them.

    The first in the given order stands for the rest, and the fact `places` counts their lines.
    Hazards that any target treats differently stay apart.
    """
    files: dict[Hashable, dict[int, list[Hazard]]] = defaultdict(lambda: defaultdict(list))
    for hazard in hazards:
        if hazard.targets:
            verdict = hazard.targets, hazard.confidence, context.effects(hazard.rule, hazard.facts)
            key = (hazard.rule, hazard.location.file, hazard.option, verdict, kind(hazard))
            files[key][hazard.holders[0]].append(hazard)
    for definitions in files.values():
        if len(definitions) > crowd:
            yield _joined([each for group in definitions.values() for each in group], "this file")
        else:
            for group in definitions.values():
                name = group[0].symbol.rpartition("::")[2]
                yield _joined(group, f"`{name}`" if name else "this file")


def fold_by_cause(context: Context, hazards: list[Hazard]) -> Iterator[Hazard]:
    """A `merge` for rules whose one edit is repeated all over a file."""
    return fold(context, hazards, lambda hazard: hazard.cause, crowd=3)


def first_on_each_line(hazards: Iterable[Hazard]) -> Iterator[Hazard]:
    """The first of the equal hazards on each line, since one edit fixes them all."""
    seen = set()
    for each in hazards:
        key = (each.location.file, each.location.line, each.message, each.targets, each.holders)
        if key not in seen:
            seen.add(key)
            yield each


def _joined(group: Sequence[Hazard], where: str) -> Hazard:
    first, *rest = group
    if not rest:
        return first
    lines = {each.location.line: each for each in reversed(group)}
    others = [each for line, each in sorted(lines.items()) if each is not first]
    own = [RelatedLocation(each.location, _label(each)) for each in others]
    inherited = (step for each in group for step in each.related)
    related = list(dict.fromkeys((*first.related, *own, *inherited)))
    more = (
        f"{len(others):,} more lines in {where} go"
        if others[1:]
        else f"One more line in {where} goes"
    )
    return replace(
        first,
        message=f"{first.message} {more} with it." if others else first.message,
        holders=tuple(dict.fromkeys(holder for each in group for holder in each.holders)),
        related=tuple(related),
        facts={**first.facts, "places": len(lines)},
        members=tuple(group),
    )


def _label(hazard: Hazard) -> str:
    name = hazard.facts.get("name") or hazard.facts.get("instruction")
    return f"`{name}`" if name else "also here"
