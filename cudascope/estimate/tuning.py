"""Prices the work on whole kernels: reshaping them, debugging them and making them fast."""

from collections.abc import Iterable, Iterator, Sequence
from math import sqrt

from cudascope.estimate.charges import Charge, Heading, diminish
from cudascope.estimate.credit import Credit
from cudascope.estimate.fixes import LEARNING, PIPELINES
from cudascope.estimate.work import Cause, Work, gpu_lines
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


def debugging(work: Work, credit: Credit) -> Iterator[Charge]:
    """Grows with the square root of the size, as the durations of real ports do."""
    sizes = []
    for piece in work.pieces:
        left = credit.routine.of(piece.kernels, (piece.location,))
        is_repeat = piece.kind == "kernel" and piece.kernels[0] in work.repeats
        # The share is squared, so that half of the work left is half of the weeks.
        size = gpu_lines(piece) * (_REPEAT if is_repeat else 1.0) * left.share**2
        sizes.append((piece, left.kernels, size))
    total = sum(size for _, _, size in sizes)
    each = sqrt(total / 1000) / total if total else 0.0
    for piece, kernels, size in sizes:
        yield Charge(
            _DEBUG, each * size, (piece.location,), kernels, piece.option, gpu_lines(piece)
        )


def reshaping(work: Work, misfits: Iterable[str], credit: Credit) -> list[Charge]:
    return _per_kernel(work, credit, _RESHAPE, [work.kernels[key] for key in misfits])


def tuning(work: Work, causes: Sequence[Cause], credit: Credit) -> Iterator[Charge]:
    kernels = work.assessment.kernels
    yield from _per_kernel(work, credit, _KERNEL, kernels)
    yield from _per_kernel(work, credit, _SHARED, [k for k in kernels if k.hand_tuned_shared])
    yield from _per_kernel(work, credit, _TRANSFER, [k for k in kernels if k.transfer != "none"])
    for heading, categories in _RETUNED:
        charges = [
            Charge(
                heading,
                c.left.share * max(c.beliefs.values()),
                c.locations,
                c.left.kernels,
                c.option,
                cause=c.first.cause,
            )
            for c in causes
            if c.first.category in categories
        ]
        yield from diminish(charges, [1.0] * len(charges), LEARNING)


def _per_kernel(
    work: Work, credit: Credit, heading: Heading, kernels: Sequence[Kernel]
) -> list[Charge]:
    """A family's dearest member is paid for in full, whether or not it is the first."""
    left = credit.routine.of_kernel
    sizes = {k.id: sqrt(work.lines[k.id] / _ORDINARY_LINES) * left(k.id) for k in kernels}
    charges, seen = [], set()
    for kernel in sorted(kernels, key=lambda kernel: -sizes[kernel.id]):
        family = kernel.family or kernel.id
        size = sizes[kernel.id] * (_REPEAT if family in seen else 1.0)
        seen.add(family)
        charges.append(
            Charge(heading, size, (kernel.location,), work.alone[kernel.id], kernel.option)
        )
    return diminish(charges, [1.0] * len(charges), _FOCUS)
