"""What a reader should know about an estimate, and what it assumes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cudascope.estimate.rates import Rates
from cudascope.estimate.work import BELIEF, Cause, Work
from cudascope.model.assessment import Assessment, ExistingPort
from cudascope.model.estimate import LedgerRow
from cudascope.model.hazard import Confidence, Effect
from cudascope.targets import Target

_NAMED = 3
#: Optional code that costs less than this share of the total isn't worth a note.
_NOTABLE = 0.03
#: Fewer root causes than this can be read one by one.
_MANY = 10


def notes(
    work: Work,
    rates: Rates,
    rows: Sequence[LedgerRow],
    causes: Sequence[Cause],
    port: ExistingPort | None,
    misfits: Mapping[str, str],
    uncovered: int,
) -> Iterator[str]:
    """The most surprising first."""
    if not rows:
        yield nothing_counted(work.assessment)
        return
    if port and port.kind == "hipified":
        yield f"{port.reason} That saves some set-up"
    elif port:
        covered = "all" if port.coverage > 0.995 else f"about {port.coverage:.0%}"
        apart = (
            f". It doesn't cover Python and Triton code, whose {uncovered:,} root "
            f"{'cause is' if uncovered == 1 else 'causes are'} priced in full"
        )
        yield (
            f"A port exists. {port.reason} It appears to cover {covered} of the CUDA "
            f"code, and that part is priced as a build and a review{apart if uncovered else ''}"
        )
    yield from _doubles(causes)
    if 0 < rates.largest < work.gpu_lines:
        yield (
            f"With {work.gpu_lines:,} GPU lines (device code, and host lines that mention CUDA), "
            f"this is larger than any port that the model was fitted on ({rates.largest:,}), so "
            "the weeks are an extrapolation"
        )
    if rates.basis("debug") == "assumed" and "debug" not in rates.changed:
        yield "No timed port is known, so all of the weeks are assumed"
    total = len(work.kernels)
    if total and rates.style in ("loops", "tiles"):
        shape = "regular loops" if rates.style == "loops" else "tiles"
        yield f"Kernels whose shape fits {shape}: {total - len(misfits):,} of {total:,}"
    yield from _optional(rows)
    if total and rates.unified_memory:
        yield _unified_memory(work)
    if rates.changed:
        yield f"The cost model sets {_some([f'{rates.family}.{k}' for k in sorted(rates.changed)])}"


def nothing_counted(assessment: Assessment) -> str:
    coverage = assessment.coverage
    unread = coverage.unjudged or [spot for spot in coverage.blind_spots if spot.kind == "unread"]
    if files := sorted({spot.file for spot in unread if spot.kind != "check"}):
        more = f" and {len(files) - 1:,} more" if files[1:] else ""
        return f"The GPU code in {files[0]}{more} wasn't read, so the cost of a port is unknown"
    if any(part.files or part.kernels for part in assessment.coverage.left_out):
        return "All of the CUDA code is outside the scope, so none of it is priced"
    return "No CUDA code was found, so there is nothing to port"


def _doubles(causes: Sequence[Cause]) -> Iterator[str]:
    sure = BELIEF[Confidence.MEDIUM]
    blocked = [cause.first for cause in causes if cause.beliefs.get(Effect.BLOCKED, 0) >= sure]
    doubles = sum(f.rule == "double-arithmetic" or f.facts.get("type") == "double" for f in blocked)
    # These are the priced causes, which the screen folds, so a count of them would not match it.
    if doubles >= _MANY and 2 * doubles > len(blocked):
        part = "All" if doubles == len(blocked) else "Most"
        yield (
            f"{part} of the blocked root causes are doubles, and take one decision: "
            "whether float is precise enough, or else to emulate doubles or keep them on the CPU"
        )


def _optional(rows: Sequence[LedgerRow]) -> Iterator[str]:
    weeks: dict[str, float] = defaultdict(float)
    for row in rows:
        weeks[row.option] += row.weeks
    total = sum(weeks.values())
    weeks.pop("", None)
    if (optional := sum(weeks.values())) > max(_NOTABLE * total, 0.05):
        names = _some(sorted(weeks, key=lambda option: -weeks[option]))
        yield f"{optional / total:.0%} of the tuned weeks go to optional code, behind {names}"


def _unified_memory(work: Work) -> str:
    kernels = work.assessment.kernels
    distinct = {id(kernel.copies): kernel.copies for kernel in kernels}.values()
    uploads = {copy.location for copies in distinct for copy in copies if copy.to_device}
    waits = {id(copies) for copies in distinct if any(not copy.to_device for copy in copies)}
    waiting = sum(id(kernel.copies) in waits for kernel in kernels)
    total, free = len(kernels), len(kernels) - len(work.bound)
    tiled = sum(kernel.hand_tuned_shared for kernel in kernels)
    parts: list[str] = []
    for number, one, many in (
        (free, "stays correct and fast as it is", "stay correct and fast as they are"),
        (waiting, "must wait where a copy did", "must wait where a copy did"),
        (tiled, "needs its tiles resized", "need their tiles resized"),
    ):
        if number:
            whole = "" if parts else f" of {total:,} kernel{'s' * (total != 1)}"
            parts.append(f"{number:,}{whole} {one if number == 1 else many}")
    if uploads:
        parts.append(f"{len(uploads):,} upload{'s' * (len(uploads) != 1)} can be deleted")
    listed = " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
    return f"With unified memory, {listed or 'the copies can go'}"


def assumptions(
    work: Work, target: Target, rows: Sequence[LedgerRow], causes: Sequence[Cause], ported: bool
) -> Iterator[tuple[str, str]]:
    if ported:
        yield (
            "The existing port builds, passes its tests and is tuned",
            "A failing build on the hardware, or kernels that it leaves out",
        )
    yield (
        f"An engineer who knows this code and {target.short_title} does the work, with the "
        "hardware and with tests to compare against",
        "A team new to either, or code without tests: add the time to learn, or to write them",
    )
    if others := [f"{target.family}:{n}" for n in target.hardware_names if n != target.hardware]:
        hardware = target.title.removeprefix(target.short_title).strip(" ()")
        yield f"The hardware is {hardware}", f"Other hardware: scan with {_some(others)}"
    if total := sum(row.weeks for row in rows):
        share = sum(row.weeks for row in rows if row.basis == "assumed") / total
        yield (
            f"{share:.0%} of the tuned weeks rest on assumed rates, as all tuning does",
            "The time that the trial kernel takes; put it in a cost model",
        )
    if work.kernels:
        yield (
            "Every kernel is ported, and tuned for one kind of hardware",
            "A profile that shows only a few kernels to matter, or several GPUs to tune for",
        )
    if unverified := sorted({cause.first.rule for cause in causes if not cause.verified}):
        yield (
            f"Unverified facts about {target.short_title} hold, for {_some(unverified)}",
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


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(f"`{name}`" for name in names[:_NAMED]) + more
