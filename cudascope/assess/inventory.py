"""The libraries and API names that the code uses, with their replacements per target."""

from collections import defaultdict
from collections.abc import Sequence

from cudascope.analysis.apis.uses import ApiPlace
from cudascope.analysis.context import Context
from cudascope.model.assessment import ApiUse, Library
from cudascope.targets import CORE_LIBRARIES, LIBRARIES, Target


def libraries(context: Context, targets: Sequence[Target]) -> tuple[Library, ...]:
    """The libraries first, most used first; then CUDA's own APIs."""
    grouped: dict[str, dict[str, list[ApiPlace]]] = defaultdict(lambda: defaultdict(list))
    for place in context.apis.places:
        if place.mask & context.conditions.cuda:
            grouped[place.api.library][place.api.name].append(place)
    found = [
        Library(
            id=key,
            title=LIBRARIES[key],
            replacements={target.name: target.library(key) for target in targets},
            names=tuple(_name(places, targets) for _, places in sorted(names.items())),
            option=_option(context, [place for places in names.values() for place in places]),
        )
        for key, names in grouped.items()
    ]
    found.sort(
        key=lambda each: (each.id in CORE_LIBRARIES, -sum(n.count for n in each.names), each.id)
    )
    return tuple(found)


def _option(context: Context, places: list[ApiPlace]) -> str:
    options = []
    for place in places:
        options.append(context.program.option(place.symbol, place.at))
        if not options[-1]:
            break
    return min(options)


def _name(places: list[ApiPlace], targets: Sequence[Target]) -> ApiUse:
    first = places[0]
    return ApiUse(
        name=first.api.name,
        library=first.api.library,
        count=len(places),
        location=first.symbol.locate(first.at, first.end),
        replacements={target.name: target.replacement(first.api) for target in targets},
    )
