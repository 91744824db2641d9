"""Risk scores: how much stands between a plain translation and a port that works."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from cudascope.estimate.credit import Credit
from cudascope.estimate.work import Cause
from cudascope.model.assessment import Kernel

#: Points for a kernel's traits, on the scale of `Cause.points`.
_HAND_TUNED, _TRANSFER, _MISFIT = 2.0, 1.0, 6.0
#: The points that score 50.
_KERNEL_HALF, _TARGET_HALF = 10.0, 50.0


def kernel_risk(kernel: Kernel, rules: Iterable[float], misfit: bool, credit: Credit) -> int:
    """`rules` has the points of the worst cause of each rule that the kernel reaches."""
    traits = _HAND_TUNED * kernel.hand_tuned_shared + _TRANSFER * (kernel.transfer != "none")
    total = sum(rules) * credit.faults.of_kernel(kernel.id)
    total += (traits + _MISFIT * misfit) * credit.routine.of_kernel(kernel.id)
    return _score(total, _KERNEL_HALF)


def target_risk(
    causes: Sequence[Cause], kernels: Sequence[Kernel], misfits: Mapping[str, str], credit: Credit
) -> int:
    left = credit.routine.of_kernel
    series = [
        *_by_rule(causes),
        [_HAND_TUNED * left(kernel.id) for kernel in kernels if kernel.hand_tuned_shared],
        [_TRANSFER * left(kernel.id) for kernel in kernels if kernel.transfer != "none"],
        [_MISFIT * left(id) for id in misfits],
    ]
    return _score(_points(sorted(each, reverse=True) for each in series), _TARGET_HALF)


def _by_rule(causes: Sequence[Cause]) -> list[list[float]]:
    groups: dict[str, list[float]] = defaultdict(list)
    for cause in causes:
        groups[cause.first.rule].append(cause.points * cause.left.share)
    return list(groups.values())


def _points(series: Iterable[Sequence[float]]) -> float:
    """The nth of a series counts 1/n, so that variety weighs more than size."""
    return sum(value / rank for each in series for rank, value in enumerate(each, 1))


def _score(total: float, half: float) -> int:
    return round(100 * total / (total + half))
