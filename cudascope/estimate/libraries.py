"""Prices libraries by how many of their functions are used, not by how often."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt

from cudascope.estimate.charges import Charge, Heading, literal
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Work
from cudascope.model.assessment import Finding, Replacement
from cudascope.model.hazard import Effect
from cudascope.targets import LIBRARIES, Target

_RATES = {
    "available": "library.swap",
    "similar": "library.adapt",
    "none": "library.replace",
    "unknown": "library.replace",
}
#: A library that weighs less is tooling or a header, with nothing to tune.
_TUNED_FROM = 1.0
#: With fewer names than this, the code does little more than open the library.
_TUNED_NAMES = 5


def libraries(work: Work, target: Target, rates: Rates) -> Iterator[Charge]:
    for library, findings in work.library_calls.items():
        calls = [finding for finding in findings if target.name in finding.verdicts]
        if not calls:
            continue
        title, new = LIBRARIES[library], target.library(library)
        weight, cause = rates.weight(library), calls[0].cause
        heading = Heading(_item(title, new), _RATES[new.status], "library", cause)
        yield from _by_option(work, heading, calls, weight)
        if new.status in ("available", "similar"):
            lacking = (Effect.WRONG, Effect.BLOCKED)
            gaps = [
                call
                for call in calls
                if call.verdicts[target.name].priced_as in lacking
                or target.is_gap(str(call.facts["name"]))
            ]
            item = literal(title) + ": {n} name{s} with no direct counterpart"
            yield from _by_option(
                work, Heading(item, "library.gap", "library", cause), gaps, weight
            )
        if weight >= _TUNED_FROM:
            yield Charge(
                Heading(f"Tune what replaces {literal(title)}", "tune.library", "tune", cause),
                weight * min(1.0, len({call.facts["name"] for call in calls}) / _TUNED_NAMES),
                [call.location for call in calls],
                work.union(call.kernels for call in calls),
                min(call.option for call in calls),
                cause=cause,
            )


def _item(title: str, new: Replacement) -> str:
    if new.status in ("none", "unknown"):
        text = f"Replace {title}, which has no {'known ' * (not new.verified)}counterpart"
    else:
        text = f"Move {title} to {new.name}{' (unverified)' * (not new.verified)}"
    return literal(text) + ": {n} name{s}"


def _by_option(
    work: Work, heading: Heading, calls: Sequence[Finding], weight: float
) -> Iterator[Charge]:
    """Optional code pays only for the names that it adds."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for call in calls:
        groups[call.option].append(call)
    names: set[object] = set()
    for option, group in sorted(groups.items()):
        before = len(names)
        names.update(call.facts["name"] for call in group)
        yield Charge(
            heading,
            weight * (sqrt(len(names)) - sqrt(before)),
            [call.location for call in group],
            work.union(call.kernels for call in group),
            option,
            len(names) - before,
            heading.cause,
        )
