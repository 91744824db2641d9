"""`scan --format github`: workflow commands that annotate a pull request.

GitHub shows only a step's first few annotations of each level, so the worst come first.
"""

from collections.abc import Sequence

from cudascope.model.assessment import Assessment
from cudascope.model.hazard import Effect
from cudascope.model.location import Location
from cudascope.render import words
from cudascope.render.ci.alerts import Alert, repository_path
from cudascope.render.escape import workflow_message, workflow_property

_LEVELS = {Effect.WRONG: "error", Effect.BLOCKED: "warning"}
_PLACES = 5


def render(assessment: Assessment, alerts: Sequence[Alert]) -> str:
    commands = []
    for alert in alerts:
        lead = alert.lead
        lines = [words.sentence(lead.message)]
        lines += [f"Fix for {targets}: {fix}" for targets, fix in words.fixes(lead)]
        if others := [other.location for other in alert.findings[1:]]:
            places = [f"{repository_path(assessment, at.file)}:{at.line}" for at in others]
            lines.append(f"Also at {words.some(places, _PLACES)}.")
        title = f"{lead.rule}: {words.effects(alert.effects)}"
        level = _LEVELS.get(alert.effect, "notice")
        commands.append(_command(level, assessment, lead.location, title, lines))
    for bad in assessment.triage.bad_suppressions:
        title = f"{bad.kind} suppression"
        commands.append(_command("warning", assessment, bad.location, title, [bad.message]))
    return "".join(commands)


def _command(level: str, assessment: Assessment, at: Location, title: str, lines: list[str]) -> str:
    properties = {"file": repository_path(assessment, at.file), "line": str(at.line)}
    if at.end_line == at.line:  # columns are allowed within one line only
        properties |= {"col": str(at.column), "endColumn": str(at.end_column)}
    properties["title"] = title
    listed = ",".join(f"{key}={workflow_property(value)}" for key, value in properties.items())
    return f"::{level} {listed}::{workflow_message(*lines)}\n"
