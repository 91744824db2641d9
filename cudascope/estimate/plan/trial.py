"""The kernel to port first."""

from collections.abc import Mapping, Sequence
from math import sqrt

from cudascope.estimate.plan.ids import without_part
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Work
from cudascope.model.assessment import Kernel
from cudascope.model.estimate import KernelEstimate
from cudascope.model.settings import Done

#: A trial gains nothing by being shorter than this.
_TRIAL_LINES = 40
#: Less work than this, half a day, says little of a team's pace.
_TRIAL_WEEKS = 0.1


def trial_kernel(
    work: Work, verdicts: Mapping[str, KernelEstimate], rates: Rates, records: Sequence[Done]
) -> str:
    """The one that meets the most of the port's difficulties for its size, short of a rewrite.

    A recorded trial stays the trial, though its fixes have made another kernel the better choice.
    """
    recorded = {without_part(record.item)[0] for record in records}
    for id, kernel in work.kernels.items() if recorded else ():
        if f"trial:{id}" in recorded or f"trial:{kernel.name}" in recorded:
            return id

    def merit(kernel: Kernel) -> tuple[bool, bool, bool, bool, bool, float]:
        priced = verdicts[kernel.id]
        # A short kernel may be a shell round much more, and its weeks show that.
        weeks = rates.weeks(priced.quantities, shipped=True)
        size = sqrt(max(work.lines[kernel.definition or kernel.id], _TRIAL_LINES) * (1 + weeks))
        lessons = 10 + min(priced.risk, 70) + 5 * (kernel.shared_memory + kernel.warp_intrinsics)
        is_usual = (not priced.ported, bool(kernel.launches), not kernel.option)
        return *is_usual, priced.verdict != "rewrite", weeks >= _TRIAL_WEEKS, lessons / size

    return max(work.assessment.kernels, key=merit).id if verdicts else ""
