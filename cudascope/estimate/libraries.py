"""Prices libraries by how many of their functions are used, not by how often."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from math import hypot
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.assess.inventory import is_gap
from cudascope.estimate.charges import Charge, Heading, literal
from cudascope.estimate.credit import Credit, Left
from cudascope.estimate.rates import Rates, kernel_libraries
from cudascope.estimate.work import BREAKS, REPEAT, Work, gpu_lines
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
#: The size of a name that sets up, declares or is a utility, beside one that does the work.
#: Sizes add up as squares, so four of these count as one.
_MINOR = 0.5


class _Call(NamedTuple):
    finding: Finding
    name: str
    breaks: bool
    left: Left
    is_utility: bool

    @property
    def size(self) -> float:
        is_minor = self.is_utility or self.finding.facts["role"] != "work"
        return self.left.share * (_MINOR if is_minor else 1.0)


def libraries(work: Work, target: Target, rates: Rates, credit: Credit) -> Iterator[Charge]:
    for library, findings in work.library_calls.items():
        utilities = kernel_libraries().get(library)
        judged = (f for f in findings if target.name in f.verdicts)
        calls = [_call(finding, target.name, credit, utilities or ()) for finding in judged]
        calls = [call for call in calls if call.left.share]
        if not calls:
            continue
        title, new = LIBRARIES[library], target.library(library)
        weight, cause = rates.weight(library), calls[0].finding.cause
        heading = Heading(_item(title, new), _RATES[new.status], "library", cause, topic=library)
        yield from _by_option(work, heading, calls, weight)
        if utilities is not None:
            # None of its names carries over, so a row for those that don't would charge them twice.
            if rates.shipped("rewrite") or rates.values["rewrite"]:
                yield from _rewriting(work, title, calls, credit)
        elif gaps := [call for call in calls if is_gap(call.finding, target)]:
            item = literal(title) + ": {n} name{s} with no direct counterpart"
            yield from _by_option(
                work, replace(heading, item=item, rate="library.gap"), gaps, weight
            )
        if weight >= _TUNED_FROM:
            item = f"Tune what replaces {literal(title)}"
            yield Charge(
                replace(heading, item=item, rate="tune.library", phase="tune"),
                weight * min(1.0, sum(_sizes(calls).values()) / _TUNED_NAMES),
                [call.finding.location for call in calls],
                work.union(call.left.kernels for call in calls),
                min(call.finding.option for call in calls),
                cause=cause,
            )


def _call(finding: Finding, target: str, credit: Credit, utilities: Sequence[str]) -> _Call:
    breaks, name = finding.verdicts[target].effect in BREAKS, str(finding.facts["name"])
    left = (credit.faults if breaks else credit.routine).of(finding.kernels, (finding.location,))
    return _Call(finding, name, breaks, left, _is_among(name, tuple(utilities)))


@lru_cache(maxsize=4096)
def _is_among(name: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def _sizes(calls: Sequence[_Call]) -> dict[str, float]:
    """For each name, the most that is left of the work on any of its calls."""
    return {call.name: call.size for call in sorted(calls, key=lambda call: call.size)}


def _rewriting(work: Work, title: str, calls: Sequence[_Call], credit: Credit) -> Iterator[Charge]:
    """The kernels that use more of a library than its utilities, and their helpers."""
    users = set(work.union(call.left.kernels for call in calls if not call.is_utility))
    item = f"Rewrite the device code that is built on {literal(title)}: {{n}} line{{s}}"
    heading = Heading(item, "rewrite", "device")
    for piece in (piece for piece in work.pieces if not users.isdisjoint(piece.kernels)):
        places, lines = (piece.location,), gpu_lines(piece)
        left = credit.faults.of(piece.kernels, places)
        quantity = lines * left.share * (REPEAT if work.is_repeat(piece) else 1.0)
        yield Charge(heading, quantity, places, left.kernels, piece.option, lines, is_fault=True)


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
        names |= {name: max(each, names.get(name, 0)) for name, each in _sizes(group).items()}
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
