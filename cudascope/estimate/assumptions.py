"""What an estimate assumes, and what would overturn each assumption."""

from collections.abc import Iterator, Sequence

from cudascope.estimate.credit import Credit
from cudascope.estimate.notes import some
from cudascope.estimate.rates import agent_hours
from cudascope.estimate.work import Cause, Work
from cudascope.model.estimate import LedgerRow, Uncertainty
from cudascope.targets import Target


def assumptions(
    work: Work,
    target: Target,
    rows: Sequence[LedgerRow],
    causes: Sequence[Cause],
    credit: Credit,
    known: Uncertainty,
) -> Iterator[tuple[str, str]]:
    if credit.ports:
        yield (
            "The existing port builds, passes its tests and is tuned",
            "A failing build on the hardware, or counterparts that do less than their names say",
        )
    yield (
        f"An engineer who knows this code and {target.short_title} does the work, with the "
        "hardware and with tests to compare against",
        "A team new to either, or code without tests: add the time to learn, or to write them",
    )
    yield _by_hand(target)
    yield _range(known)
    if others := [f"{target.family}:{n}" for n in target.hardware_names if n != target.hardware]:
        hardware = target.title.removeprefix(target.short_title).strip(" ()")
        yield f"The hardware is {hardware}", f"Other hardware: scan with {some(others)}"
    if total := sum(row.weeks for row in rows):
        share = sum(row.weeks for row in rows if row.basis == "assumed") / total
        yield (
            f"{share:.0%} of the tuned weeks rest on assumed rates, as all tuning does",
            "The time that the trial kernel takes",
        )
    if work.kernels:
        yield (
            "Every kernel is ported, and tuned for one kind of hardware",
            "A profile that shows only a few kernels to matter, or several GPUs to tune for",
        )
    if unverified := sorted({cause.first.rule for cause in causes if not cause.verified}):
        yield (
            f"Unverified facts about {target.short_title} hold, for {some(unverified)}",
            "The vendor's documentation, or a test on the hardware",
        )
    seen = sum(size.device_lines for size in work.assessment.sizes)
    if (others_lines := seen - sum(p.counts.get("device-line", 0) for p in work.pieces)) > 100:
        yield (
            f"The {others_lines:,} lines of device code that the kernels reach outside the counted "
            "files are libraries, to keep or swap and not to rewrite",
            "One that doesn't support the target: scan a folder that holds it, with `--all`",
        )
    if spots := len(work.assessment.coverage.blind_spots):
        yield (
            f"What the scan couldn't see hides no work (blind spots: {spots:,})",
            "Kernels or library calls in those places",
        )


def _range(known: Uncertainty) -> tuple[str, str]:
    whole = f"The range is {known.factor:.1f} times either way"
    if known.records:
        return (
            f"{whole}. {known.assumed:.1f} times is assumed, and no record removes it",
            "Remaining items that are unlike the finished ones",
        )
    basis = "and all of that is assumed"
    if known.from_data > 1:
        basis = (
            f"of which timed ports bear out {known.from_data:.1f} times until the code runs "
            "correctly. The rest is assumed, as is the whole range for tuning"
        )
    return (
        f"{whole}, {basis}",
        "What finished plan items took: record it under `done` in the config",
    )


def _by_hand(target: Target) -> tuple[str, str]:
    hours = agent_hours()
    measured = (
        f"{hours['ports']:.0f} HIP ports by coding agents first passed after a median of "
        f"{hours['median']:.0f} hour, and four in five after {hours['low']:.1f} to "
        f"{hours['high']:.0f} hours, without tuning or review"
    )
    unknown = "" if target.family == "hip" else ". Nothing is known for other targets"
    return "People write the port by hand", f"Agents draft it: {measured}{unknown}"
