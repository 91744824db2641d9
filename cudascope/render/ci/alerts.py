"""What the gate and the CI formats report: root causes that have an effect and are sure enough."""

import posixpath
from collections.abc import Mapping

from msgspec import Struct

from cudascope.model.assessment import Assessment, Finding, worst_effects
from cudascope.model.hazard import Confidence, Effect

_ROLES = {"work": 0, "set-up": 1, "declaration": 2}


class Alert(Struct, frozen=True):
    """The reportable findings of one root cause, worst first."""

    findings: tuple[Finding, ...]
    effect: Effect
    effects: Mapping[str, Effect]
    kernels: tuple[str, ...]

    @property
    def lead(self) -> Finding:
        return self.findings[0]


def alerts(assessment: Assessment, min_confidence: Confidence) -> list[Alert]:
    """Worst first."""
    found = []
    for cause in assessment.causes:
        ranked = [
            (worst, finding)
            for finding in cause.findings
            if finding.confidence.rank <= min_confidence.rank and (worst := finding.worst)
        ]
        if not ranked:
            continue
        ranked.sort(key=lambda pair: (pair[0].rank, prominence(pair[1]), pair[1].location))
        findings = tuple(finding for _, finding in ranked)
        kernels = tuple(sorted({kernel for finding in findings for kernel in finding.kernels}))
        found.append(Alert(findings, ranked[0][0], worst_effects(findings), kernels))
    return sorted(found, key=lambda alert: alert.effect.rank)


def prominence(finding: Finding) -> tuple[int, int]:
    """Among findings of one effect, the surest leads, and a library's work before its set-up."""
    return finding.confidence.rank, _ROLES.get(str(finding.facts.get("role")), 0)


def failing(found: list[Alert], threshold: Effect) -> list[Finding]:
    """The findings that trip a gate set at `threshold`."""
    return [
        finding
        for alert in found
        for finding in alert.findings
        if (worst := finding.worst) and worst.rank <= threshold.rank
    ]


def repository_path(assessment: Assessment, file: str) -> str:
    return posixpath.normpath(assessment.prefix + file)
