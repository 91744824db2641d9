"""`scan --format gitlab`: a Code Quality report."""

from collections.abc import Sequence

from cudascope.model.assessment import Assessment
from cudascope.model.hazard import Effect
from cudascope.render import words
from cudascope.render.ci.alerts import Alert, repository_path
from cudascope.render.escape import printable
from cudascope.render.jsontext import dumps

_SEVERITIES = {
    Effect.WRONG: "critical",
    Effect.BLOCKED: "major",
    Effect.SLOW: "minor",
    Effect.MANUAL: "info",
}


def render(assessment: Assessment, alerts: Sequence[Alert]) -> str:
    """The format has no related locations, so each finding is an issue of its own."""
    return dumps([
        {
            "description": printable(
                f"{words.sentence(finding.message)} ({words.effects(finding.effects)})"
            ),
            "check_name": finding.rule,
            "fingerprint": finding.fingerprint,
            "severity": _SEVERITIES[finding.worst or alert.effect],
            "location": {
                "path": repository_path(assessment, finding.location.file),
                "lines": {"begin": finding.location.line},
            },
        }
        for alert in alerts
        for finding in alert.findings
    ])  # fmt: skip
