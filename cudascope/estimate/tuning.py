"""Prices the work on whole kernels: reshaping them, debugging them and making them fast."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import sqrt

from cudascope.estimate.charges import Charge, Heading, diminish
from cudascope.estimate.credit import Credit
from cudascope.estimate.fixes import IN_PROFILE, LEARNING, PIPELINES
from cudascope.estimate.rates import Rates
from cudascope.estimate.tiles import SLOW_TILE, tile_shares
from cudascope.estimate.work import REPEAT, Cause, Work, gpu_lines
from cudascope.model.hazard import Effect
from cudascope.model.location import Location

#: The lines of the kernel that the rates are for. Others go by the square root of their size.
_ORDINARY_LINES = 40
#: The more kernels there are, the fewer of them matter to the run time.
_FOCUS = 0.3
#: The weight of the cause that `tune.matrix` is for: tensor-core code. A lighter one costs less.
_MATRIX_WEIGHT = 5.0
#: The categories and rules whose code is tuned for a warp's width.
_WARP_LEVEL = frozenset(
    {"warp-intrinsic", "warp-size", "warp-synchronous", "unsynced-shared-exchange"}
)

_DEBUG = Heading("Test against CUDA's results and debug: {n} GPU line{s}", "debug", "debug")
_RESHAPE = Heading("Redesign {n} kernel{s} whose shape doesn't fit", "reshape", "device")
_KERNEL = Heading("Profile {n} kernel{s} and tune launch sizes", "tune.kernel", "tune")
_SHARED = Heading("Retile the shared memory of {n} kernel{s}", "tune.shared", "tune")
_TILE_SIZES = Heading("Tune the tile sizes of {n} kernel{s}", "tune.shared", "tune")
_TRANSFER = Heading("Rework the copies and waits around {n} kernel{s}", "tune.transfer", "tune")
_WARP = Heading("Retune warp-level code: {n} root cause{s}", "tune.warp", "tune")
_MATRIX = Heading("Rebuild matrix and copy pipelines: {n} root cause{s}", "tune.matrix", "tune")


def debugging(work: Work, credit: Credit) -> Iterator[Charge]:
    """Grows with the square root of the size, as the durations of real ports do."""
    sizes = []
    for piece in work.pieces:
        left = credit.routine.of(piece.kernels, (piece.location,))
        # The share is squared, so that half of the work left is half of the weeks.
        size = gpu_lines(piece) * (REPEAT if work.is_repeat(piece) else 1.0) * left.share**2
        sizes.append((piece, left.kernels, size))
    total = sum(size for _, _, size in sizes)
    each = sqrt(total / 1000) / total if total else 0.0
    for piece, kernels, size in sizes:
        yield Charge(
            _DEBUG, each * size, (piece.location,), kernels, piece.option, gpu_lines(piece)
        )


def reshaping(work: Work, misfits: Iterable[str], credit: Credit) -> list[Charge]:
    return _per_kernel(work, credit, _RESHAPE, dict.fromkeys(misfits, 1.0))


def tuning(work: Work, causes: Sequence[Cause], rates: Rates, credit: Credit) -> Iterator[Charge]:
    covered = _priced_by_profile(causes)
    for charge in _per_kernel(work, credit, _KERNEL, dict.fromkeys(work.kernels, 1.0)):
        charge.covers = covered.get(charge.kernels[0], ())
        yield charge
    tiles = tile_shares(work, causes)
    for charge in _per_kernel(work, credit, _TILE_SIZES, tiles):
        if tiles[charge.kernels[0]] > SLOW_TILE:
            charge.heading = _SHARED
        yield charge
    copying = {id: 1.0 for id, kernel in work.kernels.items() if kernel.transfer != "none"}
    yield from _per_kernel(work, credit, _TRANSFER, copying)
    warp_level = (c for c in causes if not _WARP_LEVEL.isdisjoint((c.first.rule, c.first.category)))
    yield from _per_cause(_WARP, ((cause, 1.0) for cause in warp_level))
    pipelines = (cause for cause in causes if cause.first.category in PIPELINES)
    weighed = ((c, rates.weight(c.first.rule, c.first.category)) for c in pipelines)
    yield from _per_cause(_MATRIX, ((c, min(w / _MATRIX_WEIGHT, 1.0)) for c, w in weighed))


def _priced_by_profile(causes: Sequence[Cause]) -> dict[str, list[str]]:
    """The slow causes that the kernels' own rows pay for, each under one of its kernels."""
    found: dict[str, list[str]] = defaultdict(list)
    for cause in causes:
        if cause.first.rule in IN_PROFILE and Effect.SLOW in cause.beliefs:
            for kernel in cause.routine.kernels[:1]:
                found[kernel].append(cause.first.cause)
    return found


def _per_cause(heading: Heading, weighed: Iterable[tuple[Cause, float]]) -> list[Charge]:
    charges = [
        Charge(
            heading,
            weight * cause.left.share * max(cause.beliefs.values()),
            cause.locations,
            cause.left.kernels,
            cause.option,
            cause=cause.first.cause,
        )
        for cause, weight in weighed
    ]
    return diminish(charges, [1.0] * len(charges), LEARNING)


def _per_kernel(
    work: Work, credit: Credit, heading: Heading, shares: Mapping[str, float]
) -> list[Charge]:
    """`shares` says how much of the work each kernel needs.

    A family's dearest member is paid for in full, whether or not it is the first.
    """
    left = {id: share * credit.routine.of_kernel(id) for id, share in shares.items()}
    sizes = {id: _size(work.lines[id]) * share for id, share in left.items()}
    cores = _core_sizes(work, left)
    charges, seen = [], set()
    for id in sorted(sizes, key=lambda id: -sizes[id]):
        kernel = work.kernels[id]
        family = kernel.family or id
        size = sizes[id] * (REPEAT if family in seen else 1.0) + cores.get(id, 0.0)
        seen.add(family)
        charges.append(Charge(heading, size, (kernel.location,), work.alone[id], kernel.option))
    return diminish(charges, [1.0] * len(charges), _FOCUS)


def _core_sizes(work: Work, left: Mapping[str, float]) -> dict[str, float]:
    """What a long helper adds to the size of a shell around it. One kernel pays for each helper."""
    dearest: dict[Location, tuple[str, float]] = {}
    for id, share in left.items():
        if core := work.cores.get(id):
            more = share * (_size(core.longest) - _size(work.lines[id]))
            if more > dearest.get(core.location, ("", 0.0))[1]:
                dearest[core.location] = (id, more)
    return dict(dearest.values())


def _size(lines: int) -> float:
    return sqrt(lines / _ORDINARY_LINES)
