"""Each kernel's row in the table, and the evidence that the row opens to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cudascope.model.assessment import Assessment, Finding, Kernel, worst_effects
from cudascope.model.estimate import KernelEstimate
from cudascope.model.hazard import Confidence, Effect
from cudascope.model.location import RelatedLocation
from cudascope.render.report.causes import severity
from cudascope.render.report.picture import Hazard, Picture, draw

#: Root causes that one kernel's evidence lists.
_HAZARDS = 10
_UNPRICED = KernelEstimate(weeks=0, risk=0, verdict="translate")


class Trait(NamedTuple):
    key: str
    label: str


class Detail(NamedTuple):
    """`omitted` counts the root causes that the kernel reaches beyond `hazards`."""

    hazards: list[Hazard]
    omitted: int
    picture: Picture


class Row(NamedTuple):
    """`effects` has the worst sure effect per target. `detail` is None past the size limit."""

    kernel: Kernel
    traits: list[Trait]
    costs: Mapping[str, KernelEstimate]
    effects: Mapping[str, Effect]
    detail: Detail | None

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


def kernel_rows(assessment: Assessment, most: int, room: int) -> list[Row]:
    """The `most` costliest kernels. Details are added until their nodes and steps fill `room`."""
    reached: dict[str, list[Finding]] = defaultdict(list)
    # Suppressed findings still shape the profile and the weeks, so they are evidence too.
    for finding in sorted((*assessment.findings, *assessment.hidden), key=severity):
        for kernel_id in finding.kernels:
            reached[kernel_id].append(finding)
    estimates = assessment.estimates
    costs = {
        kernel.id: {t: e.kernels.get(kernel.id, _UNPRICED) for t, e in estimates.items()}
        for kernel in assessment.kernels
    }
    # Rounded, so that a last-digit difference between machines can't change the order.
    ranked = sorted(
        assessment.kernels, key=lambda k: [-round(cost.weeks, 6) for cost in costs[k.id].values()]
    )
    rows = []
    for kernel in ranked[:most]:
        findings = reached[kernel.id]
        detail = _detail(assessment, kernel, findings) if room > 0 else None
        if detail:
            room -= len(detail.picture.nodes) + sum(len(h.way) + 2 for h in detail.hazards)
        effects = worst_effects(f for f in findings if f.confidence is not Confidence.LOW)
        rows.append(Row(kernel, _traits(kernel), costs[kernel.id], effects, detail))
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


def _detail(assessment: Assessment, kernel: Kernel, findings: Sequence[Finding]) -> Detail:
    causes: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        causes[finding.cause].append(finding)
    hazards = [
        Hazard(number, group[0], worst_effects(group), _way(assessment, kernel, group[0]))
        for number, group in enumerate(_varied(list(causes.values())), 1)
    ]
    picture = draw(kernel, *assessment.evidence.near(kernel.id), hazards)
    return Detail(hazards, len(causes) - len(hazards), picture)


def _way(assessment: Assessment, kernel: Kernel, finding: Finding) -> list[RelatedLocation]:
    """Labels such as `calls helper` become bare names."""
    between = assessment.evidence.chain(kernel.id, finding)[1:-1]
    return [RelatedLocation(step.location, step.label.split(" ", 1)[-1]) for step in between]


def _varied(causes: list[list[Finding]]) -> list[list[Finding]]:
    """Each target's worst cause; then the worst of all, each rule once before any twice."""
    if len(causes) <= _HAZARDS:
        return causes
    turns: dict[str, int] = defaultdict(int)
    worst: dict[str, tuple[bool, int, int]] = {}
    keyed = []
    for position, group in enumerate(causes):
        lead = group[0]
        is_minor = severity(lead)[0]
        for target, effect in worst_effects(group).items():
            key = (is_minor, effect.rank, position)
            worst[target] = min(key, worst.get(target, key))
        keyed.append((is_minor, turns[lead.rule], position))
        turns[lead.rule] += 1
    ranked = dict.fromkeys(key[2] for key in (*worst.values(), *sorted(keyed)))
    return [causes[position] for position in sorted(list(ranked)[:_HAZARDS])]
