"""Each kernel's row in the table, and the evidence that the row opens to."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from cudascope.model.assessment import Assessment, Kernel
from cudascope.model.estimate import KernelEstimate
from cudascope.model.hazard import Effect
from cudascope.render.report.evidence import KernelEvidence, ReachedFindings, View
from cudascope.render.report.ledger import cheapest_first
from cudascope.render.report.picture import Picture, pictures

_UNPRICED = KernelEstimate(weeks=0, risk=0, verdict="translate")


class Trait(NamedTuple):
    key: str
    label: str


class Limits(NamedTuple):
    """`causes` is per kernel and view. `parts` counts all boxes and steps of evidence."""

    kernels: int
    causes: int
    parts: int


class Row(NamedTuple):
    """`effects` has the worst sure effect per target."""

    kernel: Kernel
    traits: list[Trait]
    costs: Mapping[str, KernelEstimate]
    effects: Mapping[str, Effect]
    evidence: KernelEvidence
    pictures: list[Picture]

    @property
    def worst(self) -> list[Effect | None]:
        """In the order of the targets."""
        return [self.effects.get(target) for target in self.costs]

    @property
    def risks(self) -> list[int]:
        """Highest first."""
        return sorted((cost.risk for cost in self.costs.values()), reverse=True)


TRAITS = (
    Trait("staged", "transfer-heavy"),
    Trait("readback", "readback"),
    Trait("tuned", "hand-tuned shared memory"),
    Trait("shared", "shared memory"),
    Trait("warp", "warp intrinsics"),
    Trait("width", "hardcoded warp size"),
    Trait("unlaunched", "no launch found"),
)


def kernel_rows(
    assessment: Assessment,
    views: Sequence[View],
    limits: Limits,
    linked: Mapping[str, Set[str]],
) -> list[Row]:
    """The costliest kernels. `linked` has the root causes that link to each, by its id.

    Once the room is used up, a kernel has no picture, and only those causes as its evidence.
    """
    reached = ReachedFindings(assessment, views)
    estimates = assessment.estimates
    costs = {
        kernel.id: {t: e.kernels.get(kernel.id, _UNPRICED) for t, e in estimates.items()}
        for kernel in assessment.kernels
    }
    order = cheapest_first(estimates)
    # Rounded, so that a last-digit difference between machines can't change the order.
    ranked = sorted(
        assessment.kernels, key=lambda k: [-round(costs[k.id][t].weeks, 6) for t in order]
    )
    rows, room = [], limits.parts
    for kernel in ranked[: limits.kernels]:
        required = linked.get(kernel.id, frozenset())
        found = reached.evidence(kernel, limits.causes if room > 0 else 0, required)
        drawn = pictures(assessment, kernel, found) if room > 0 else []
        room -= sum(len(picture.nodes) for picture in drawn)
        room -= sum(len(e.way) + 2 for e in found.entries if e.finding.cause not in required)
        effects = reached.sure_effects(kernel)
        rows.append(Row(kernel, _traits(kernel), costs[kernel.id], effects, found, drawn))
    return rows


def _traits(kernel: Kernel) -> list[Trait]:
    holds = {
        kernel.transfer: True,
        "tuned" if kernel.hand_tuned_shared else "shared": kernel.shared_memory
        or kernel.hand_tuned_shared,
        "warp": kernel.warp_intrinsics,
        "width": kernel.hardcoded_warp_size,
        "unlaunched": not kernel.launches,
    }
    return [trait for trait in TRAITS if holds.get(trait.key)]
