"""A plan's items, each with all that someone needs to take it up."""

from collections.abc import Sequence
from typing import NamedTuple

from cudascope.model.assessment import Assessment, Finding, Kernel, RootCause
from cudascope.model.estimate import Estimate, PlanStep
from cudascope.model.hazard import Confidence, Effect
from cudascope.render import words
from cudascope.render.escape import markdown, markdown_code, markdown_prose

#: A description lists this many of each thing. The JSON has them all.
_LISTED = 15


class Fix(NamedTuple):
    """A root cause, as the plan's target sees it. `lead` is its worst finding there."""

    cause: RootCause
    lead: Finding
    effect: Effect
    places: int


class WorkItem(NamedTuple):
    """`number` is its position in the plan, from 1. `work` has its weeks by what they pay for."""

    number: int
    target: str
    step: PlanStep
    waits_for: list[tuple[int, PlanStep]]
    kernels: list[Kernel]
    fixes: list[Fix]
    work: list[tuple[str, float]]


def work_items(assessment: Assessment, estimate: Estimate) -> list[WorkItem]:
    kernels = {kernel.id: kernel for kernel in assessment.kernels}
    fixes = {c.id: fix for c in assessment.causes if (fix := _fix(c, estimate.target))}
    numbered = {step.id: (number, step) for number, step in enumerate(estimate.plan, 1)}
    rates = {rate.key: rate for rate in estimate.rates}
    items = []
    for number, step in numbered.values():
        work = [(rates[k].description, n * rates[k].value) for k, n in step.quantities.items()]
        items.append(
            WorkItem(
                number=number,
                target=estimate.target,
                step=step,
                waits_for=sorted(numbered[id] for id in step.waits_for),
                kernels=[kernels[id] for id in (*step.kernels, *step.revisits)],
                fixes=sorted((fixes[id] for id in step.causes if id in fixes), key=_urgency),
                work=sorted(work, key=lambda each: -round(each[1], 6)),
            )
        )
    return items


def _fix(cause: RootCause, target: str) -> Fix | None:
    findings = [finding for finding in cause.findings if target in finding.effects]
    if not findings:
        return None
    lead = min(findings, key=lambda each: (each.effects[target].rank, each.confidence.rank))
    places = [f.location for f in findings] + [r.location for f in findings for r in f.related]
    return Fix(cause, lead, lead.effects[target], len(words.distinct_lines(places)))


def _urgency(fix: Fix) -> tuple[bool, int]:
    return fix.lead.confidence == Confidence.LOW, fix.effect.rank


def description(item: WorkItem) -> str:
    """Markdown. No line starts with the user's text, which GitLab could take for a command."""
    step = item.step
    blocks = [f"Engineer-weeks: {amount(step.weeks)}. Id: {markdown_code(step.id)}."]
    if step.done:
        blocks.append("Recorded as done." + " These root causes remain." * bool(step.weeks))
    waits = [f"Item {number}: {markdown_prose(each.title)}" for number, each in item.waits_for]
    work = [f"{markdown(text)}: {amount(weeks)}" for text, weeks in item.work if weeks >= 0.005]
    kernels = [f"{markdown_code(k.name)} at {markdown_code(str(k.location))}" for k in item.kernels]
    blocks += _list("Waits for", waits)
    blocks += _list("Work, in weeks", work)
    blocks += _list("Kernels", kernels)
    blocks += _list("Root causes", [_cause_text(fix, item.target) for fix in item.fixes])
    blocks += _list("Files", [markdown_code(file) for file in step.files])
    return "\n\n".join(blocks)


def amount(weeks: float) -> str:
    return "<0.01" if 0 < weeks < 0.005 else f"{weeks:.2f}"


def _cause_text(fix: Fix, target: str) -> str:
    lead, verdict = fix.lead, fix.lead.verdicts[target]
    others = f" and {words.count(fix.places - 1, 'more line')}" * (fix.places > 1)
    advice = words.sentence(verdict.fix) + " (Unverified.)" * (not verdict.verified)
    return (
        f"{fix.effect} ({lead.confidence} confidence), {markdown_code(lead.rule)} at "
        f"{markdown_code(str(lead.location))}{others}: "
        + markdown_prose(f"{words.sentence(lead.message)} {advice}")
    )


def _list(heading: str, entries: Sequence[str]) -> list[str]:
    lines = [f"- {entry}" for entry in entries[:_LISTED]]
    if len(entries) > _LISTED:
        lines.append(f"- and {len(entries) - _LISTED:,} more")
    return [f"{heading}:", "\n".join(lines)] if lines else []
