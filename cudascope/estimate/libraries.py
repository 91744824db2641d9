"""Prices libraries by how many of their functions are used, not by how often."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import hypot
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.assess.inventory import is_gap
from cudascope.estimate.charges import Charge, Heading, literal
from cudascope.estimate.credit import Credit, Left
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import BREAKS, Work
from cudascope.model.assessment import Finding, Replacement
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


class _Call(NamedTuple):
    finding: Finding
    name: str
    breaks: bool
    left: Left


def libraries(work: Work, target: Target, rates: Rates, credit: Credit) -> Iterator[Charge]:
    for library, findings in work.library_calls.items():
        judged = (_call(f, target.name, credit) for f in findings if target.name in f.verdicts)
        calls = [call for call in judged if call.left.share]
        if not calls:
            continue
        title, new = LIBRARIES[library], target.library(library)
        weight, cause = rates.weight(library), calls[0].finding.cause
        heading = Heading(_item(title, new), _RATES[new.status], "library", cause, topic=library)
        yield from _by_option(work, heading, calls, weight)
        if gaps := [call for call in calls if is_gap(call.finding, target)]:
            item = literal(title) + ": {n} name{s} with no direct counterpart"
            yield from _by_option(
                work, replace(heading, item=item, rate="library.gap"), gaps, weight
            )
        if weight >= _TUNED_FROM:
            item = f"Tune what replaces {literal(title)}"
            yield Charge(
                replace(heading, item=item, rate="tune.library", phase="tune"),
                weight * min(1.0, sum(_shares(calls).values()) / _TUNED_NAMES),
                [call.finding.location for call in calls],
                work.union(call.left.kernels for call in calls),
                min(call.finding.option for call in calls),
                cause=cause,
            )


def _call(finding: Finding, target: str, credit: Credit) -> _Call:
    breaks = finding.verdicts[target].effect in BREAKS
    left = (credit.faults if breaks else credit.routine).of(finding.kernels, (finding.location,))
    return _Call(finding, str(finding.facts["name"]), breaks, left)


def _shares(calls: Sequence[_Call]) -> dict[str, float]:
    """For each name, the most that is left of the work on any of its calls."""
    return {call.name: call.left.share for call in sorted(calls, key=lambda c: c.left.share)}


def _item(title: str, new: Replacement) -> str:
    if new.status in ("none", "unknown"):
        text = f"Replace {title}, which has no {'known ' * (not new.verified)}counterpart"
    else:
        text = f"Move {title} to {new.name}{' (unverified)' * (not new.verified)}"
    return literal(text) + ": {n} name{s}"


def _by_option(
    work: Work, heading: Heading, calls: Sequence[_Call], weight: float
) -> Iterator[Charge]:
    """Optional code pays only for the names that it adds."""
    groups: dict[str, list[_Call]] = defaultdict(list)
    for call in calls:
        groups[call.finding.option].append(call)
    names: dict[str, float] = {}
    for option, group in sorted(groups.items()):
        count, size = len(names), hypot(*names.values())
        names |= {name: max(share, names.get(name, 0)) for name, share in _shares(group).items()}
        yield Charge(
            heading,
            weight * (hypot(*names.values()) - size),
            [call.finding.location for call in group],
            work.union(call.left.kernels for call in group),
            option,
            len(names) - count,
            heading.cause,
            any(call.breaks for call in group),
        )
