"""Numbers and lists, worded the same way in every output."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from cudascope.model.assessment import Finding
from cudascope.model.estimate import Estimate, Range
from cudascope.model.hazard import Effect
from cudascope.model.location import Location

EFFECT_MEANINGS = {
    Effect.WRONG: "builds, then gives wrong results or hangs",
    Effect.BLOCKED: "doesn't build or launch, or has no counterpart",
    Effect.SLOW: "works, and needs retuning",
    Effect.MANUAL: "takes a routine edit or a library swap",
}


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for most."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def weeks(value: float) -> str:
    """No more digits than an estimate can bear."""
    if value < 0.05:
        return "<0.1" if value > 0 else "0"
    return f"{value:.1f}" if value < 9.95 else f"{value:,.0f}"


def week_range(span: Range) -> str:
    low, high = weeks(span.low), weeks(span.high)
    return weeks(span.likely) + ("" if low == high else f" ({low} to {high})")


def tied_weeks(estimate: Estimate) -> str:
    """The part of the tuned weeks that goes to the kernels tied to NVIDIA's memory model."""
    return f"{weeks(estimate.memory_model_bound.likely)} of {weeks(estimate.tuned.likely)} weeks"


def some(names: Sequence[str], most: int) -> str:
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def runs(numbers: Iterable[int]) -> str:
    """`1, 2, 4 to 9`."""
    parts = []
    for _, group in groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in group]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return ", ".join(parts)


def distinct_lines(locations: Iterable[Location]) -> list[Location]:
    return list({(location.file, location.line): location for location in locations}.values())


def places(locations: Iterable[Location], most: int) -> str:
    """`a.cu:3, 8; b.cu:1`, for the first `most` lines."""
    distinct = [(location.file, location.line) for location in distinct_lines(locations)]
    listed = "; ".join(
        f"{file}:{', '.join(str(line) for _, line in group)}"
        for file, group in groupby(sorted(distinct[:most]), key=lambda place: place[0])
    )
    return f"{listed} and {len(distinct) - most:,} more" if len(distinct) > most else listed


def first_sentence(text: str) -> str:
    return re.split(r"(?<=[.?!]) (?=[A-Z`])", text, maxsplit=1)[0]


def sentence(text: str) -> str:
    text = text.strip()
    return text if not text or text.endswith((".", "?", "!")) else text + "."


def effects(by_target: Mapping[str, Effect]) -> str:
    """`wrong on hip; blocked on sycl, metal`, worst first."""
    return "; ".join(f"{effect} on {', '.join(on)}" for effect, on in by_effect(by_target))


def by_effect(by_target: Mapping[str, Effect]) -> Iterable[tuple[Effect, list[str]]]:
    for effect in Effect:
        if targets := [target for target, value in by_target.items() if value == effect]:
            yield effect, targets


def fixes(finding: Finding) -> list[tuple[str, str]]:
    """Each distinct fix with the targets that it is for, those of the worst effect first."""
    targets: dict[str, list[str]] = defaultdict(list)
    for _, affected in by_effect(finding.effects):
        for target in affected:
            if (verdict := finding.verdicts[target]).fix:
                caveat = "" if verdict.verified else " (Unverified.)"
                targets[sentence(verdict.fix) + caveat].append(target)
    return [(", ".join(names), fix) for fix, names in targets.items()]
