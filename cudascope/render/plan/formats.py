"""The work items as Markdown, as CSV for an issue tracker, and as JSON."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator

from msgspec import to_builtins

from cudascope.model.assessment import Assessment
from cudascope.model.estimate import Estimate
from cudascope.render import overview, words
from cudascope.render.escape import csv_cell, markdown, markdown_code, markdown_prose
from cudascope.render.jsontext import SCHEMA_VERSION, dumps
from cudascope.render.plan.items import WorkItem, amount, description, work_items

#: GitLab needs the first two, and Linear the first three, spelled just so.
_COLUMNS = (
    "Title", "Description", "Labels", "Original Estimate", "Target", "Id", "Weeks", "Waits For",
    "Files", "Kernels", "Causes",
)  # fmt: skip
#: Jira takes an estimate in seconds. Its week is 40 hours by default.
_WEEK_SECONDS = 40 * 3600
#: Jira and GitLab refuse a longer title, and Jira and Excel a cell of over 32,767 characters.
_MAX_TITLE, _MAX_CELL = 255, 32_000
_DIGITS = 6


def as_markdown(assessment: Assessment) -> str:
    blocks = [f"# The plan for porting {markdown_code(assessment.name)}"]
    if left_out := overview.left_out(assessment):
        blocks.append(markdown_prose(f"Left out: {left_out}."))
    if blind_spots := overview.blind_spot_counts(assessment):
        blocks.append(markdown_prose(f"Blind spots: {blind_spots}."))
    for estimate in assessment.estimates.values():
        blocks += _markdown_plan(estimate, work_items(assessment, estimate))
    return "\n\n".join(blocks) + "\n"


def _markdown_plan(estimate: Estimate, items: list[WorkItem]) -> Iterator[str]:
    yield f"## {markdown(estimate.title)}"
    if not items:
        yield "There is nothing to port."
        return
    yield (
        f"Engineer-weeks: {words.week_range(estimate.tuned)}, in "
        f"{words.count(len(items), 'item')}. "
        "Each item's weeks are as uncertain as the total's. To narrow the range, record what "
        "the finished items took under `done` in the config."
    )
    yield from (markdown_prose(words.sentence(note)) for note in estimate.notes)
    rows = ["| Item | Work | Weeks | Waits for |", "|--:|---|--:|---|"]
    for item in items:
        title = markdown_prose(item.step.title, cell=True) + " (done)" * item.step.done
        waits = words.runs(number for number, _ in item.waits_for)
        rows.append(f"| {item.number} | {title} | {amount(item.step.weeks)} | {waits} |")
    yield "\n".join(rows)
    for item in items:
        yield f"### {item.number}. {markdown_prose(item.step.title)}"
        yield description(item)


def as_csv(assessment: Assessment) -> str:
    """A tracker would open a finished item again, so those with nothing left are not listed."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_COLUMNS)
    for estimate in assessment.estimates.values():
        items = work_items(assessment, estimate)
        writer.writerows(_row(item) for item in items if item.step.weeks or not item.step.done)
    return out.getvalue()


def _row(item: WorkItem) -> list[object]:
    step = item.step
    return [
        _clipped(csv_cell(f"{item.target} {item.number}: {step.title}"), _MAX_TITLE),
        _clipped(description(item), _MAX_CELL),
        f"port-{item.target.replace(':', '-')}",
        round(step.weeks * _WEEK_SECONDS / 60) * 60,
        item.target,
        csv_cell(step.id),
        f"{step.weeks:.4f}",
        _joined(step.waits_for),
        _joined(step.files),
        _joined(kernel.id for kernel in item.kernels),
        _joined(f"{fix.lead.rule} at {fix.lead.location}" for fix in item.fixes),
    ]


def _joined(entries: Iterable[str]) -> str:
    """Each entry is escaped, because a spreadsheet may be set to split cells at semicolons."""
    return _clipped("; ".join(map(csv_cell, entries)), _MAX_CELL)


def _clipped(text: str, most: int) -> str:
    """Whole lines if there are several, so that no code span is left open."""
    if len(text) <= most:
        return text
    kept = text[: most - 4]
    return kept[: kept.rfind("\n") + 1] + "..." if "\n" in kept else kept + "..."


def as_json(assessment: Assessment) -> str:
    targets = {
        target: {
            "title": estimate.title,
            "weeks": {k: round(v, _DIGITS) for k, v in to_builtins(estimate.tuned).items()},
            "items": [_json_item(item) for item in work_items(assessment, estimate)],
        }
        for target, estimate in assessment.estimates.items()
    }
    return dumps({"schema_version": SCHEMA_VERSION, "targets": targets})


def _json_item(item: WorkItem) -> dict[str, object]:
    step = item.step
    causes = [
        {
            "id": fix.cause.id,
            "rule": fix.lead.rule,
            "effect": fix.effect,
            "file": fix.lead.location.file,
            "line": fix.lead.location.line,
        }
        for fix in item.fixes
    ]
    return {
        "id": step.id,
        "number": item.number,
        "title": step.title,
        "weeks": round(step.weeks, _DIGITS),
        "planned": round(step.planned, _DIGITS),
        "done": step.done,
        "optional": step.optional,
        "waits_for": step.waits_for,
        "files": step.files,
        "kernels": step.kernels,
        "revisits": step.revisits,
        "causes": causes,
        "description": description(item),
    }


BY_NAME: dict[str, Callable[[Assessment], str]] = {
    "markdown": as_markdown,
    "csv": as_csv,
    "json": as_json,
}
