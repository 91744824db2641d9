"""The libraries and API names that the code uses, with their replacements per target."""

from collections import defaultdict
from collections.abc import Sequence

from cudascope.analysis import apis
from cudascope.analysis.context import Context
from cudascope.model.assessment import ApiUse, Library
from cudascope.targets import CORE_LIBRARIES, LIBRARIES, Target


def libraries(context: Context, targets: Sequence[Target]) -> tuple[Library, ...]:
    """The libraries first, most used first; then CUDA's own APIs."""
    program = context.program
    grouped: dict[str, dict[str, list[apis.ApiUse]]] = defaultdict(lambda: defaultdict(list))
    for use in context.apis.uses:
        if use.mask & program.compiled(use.frame.symbol, use.name.at) & context.conditions.cuda:
            grouped[use.api.library][use.api.name].append(use)
    found = [
        Library(
            id=key,
            title=LIBRARIES[key],
            replacements={target.name: target.library(key) for target in targets},
            names=tuple(_name(uses, targets) for _, uses in sorted(names.items())),
            option=min(
                program.option(u.frame.symbol, u.name.at) for uses in names.values() for u in uses
            ),
        )
        for key, names in grouped.items()
    ]
    found.sort(
        key=lambda each: (each.id in CORE_LIBRARIES, -sum(n.count for n in each.names), each.id)
    )
    return tuple(found)


def _name(uses: list[apis.ApiUse], targets: Sequence[Target]) -> ApiUse:
    first = uses[0]
    return ApiUse(
        name=first.api.name,
        library=first.api.library,
        count=len(uses),
        location=first.frame.symbol.locate(first.name.at, first.name.end),
        replacements={target.name: target.replacement(first.api) for target in targets},
    )
