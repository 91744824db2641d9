"""The lines that are written by hand: a sum of counts, each with its weight."""

from collections.abc import Sequence

from cudascope.estimate.charges import Charge, Heading, Phase
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Cause, Work
from cudascope.model.estimate import Basis

MEASURES = ("device-line", "device-cuda-line", "host-line", "kernel", "launch")

_ITEMS = {
    "kernel": "Write the kernels and their launches: about {n} line{s}",
    "repeat": "Write the near-identical kernels: about {n} line{s}",
    "helpers": "Write the device helpers: about {n} line{s}",
    "host": "Write the host code: about {n} line{s}",
}


def writing(work: Work, causes: Sequence[Cause], rates: Rates) -> list[Charge]:
    """Their quantities add up to `changed_lines`."""
    weights = {measure: rates.values.get(f"lines.{measure}", 0.0) for measure in MEASURES}
    headings = {}
    for kind, item in _ITEMS.items():
        rate = "repeated-line" if kind == "repeat" else "line"
        phase: Phase = "host" if kind == "host" else "device"
        headings[kind] = Heading(item, rate, phase, basis=_basis(rates, rate))
    charges = []
    for piece in work.pieces:
        lines = sum([weights[measure] * count for measure, count in piece.counts.items()])
        is_repeat = piece.kind == "kernel" and piece.kernels[0] in work.repeats
        heading = headings["repeat" if is_repeat else piece.kind]
        charges.append(
            Charge(heading, lines, (piece.location,), piece.kernels, piece.option, lines)
        )
    return charges


def _basis(rates: Rates, pace: str) -> Basis:
    """That of the weights of the lines, unless the pace of writing them is a mere assumption."""
    if rates.basis(pace) == "assumed" or any(key.startswith("lines.") for key in rates.changed):
        return "assumed"
    return rates.basis("lines.device-line")
