"""What the gate and the CI formats report: root causes that have an effect and are sure enough."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence

from msgspec import Struct

from cudascope.model.assessment import Assessment, BlindSpot, Finding, worst_effects
from cudascope.model.hazard import Confidence, Effect
from cudascope.render.overview import place

_NAMED_SPOTS = 20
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
    # Findings share their tuples of kernels, which can be long, so unions go by identity.
    unions: dict[frozenset[int], tuple[str, ...]] = {}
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
        reached = {id(finding.kernels): finding.kernels for finding in findings}
        if (key := frozenset(reached)) not in unions:
            unions[key] = tuple(sorted(set[str]().union(*reached.values())))
        found.append(Alert(findings, ranked[0][0], worst_effects(findings), unions[key]))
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


def name_unjudged(spots: Sequence[BlindSpot]) -> list[str]:
    """A line for each thing that the gate couldn't judge, and one on how to leave it out."""
    lines = [
        f"not judged: {spot.reason}"
        if spot.kind == "check"
        else f"not judged: {place(spot)}: {spot.reason}"
        for spot in spots[:_NAMED_SPOTS]
    ]
    if len(spots) > len(lines):
        lines.append(f"and {len(spots) - len(lines):,} more")
    if files := [spot.file for spot in spots if spot.kind != "check"]:
        glob = shlex.quote(re.sub(r"[][]", r"\\\g<0>", f"./{files[0]}"))
        lines.append(f"To leave a file out, add --exclude {glob}, or `exclude` in the config.")
    if any(spot.kind == "check" for spot in spots):
        lines.append("To leave a check out, name its rules with --ignore.")
    return lines


def repository_path(assessment: Assessment, file: str) -> str:
    return posixpath.normpath(assessment.ci_prefix + file)
