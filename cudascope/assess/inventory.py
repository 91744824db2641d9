"""The libraries and API names that the code uses, with their replacements per target."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from cudascope.analysis.apis.uses import ApiPlace
from cudascope.analysis.context import Context
from cudascope.model.assessment import ApiUse, Finding, Library
from cudascope.model.hazard import Effect
from cudascope.targets import CORE_LIBRARIES, LIBRARIES, Target


def libraries(
    context: Context, targets: Sequence[Target], priced: Iterable[Finding]
) -> tuple[Library, ...]:
    """The libraries first, most used first; then CUDA's own APIs."""
    grouped: dict[str, dict[str, list[ApiPlace]]] = defaultdict(lambda: defaultdict(list))
    for place in context.apis.places:
        if place.mask & context.conditions.cuda:
            grouped[place.api.library][place.api.name].append(place)
    calls: dict[object, list[Finding]] = defaultdict(list)
    for finding in priced:
        if finding.rule == "library-call":
            calls[finding.facts["name"]].append(finding)
    found = [
        Library(
            id=key,
            title=LIBRARIES[key],
            replacements={target.name: target.library(key) for target in targets},
            names=tuple(
                _name(context, places, targets, calls[name])
                for name, places in sorted(names.items())
            ),
            option=_option(context, [place for places in names.values() for place in places]),
        )
        for key, names in grouped.items()
    ]
    found.sort(
        key=lambda each: (each.id in CORE_LIBRARIES, -sum(n.count for n in each.names), each.id)
    )
    return tuple(found)


def is_gap(call: Finding, target: Target) -> bool:
    """Whether a library call is left over once the rest has moved to the library's counterpart."""
    verdict = call.verdicts.get(target.name)
    if not verdict or target.library(str(call.facts["library"])).status in ("none", "unknown"):
        return False
    lacking = (Effect.WRONG, Effect.BLOCKED)
    return verdict.priced_as in lacking or target.is_gap(str(call.facts["name"]))


def _option(context: Context, places: list[ApiPlace]) -> str:
    options = []
    for place in places:
        options.append(context.program.option(place.symbol, place.at))
        if not options[-1]:
            break
    return min(options)


def _name(
    context: Context, places: list[ApiPlace], targets: Sequence[Target], calls: list[Finding]
) -> ApiUse:
    first = places[0]
    if first.api.library in CORE_LIBRARIES:
        masks = {place.mask for place in places}
        compiled = {name for mask in masks for name in context.conditions.targets(mask)}
        gaps = [t for t in targets if t.name in compiled and t.is_gap(first.api.name)]
    else:
        gaps = [t for t in targets if any(is_gap(call, t) for call in calls)]
    return ApiUse(
        name=first.api.name,
        library=first.api.library,
        count=len(places),
        location=first.symbol.locate(first.at, first.end),
        replacements={target.name: target.replacement(first.api) for target in targets},
        gap_on=frozenset(target.name for target in gaps),
    )
