"""`scan --format concise`: a line for each finding, as editors expect of a compiler."""

import posixpath
from collections.abc import Sequence

from cudascope.render import words
from cudascope.render.ci.alerts import Alert
from cudascope.render.escape import log_safe, printable


def render(alerts: Sequence[Alert], folder: str) -> str:
    """`folder` is the way from the reader's folder to the scanned one."""
    findings = (finding for alert in alerts for finding in alert.findings)
    lines = []
    for finding in sorted(findings, key=lambda each: (each.location, each.rule)):
        at = finding.location
        place = f"{posixpath.normpath(posixpath.join(folder, at.file))}:{at.line}:{at.column}"
        message = f"{words.sentence(finding.message)} ({words.effects(finding.effects)})"
        lines.append(printable(f"{place}: {finding.worst} {finding.rule} {message}") + "\n")
    return log_safe("".join(lines))
