"""The lines that are written by hand: a sum of counts, each with its weight."""

from collections.abc import Iterator, Mapping, Sequence
from math import log
from typing import NamedTuple

from cudascope.estimate.charges import Charge, Heading, Phase
from cudascope.estimate.credit import Credit, Left
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Cause, Work
from cudascope.model.hazard import Effect
from cudascope.model.location import Location

#: What a text search could count, and what takes the analysis. docs/estimate.md defines them.
PLAIN_MEASURES = ("device-line", "device-cuda-line", "host-line", "kernel", "launch")
MEASURES = (
    *PLAIN_MEASURES, "parameter", "thread-helper", "shared-array", "barrier", "warp-call",
    "group-call", "block-call", "atomic", "intrinsic", "stream-call", "library-name",
    "template-call", "fault", "rare-feature",
)  # fmt: skip

#: Too few measured ports use these for a weight to be fitted.
_RARE = frozenset({"inline-ptx", "tensor-core", "async-copy", "texture", "dynamic-parallelism"})
#: Between these numbers of lines that mention CUDA, a benchmark shades into an application.
_BENCHMARK, _APPLICATION = 80, 320

_ITEMS = {
    "kernel": "Write the kernels and their launches",
    "repeat": "Write the near-identical kernels",
    "helpers": "Write the device helpers",
    "host": "Write the host code",
    "fault": "Edit the lines that break",
    "rare-feature": "Restate assembly, matrix, texture and other special code",
}


class Part(NamedTuple):
    """Something to write. `kind` is a key of `_ITEMS`."""

    kind: str
    counts: Mapping[str, float]
    locations: Sequence[Location]
    left: Left
    option: str

    @property
    def unreached_lines(self) -> float:
        """Helpers that no kernel calls, as in a copied header, need no dispatch or build."""
        is_unreached = self.kind == "helpers" and not self.left.kernels
        return self.counts.get("device-line", 0) if is_unreached else 0


def parts(work: Work, causes: Sequence[Cause], credit: Credit) -> Iterator[Part]:
    for piece in work.pieces:
        kind: str = "repeat" if work.is_repeat(piece) else piece.kind
        places = (piece.location,)
        yield Part(
            kind, piece.counts, places, credit.routine.of(piece.kernels, places), piece.option
        )
    for cause in causes:
        category = cause.first.category
        if category in _RARE:
            edited = (belief for effect, belief in cause.beliefs.items() if effect != Effect.SLOW)
            kind, count = "rare-feature", max(edited, default=0.0) * len(cause.locations)
        else:
            kind, count = "fault", cause.broken_lines * (category != "build")
        if count:
            yield Part(kind, {kind: count}, cause.locations, cause.left, cause.option)


def application_share(cuda_lines: float) -> float:
    """0 for the size of a benchmark and 1 for that of an application, which takes more edits."""
    size = log(max(cuda_lines, 1) / _BENCHMARK) / log(_APPLICATION / _BENCHMARK)
    return min(max(size, 0.0), 1.0)


def writing(work: Work, causes: Sequence[Cause], rates: Rates, credit: Credit) -> list[Charge]:
    """Their quantities add up to `changed_lines`."""
    share = application_share(work.cuda_lines)
    scale = rates.values["lines.application"] ** share
    weights = {name: scale * rates.values.get(f"lines.{name}", 0.0) for name in MEASURES}
    per_line = share * rates.values["lines.application-line"]
    headings = {kind: _heading(kind, rates) for kind in _ITEMS}
    charges = []
    for part in parts(work, causes, credit):
        kind, counts, locations, left, option = part
        size = counts.get("device-line", 0) + counts.get("host-line", 0) - part.unreached_lines
        lines = left.share * (per_line * size + sum(weights[m] * n for m, n in counts.items()))
        charges.append(Charge(headings[kind], lines, locations, left.kernels, option, lines))
    return charges


def _heading(kind: str, rates: Rates) -> Heading:
    """The basis is that of the lines' weights, unless the pace of writing is a mere assumption."""
    pace = "repeated-line" if kind == "repeat" else "line"
    basis = rates.basis(f"lines.{kind if kind in ('fault', 'rare-feature') else 'device-line'}")
    if rates.basis(pace) == "assumed" or any(key.startswith("lines.") for key in rates.changed):
        basis = "assumed"
    phase: Phase = "host" if kind == "host" else "device"
    return Heading(_ITEMS[kind] + ": about {n} line{s}", pace, phase, basis=basis)
