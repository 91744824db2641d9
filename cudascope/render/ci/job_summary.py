"""A short Markdown summary of a scan, for a CI job's page or a pull request."""

from collections.abc import Iterator, Sequence

from cudascope.model.assessment import Assessment
from cudascope.model.triage import Changes
from cudascope.render import overview, words
from cudascope.render.ci.alerts import Alert, repository_path
from cudascope.render.escape import markdown, markdown_code, markdown_prose

#: Keeps the summary far below GitHub's 1 MiB.
_ROWS = 30
_MESSAGE_LENGTH = 500


def render(assessment: Assessment, alerts: Sequence[Alert], gate: str = "") -> str:
    """`gate` is the sentence that says how the gate went, if there is one."""
    blocks = [f"## cudascope: {markdown(assessment.name)}"]
    blocks += [f"**{markdown(gate)}**"] if gate else []
    blocks += _numbers(assessment)
    blocks += [
        markdown_prose(f"{target}: {words.sentence(note)}")
        for target, estimate in assessment.estimates.items()
        for note in estimate.notes[:1]
    ]
    if changes := assessment.triage.changes:
        blocks += _changes(assessment, changes, alerts)
    blocks += _alerts(assessment, alerts)
    blocks += _coverage(assessment)
    return "\n\n".join(blocks) + "\n"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Cells must be escaped already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _numbers(assessment: Assessment) -> Iterator[str]:
    summary = assessment.summary
    yield (
        f"**{words.count(summary.kernel_count, 'kernel')}**, of which "
        f"**{markdown(overview.share(summary.memory_model_bound))}** tied to NVIDIA's memory "
        f"model: {markdown(overview.bound_parts(assessment))}."
    )
    yield from (markdown_prose(words.sentence(note)) for note in assessment.coverage.notes)
    rows = [
        [
            markdown(target),
            *(markdown(words.week_range(span)) for span in (e.correct, e.tuned)),
            markdown(words.tied_weeks(e)),
            str(e.risk),
        ]
        for target, e in assessment.estimates.items()
    ]
    yield table(
        ("Engineer-weeks", "Runs correctly", "Tuned", "For tied kernels", "Risk, 0 to 100"), rows
    )


def _changes(assessment: Assessment, changes: Changes, alerts: Sequence[Alert]) -> Iterator[str]:
    yield "### Since the baseline"
    new = sum(len(alert.findings) for alert in alerts)
    yield overview.change_counts(changes, new, len(assessment.findings) - new) + "."
    if remaining := overview.remaining(assessment, changes):
        yield f"Remaining: {markdown(remaining)}."
    if moves := overview.week_moves(assessment, changes):
        yield f"Tuned weeks: {markdown(moves)}."
    if changes.fixed:
        rows = [
            [markdown_code(text, cell=True) for text in (entry.rule, entry.file, entry.code)]
            for entry in changes.fixed[:_ROWS]
        ]
        yield table(("Fixed", "File", "Code"), rows)
        yield from _rest(len(changes.fixed))


def _alerts(assessment: Assessment, alerts: Sequence[Alert]) -> Iterator[str]:
    if not alerts:
        return
    yield "### New root causes" if assessment.triage.changes else "### Root causes"
    rows = []
    for alert in alerts[:_ROWS]:
        lead = alert.lead
        place = f"{repository_path(assessment, lead.location.file)}:{lead.location.line}"
        more = f" and {len(alert.findings) - 1:,} more" if len(alert.findings) > 1 else ""
        rows.append([
            markdown(words.effects(alert.effects)),
            markdown_code(lead.rule),
            markdown_code(place, cell=True) + more,
            f"{len(alert.kernels):,}",
            markdown_prose(lead.message[:_MESSAGE_LENGTH], cell=True),
        ])  # fmt: skip
    yield table(("Effect", "Rule", "Where", "Kernels", "What"), rows)
    yield from _rest(len(alerts))


def _coverage(assessment: Assessment) -> Iterator[str]:
    if bad := assessment.triage.bad_suppressions:
        yield "### Suppressions to clean up"
        yield "\n".join(
            f"- {markdown_code(str(one.location))}: {markdown_prose(one.message)}"
            for one in bad[:_ROWS]
        )
        yield from _rest(len(bad))
    if left_out := overview.left_out(assessment):
        yield f"**Left out:** {markdown(left_out)}."
    if suppressed := assessment.triage.suppressed:
        yield f"**Suppressed:** {words.count(suppressed, 'finding')}."
    yield f"**Blind spots:** {markdown(overview.blind_spot_counts(assessment) or 'none')}."


def _rest(total: int) -> Iterator[str]:
    if total > _ROWS:
        yield f"And {total - _ROWS:,} more."
