"""`scan --format sarif`: SARIF 2.1.0, within the rules and limits of GitHub code scanning."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import quote

import sarif_om as om  # type: ignore[import-untyped]

from cudascope.model.assessment import Assessment
from cudascope.model.fix import Fix, PlacedEdit
from cudascope.model.hazard import Confidence, Effect, Rule
from cudascope.model.location import Location, RelatedLocation
from cudascope.model.version import __version__
from cudascope.render import overview, rule_help, words
from cudascope.render.caps import cap_for, repeated_edits
from cudascope.render.ci.alerts import Alert, repository_path
from cudascope.render.escape import sarif_link, sarif_message
from cudascope.render.jsontext import dumps
from cudascope.render.rule_help import Advice

#: GitHub keeps 5,000 results of a run and 100 locations of a result, and rejects a file that is
#: over 10 MB when compressed.
MAX_RESULTS = 5000
MAX_COMPRESSED_BYTES = 10_000_000
_MAX_RELATED = 99
_MAX_DESCRIPTION = 1024
_MAX_NOTIFICATIONS = 200
_LINKED_KERNELS = 5
_FLOWS = 3

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {Effect.WRONG: "error", Effect.BLOCKED: "warning"}
_PRECISIONS = {Confidence.HIGH: "high", Confidence.MEDIUM: "medium", Confidence.LOW: "low"}


def render(
    assessment: Assessment, alerts: Sequence[Alert], advice: Callable[[str], Sequence[Advice]]
) -> tuple[str, int]:
    """The log, and how many of the mildest alerts were cut to keep within GitHub's limits."""
    kept = min(len(alerts), MAX_RESULTS)
    while True:
        run = _Run(assessment, advice).build(alerts[:kept], cut=len(alerts) - kept)
        log = _plain(om.SarifLog(schema_uri=_SCHEMA, version="2.1.0", runs=[run]))
        log["runs"] = log.pop("runs")  # readers look for the version at the start
        text = dumps(log)
        if not kept or _fits(text.encode()):
            return text, len(alerts) - kept
        kept //= 2


def cut_notice(cut: int) -> str:
    return f"The SARIF leaves out the mildest {words.count(cut, 'result')}, to fit GitHub's limits."


def _fits(data: bytes) -> bool:
    return len(data) < MAX_COMPRESSED_BYTES or len(zlib.compress(data, 1)) < MAX_COMPRESSED_BYTES


def _plain(value: Any) -> Any:
    """sarif-om can't serialise. Its defaults are dropped, but a level is always stated."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not hasattr(value, "__attrs_attrs__"):
        return value
    return {
        field.metadata["schema_property_name"]: _plain(item)
        for field in value.__attrs_attrs__
        if (item := getattr(value, field.name)) is not None
        and (field.name == "level" or item != _default(field))
    }


def _default(field: Any) -> Any:
    return field.default.factory() if hasattr(field.default, "factory") else field.default


class _Caps(NamedTuple):
    """How many of its kernels a result may list by id, and as related locations."""

    ids: int
    locations: int


class _Run:
    def __init__(self, assessment: Assessment, advice: Callable[[str], Sequence[Advice]]) -> None:
        self._assessment = assessment
        self._advice = advice
        self._kernels = {kernel.id: kernel for kernel in assessment.kernels}

    def build(self, alerts: Sequence[Alert], cut: int) -> Any:
        worst = {alert.lead.rule: alert.effect for alert in reversed(alerts)}
        indexes = {rule: index for index, rule in enumerate(sorted(worst))}
        rules = [self._rule(self._assessment.rules[rule], worst[rule]) for rule in indexes]
        driver = om.ToolComponent(name="cudascope", semantic_version=__version__, rules=rules)
        flows = self._flows(alerts)
        reached = [alert.kernels for alert in alerts]
        # A location takes ten times the room of an id, so fewer of them are allowed.
        caps = _Caps(ids=cap_for(reached), locations=cap_for(reached, _LINKED_KERNELS))
        notifications = list(self._notifications(cut)) or None
        return om.Run(
            tool=om.Tool(driver=driver),
            column_kind="unicodeCodePoints",
            results=[
                self._result(alert, indexes[alert.lead.rule], flows[i], caps)
                for i, alert in enumerate(alerts)
            ],
            invocations=[
                om.Invocation(execution_successful=True, tool_execution_notifications=notifications)
            ],
            properties={"targets": list(self._assessment.estimates), "resultsCut": cut},
        )

    def _rule(self, rule: Rule, worst: Effect) -> Any:
        advice = self._advice(rule.id)
        return om.ReportingDescriptor(
            id=rule.id,
            name=rule.id.title().replace("-", "")
            if "-" in rule.id
            else None,  # or it equals the id
            short_description=_text(rule.title),
            full_description=_text(rule_help.paragraphs(rule)[0]),
            help=om.MultiformatMessageString(
                text=_braces(rule_help.as_plain_text(rule, advice)),
                markdown=_braces(rule_help.as_markdown(rule, advice, examples=False)),
            ),
            default_configuration=om.ReportingConfiguration(level=_LEVELS.get(worst, "note")),
            properties={
                "tags": ["portability", rule.category],
                "precision": _PRECISIONS[rule.confidence],
                "problem.severity": _LEVELS.get(worst, "recommendation"),
            },
        )

    def _result(self, alert: Alert, rule_index: int, flows: list[Any], caps: _Caps) -> Any:
        lead = alert.lead
        kernels = [self._kernels[k] for k in alert.kernels[: caps.locations]]
        declarations = [
            RelatedLocation(kernel.location, f"kernel {kernel.name}") for kernel in kernels
        ]
        others = [
            RelatedLocation(finding.location, finding.message) for finding in alert.findings[1:]
        ]
        # The kernels that the message links come first, so that the limit never cuts them.
        linked = declarations[:_LINKED_KERNELS]
        steps = [*linked, *others, *lead.related, *declarations[_LINKED_KERNELS:]][:_MAX_RELATED]
        places = len(alert.kernels) + len(others) + len(lead.related)

        sentences = [words.sentence(lead.message), f"Effect: {words.effects(alert.effects)}."]
        if others:
            sentences.append(f"The same cause is in {words.count(len(others), 'more place')}.")
        sentences += [f"Fix for {targets}: {fix}" for targets, fix in words.fixes(lead)]
        message = sarif_message(" ".join(sentences))
        if kernels:
            links = [sarif_link(kernel.name, i) for i, kernel in enumerate(kernels, 1)]
            unlinked = alert.kernels[len(links) :]
            message += f" Kernels: {words.some([*links, *unlinked], _LINKED_KERNELS)}."
        related = [self._location(s.location, s.label, i) for i, s in enumerate(steps, 1)]
        return om.Result(
            rule_id=lead.rule,
            rule_index=rule_index,
            level=_LEVELS.get(alert.effect, "note"),
            message=om.Message(text=message),
            locations=[self._location(lead.location)],
            related_locations=related or None,
            code_flows=flows or None,
            fixes=self._fixes(lead.cause) or None,
            # The upload action adds GitHub's own line hash, and warns if it finds another there.
            partial_fingerprints={"cudascope/v1": lead.fingerprint},
            properties={
                "confidence": lead.confidence,
                "effects": dict(alert.effects),
                "places": len(alert.findings),
                "kernels": list(alert.kernels[: caps.ids]),
                "kernelsCut": max(len(alert.kernels) - caps.ids, 0),
                "relatedLocationsCut": places - len(steps),
            },
        )

    @cached_property
    def _repeats(self) -> dict[tuple[str, str], str]:
        fixes, causes = self._assessment.fixes, self._assessment.causes
        return repeated_edits([fix for cause in causes for fix in fixes.of(cause.id)])

    def _fixes(self, cause: str) -> list[Any]:
        """Targets that take the same edits share a fix."""
        targets: dict[object, list[Fix]] = {}
        for fix in self._assessment.fixes.of(cause):
            if (cause, fix.target) not in self._repeats:
                targets.setdefault(fix.edits, []).append(fix)
        return [
            self._fix(first, [first.target, *(f.target for f in rest)])
            for first, *rest in targets.values()
        ]

    def _fix(self, fix: Fix, targets: list[str]) -> Any:
        changes = [
            om.ArtifactChange(
                artifact_location=self._artifact(file),
                replacements=[_replacement(edit) for edit in edits],
            )
            for file, edits in groupby(
                self._assessment.fixes.placed(fix), lambda e: e.location.file
            )
        ]
        return om.Fix(
            description=om.Message(text=sarif_message(f"{fix.title}. {fix.review}".strip())),
            artifact_changes=changes,
            properties={"targets": targets, "safe": not fix.review},
        )

    def _artifact(self, file: str) -> Any:
        path = repository_path(self._assessment, file)
        return om.ArtifactLocation(uri=quote(path, errors="surrogateescape"))

    def _flows(self, alerts: Sequence[Alert]) -> list[list[Any]]:
        """Each alert's code flows. A kernel's reach is costly to walk, so they go by kernel."""
        flows: list[list[Any]] = [[] for _ in alerts]
        wanted = ((k, i) for i, alert in enumerate(alerts) for k in alert.lead.kernels[:_FLOWS])
        for kernel, i in sorted(wanted):
            chain = self._assessment.evidence.chain(kernel, alerts[i].lead)
            if len(chain) > 1:
                steps = [
                    om.ThreadFlowLocation(location=self._location(step.location, step.label))
                    for step in (*chain[:-1][:_MAX_RELATED], chain[-1])
                ]
                flows[i].append(om.CodeFlow(thread_flows=[om.ThreadFlow(locations=steps)]))
        return flows

    def _notifications(self, cut: int) -> Iterator[Any]:
        if cut:
            yield _notification("warning", cut_notice(cut))
        for bad in self._assessment.triage.bad_suppressions[:_MAX_NOTIFICATIONS]:
            yield _notification("warning", bad.message, self._location(bad.location))
        if counts := overview.blind_spot_counts(self._assessment):
            yield _notification("warning", f"Blind spots: {counts}.")
        for spot in overview.blind_spots(self._assessment)[:_MAX_NOTIFICATIONS]:
            yield _notification("note", f"{overview.place(spot)}: {words.sentence(spot.reason)}")

    def _location(self, at: Location, label: str = "", number: int = -1) -> Any:
        physical = om.PhysicalLocation(
            artifact_location=self._artifact(at.file), region=self._region(at)
        )
        message = om.Message(text=sarif_message(label)) if label else None
        return om.Location(id=number, physical_location=physical, message=message)

    def _region(self, at: Location) -> Any:
        """One line at most: a pull request shows an alert only if it changed all of its lines."""
        end = at.end_column
        if at.end_line != at.line:
            lines = self._assessment.evidence.lines(at.file)
            end = len(lines[at.line - 1].rstrip()) + 1 if at.line <= len(lines) else 0
        line, column = max(at.line, 1), max(at.column, 1)
        return om.Region(
            start_line=line, start_column=column, end_line=line, end_column=max(end, column)
        )


def _replacement(edit: PlacedEdit) -> Any:
    at = edit.location
    region = om.Region(
        start_line=at.line, start_column=at.column, end_line=at.end_line, end_column=at.end_column
    )
    content = om.ArtifactContent(text=edit.text) if edit.text else None
    return om.Replacement(deleted_region=region, inserted_content=content)


def _notification(level: str, text: str, location: Any = None) -> Any:
    message = om.Message(text=sarif_message(text))
    return om.Notification(level=level, message=message, locations=[location] if location else None)


def _text(text: str) -> Any:
    text = sarif_message(words.sentence(text))
    if len(text) > _MAX_DESCRIPTION:
        text = text[: _MAX_DESCRIPTION - 3].rpartition(" ")[0] + "..."
    return om.MultiformatMessageString(text=text)


def _braces(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
