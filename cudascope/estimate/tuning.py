"""Prices the work on whole kernels: reshaping them, debugging them and making them fast."""

from collections.abc import Iterable, Iterator, Sequence
from math import sqrt

from cudascope.estimate.charges import Charge, Heading, diminish
from cudascope.estimate.fixes import LEARNING, PIPELINES
from cudascope.estimate.work import Cause, Work
from cudascope.model.assessment import Kernel

#: The lines of the kernel that the rates are for. Others go by the square root of their size.
_ORDINARY_LINES = 40
#: What a near-identical kernel costs, beside the first of its family.
_REPEAT = 0.25
#: The more kernels there are, the fewer of them matter to the run time.
_FOCUS = 0.3

_DEBUG = Heading("Test against CUDA's results and debug: {n} GPU line{s}", "debug", "debug")
_RESHAPE = Heading("Redesign {n} kernel{s} whose shape doesn't fit", "reshape", "device")
_KERNEL = Heading("Profile {n} kernel{s} and tune launch sizes", "tune.kernel", "tune")
_SHARED = Heading("Retile the shared memory of {n} kernel{s}", "tune.shared", "tune")
_TRANSFER = Heading("Rework the copies and waits around {n} kernel{s}", "tune.transfer", "tune")
_WARP = Heading("Retune warp-level code: {n} root cause{s}", "tune.warp", "tune")
_MATRIX = Heading("Rebuild matrix and copy pipelines: {n} root cause{s}", "tune.matrix", "tune")
_RETUNED = ((_WARP, ("warp-intrinsic", "warp-size", "warp-sync")), (_MATRIX, PIPELINES))


def debugging(work: Work) -> Iterator[Charge]:
    """Grows with the square root of the size, as the durations of real ports do."""
    sizes = []
    for piece in work.pieces:
        lines = piece.counts.get("device-line", 0) + piece.counts.get("host-line", 0)
        is_repeat = piece.kind == "kernel" and piece.kernels[0] in work.repeats
        sizes.append((piece, lines, lines * _REPEAT if is_repeat else lines))
    total = sum(size for _, _, size in sizes)
    each = sqrt(total / 1000) / total if total else 0.0
    for piece, lines, size in sizes:
        yield Charge(_DEBUG, each * size, (piece.location,), piece.kernels, piece.option, lines)


def reshaping(work: Work, misfits: Iterable[str]) -> list[Charge]:
    return _per_kernel(work, _RESHAPE, [work.kernels[key] for key in misfits])


def tuning(work: Work, causes: Sequence[Cause]) -> Iterator[Charge]:
    kernels = work.assessment.kernels
    yield from _per_kernel(work, _KERNEL, kernels)
    yield from _per_kernel(work, _SHARED, [k for k in kernels if k.hand_tuned_shared])
    yield from _per_kernel(work, _TRANSFER, [k for k in kernels if k.transfer != "none"])
    for heading, categories in _RETUNED:
        charges = [
            Charge(heading, max(c.beliefs.values()), c.locations, c.kernels, c.option)
            for c in causes
            if c.first.category in categories
        ]
        yield from diminish(charges, [1.0] * len(charges), LEARNING)


def _per_kernel(work: Work, heading: Heading, kernels: Sequence[Kernel]) -> list[Charge]:
    """A family's largest member is paid for in full, whether or not it is the first."""
    charges, seen = [], set()
    for kernel in sorted(kernels, key=lambda kernel: -kernel.lines):
        family = kernel.family or kernel.id
        size = sqrt(kernel.lines / _ORDINARY_LINES) * (_REPEAT if family in seen else 1.0)
        seen.add(family)
        charges.append(
            Charge(heading, size, (kernel.location,), work.alone[kernel.id], kernel.option)
        )
    return diminish(charges, [1.0] * len(charges), _FOCUS)
