"""Sentences about a scan's coverage and its baseline, for the text and Markdown summaries."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from cudascope.model.assessment import Assessment, BlindSpot, Finding, Share
from cudascope.model.triage import Changes
from cudascope.render import words

_NAMED_FAILURES = 20
_LEFT_OUT = {
    "test": "tests",
    "example": "examples",
    "vendored": "vendored code",
    "unreached": "code that the entry doesn't reach",
    "excluded": "excluded files",
    "port": "sources of existing ports",
    "generated": "nvcc's output",
}
# Those that can hide the most come first.
_BLIND_SPOTS = {
    "check": ("check that failed", "checks that failed"),
    "skipped": ("skipped file", ""),
    "unread": ("GPU source that isn't read", "GPU sources that aren't read"),
    "submodule": ("absent submodule", ""),
    "unparsed": ("region that didn't parse", "regions that didn't parse"),
    "launch": ("unresolved launch", "unresolved launches"),
    "include": ("absent include", ""),
    "budget": ("kernel too large to follow", "kernels too large to follow"),
    "value": ("value that wasn't followed", "values that weren't followed"),
    "template-call": ("call through a template parameter", "calls through template parameters"),
}


def share(value: Share) -> str:
    return f"{value.count:,} ({words.percent(value.share)})"


def bound_parts(assessment: Assessment) -> str:
    summary = assessment.summary
    return (
        f"{share(summary.transfer_heavy)} transfer-heavy, {share(summary.readback)} readback, "
        f"{share(summary.hand_tuned_shared)} hand-tuned shared memory"
    )


def other_kernels(assessment: Assessment) -> str:
    languages = Counter(kernel.language for kernel in assessment.other_kernels)
    return ", ".join(
        words.count(number, f"{language[:1].upper()}{language[1:]} kernel")
        for language, number in sorted(languages.items())
    )


def left_out(assessment: Assessment) -> str:
    parts = []
    for part in assessment.coverage.left_out:
        kernels = f", {words.count(part.kernels, 'kernel')}" if part.kernels else ""
        size = words.count(part.files, "file") + kernels
        parts.append(f"{_LEFT_OUT.get(part.reason, part.reason)} ({size})")
    if others := other_kernels(assessment):
        parts.append(others)
    return "; ".join(parts)


def blind_spots(assessment: Assessment) -> list[BlindSpot]:
    order = {kind: rank for rank, kind in enumerate(_BLIND_SPOTS)}
    return sorted(assessment.coverage.blind_spots, key=lambda s: (order.get(s.kind, 0), s))


def blind_spot_counts(assessment: Assessment) -> str:
    kinds = Counter(spot.kind for spot in blind_spots(assessment))
    return ", ".join(
        words.count(number, *_BLIND_SPOTS.get(kind, (kind, ""))) for kind, number in kinds.items()
    )


def place(spot: BlindSpot) -> str:
    return f"{spot.file}:{spot.line}" if spot.line else spot.file


def change_counts(changes: Changes, new: int, minor: int) -> str:
    """`minor` counts the new findings that have no effect or too low a confidence to report."""
    aside = f" (and {minor:,} with no effect or low confidence)" if minor else ""
    fixed = len(changes.fixed)
    unseen = f", {changes.unseen:,} not covered by this scan" if changes.unseen else ""
    counts = f"{fixed:,} fixed, {changes.known:,} known{unseen}"
    return f"{words.count(new, 'new finding')}{aside}, {counts}"


def failing_places(failures: Sequence[Finding]) -> list[str]:
    """A line for each place, however many of the findings are there."""
    places: dict[str, Counter[str]] = defaultdict(Counter)
    for finding in failures:
        places[str(finding.location)][f"{finding.rule} ({words.effects(finding.effects)})"] += 1
    lines = [
        f"{at}: "
        + "; ".join(what + (f", {n} findings" if n > 1 else "") for what, n in said.items())
        for at, said in list(places.items())[:_NAMED_FAILURES]
    ]
    if rest := len(places) - len(lines):
        lines.append(f"and {words.count(rest, 'more place')}")
    return lines


def remaining(assessment: Assessment, changes: Changes) -> str:
    """`12 of 40 root causes; hip 3.1 of 10 tuned weeks`, less what the baseline can't tell."""
    parts = []
    if changes.causes_before:
        parts.append(
            f"{changes.causes_left:,} of {words.count(changes.causes_before, 'root cause')}"
        )
    weeks = [
        f"{target} {words.weeks(estimate.tuned.likely)} of {words.weeks(before)}"
        for target, estimate in assessment.estimates.items()
        if (before := changes.weeks_before.get(target))
    ]
    if weeks:
        parts.append(f"{', '.join(weeks)} tuned weeks")
    return "; ".join(parts)


def week_moves(assessment: Assessment, changes: Changes) -> str:
    moves = []
    for target, estimate in assessment.estimates.items():
        if (before := changes.weeks_before.get(target)) is not None:
            now = round(estimate.tuned.likely, 2)
            moved = f"{before:.2f} to {now:.2f} ({now - before:+.2f})"
            moves.append(f"{target} {'unchanged' if now == before else moved}")
    return ", ".join(moves)
