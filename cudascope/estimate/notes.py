"""What a reader should know about an estimate."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cudascope.estimate.credit import Credit
from cudascope.estimate.memory import STAYS_FAST
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import BELIEF, Cause, Work
from cudascope.model.assessment import Assessment, ExistingPort, Kernel
from cudascope.model.estimate import KernelEstimate, LedgerRow, Uncertainty
from cudascope.model.hazard import Confidence, Effect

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
    credit: Credit,
    ports: Sequence[ExistingPort],
    verdicts: Mapping[str, KernelEstimate],
    known: Uncertainty,
    unknown_items: Sequence[str],
) -> Iterator[str]:
    """The most surprising first. `ports` has those too that `credit` sets aside."""
    if not (rows or known.records):
        yield nothing_counted(work.assessment)
        return
    if unknown_items:
        yield (
            f"The plan prices no item {some(unknown_items)}, so its record under `done` is not "
            "used. Correct its name, or give its `planned` weeks"
        )
    if known.records:
        yield (
            f"{known.records:,} finished item{'s give' if known.records > 1 else ' gives'} a pace "
            f"of {known.pace:.2f} times the planned weeks, which prices what remains"
        )
    if credit.ports:
        yield _existing_port(work, causes, credit)
    elif ports:
        yield _no_saving(ports)
    elif credit.hipified:
        is_saved = credit.setup_left(work.assessment.kernels, credit.hipified.files) < 1
        yield credit.hipified.reason + " That saves some set-up" * is_saved
    yield from _other_kernels(work.assessment, rates)
    yield from _doubles(causes)
    if 0 < rates.largest < work.gpu_lines:
        yield (
            f"With {work.gpu_lines:,} GPU lines (device code, and host lines that mention CUDA), "
            f"this is larger than any port that the model was fitted on ({rates.largest:,}), so "
            "the weeks are an extrapolation"
        )
    if rates.basis("debug") == "assumed" and "debug" not in rates.changed:
        yield "No timed port is known, so all of the weeks are assumed"
    waiting = [work.kernels[id] for id, verdict in verdicts.items() if not verdict.ported]
    if waiting and rates.style in ("loops", "tiles"):
        shape = "regular loops" if rates.style == "loops" else "tiles"
        fitting = sum(verdicts[kernel.id].fits for kernel in waiting)
        yield (
            f"Kernels that fit {shape}, and reach nothing wrong or blocked: "
            f"{fitting:,} of {len(waiting):,}"
        )
    yield from _optional(rows)
    if waiting and rates.unified_memory:
        yield _unified_memory(waiting, verdicts)
    if rates.changed:
        yield f"The cost model sets {some([f'{rates.family}.{k}' for k in sorted(rates.changed)])}"


def nothing_counted(assessment: Assessment) -> str:
    coverage = assessment.coverage
    unread = coverage.unjudged or [spot for spot in coverage.blind_spots if spot.kind == "unread"]
    if files := sorted({spot.file for spot in unread if spot.kind != "check"}):
        more = f" and {len(files) - 1:,} more" if files[1:] else ""
        return f"The GPU code in {files[0]}{more} wasn't read, so the cost of a port is unknown"
    if any(part.files or part.kernels for part in assessment.coverage.left_out):
        return "All of the CUDA code is outside the scope, so none of it is priced"
    return "No CUDA code was found, so there is nothing to port"


def _existing_port(work: Work, causes: Sequence[Cause], credit: Credit) -> str:
    lacking = [kernel for kernel in work.kernels.values() if not credit.is_ported(kernel.id)]
    parts = [
        "Some of the code is ported" if 2 * len(lacking) > len(work.kernels) else "A port exists"
    ]
    parts += (port.reason.removesuffix(".") for port in credit.ports)
    if lacking and len(lacking) == len(work.kernels):
        parts[0] = "A port has begun, and covers no kernel yet"
    elif lacking:
        lacking.sort(key=lambda kernel: -work.lines[kernel.id])
        names = some([kernel.name for kernel in lacking])
        parts.append(f"It lacks {len(lacking):,} of {len(work.kernels):,} kernels: {names}")
    if any(cause.breaks and cause.live.share for cause in causes):
        parts.append("What is still wrong or blocked is priced in full")
    return ". ".join(parts)


def _no_saving(ports: Sequence[ExistingPort]) -> str:
    reasons = " ".join(port.reason for port in ports)
    return (
        f"{reasons} That saves no work, so the weeks are from scratch. If other code stands in "
        "for the kernels, list them under `ported` in the config"
    )


def _other_kernels(assessment: Assessment, rates: Rates) -> Iterator[str]:
    counts = Counter(k.language for k in assessment.other_kernels if k.language not in rates.runs)
    if total := counts.total():
        languages = listed([name[:1].upper() + name[1:] for name, _ in counts.most_common()])
        yield (
            f"The weeks leave out {total:,} kernel{'s' * (total != 1)} in {languages}. Any that "
            "this target doesn't run must be ported too"
        )


def _doubles(causes: Sequence[Cause]) -> Iterator[str]:
    sure = BELIEF[Confidence.MEDIUM]
    blocked = [
        cause.first
        for cause in causes
        if cause.live.share and cause.beliefs.get(Effect.BLOCKED, 0) >= sure
    ]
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
        names = some(sorted(weeks, key=lambda option: -weeks[option]))
        yield f"{optional / total:.0%} of the tuned weeks go to optional code, behind {names}"


def _unified_memory(kernels: Sequence[Kernel], verdicts: Mapping[str, KernelEstimate]) -> str:
    distinct = {id(kernel.copies): kernel.copies for kernel in kernels}.values()
    uploads = {copy.location for copies in distinct for copy in copies if copy.to_device}
    waits = {id(copies) for copies in distinct if any(not copy.to_device for copy in copies)}
    waiting = sum(id(kernel.copies) in waits for kernel in kernels)
    total, broken = len(kernels), sum(not verdicts[kernel.id].fits for kernel in kernels)
    free = sum(not k.memory_model_bound and STAYS_FAST in verdicts[k.id].notes for k in kernels)
    tiled = sum(kernel.own_tiles for kernel in kernels)
    parts: list[str] = []
    for number, one, many in (
        (free, "stays correct and fast as it is", "stay correct and fast as they are"),
        (broken, "is wrong or blocked", "are wrong or blocked"),
        (waiting, "must wait where a copy did", "must wait where a copy did"),
        (tiled, "needs its tiles resized", "need their tiles resized"),
    ):
        if number:
            whole = "" if parts else f" of {total:,} kernel{'s' * (total != 1)}"
            parts.append(f"{number:,}{whole} {one if number == 1 else many}")
    if uploads:
        parts.append(f"{len(uploads):,} upload{'s' * (len(uploads) != 1)} can be deleted")
    return f"With unified memory, {listed(parts) or 'the copies can go'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(f"`{name}`" for name in names[:_NAMED]) + more
