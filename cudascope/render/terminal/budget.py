"""What stands under the table of weeks: the cost from scratch, real ports, and the folders."""

from cudascope.model.assessment import Assessment
from cudascope.render import budget, words
from cudascope.render.terminal.page import Cell, Page, Span

_FOLDERS, _ALL_FOLDERS = 6, 40
_NEAREST = 2


def comparisons(page: Page, assessment: Assessment, verbose: bool) -> None:
    estimates = assessment.estimates
    for target, estimate in estimates.items():
        if estimate.is_credited:
            scratch = estimate.from_scratch
            page.paragraph(
                f"{target}: The table has the weeks that remain. From scratch, the port would take "
                f"{words.weeks(scratch.correct.likely)} weeks to run correctly, and "
                f"{words.weeks(scratch.tuned.likely)} tuned.",
                2,
            )
    rows: list[list[Cell]] = []
    for target, estimate in estimates.items():
        ports = estimate.nearest if verbose else estimate.nearest[:_NEAREST]
        if listed := "; ".join(budget.measured(port, target) for port in ports):
            rows.append([Span(target, "dim"), Span(listed, "dim")])
    if rows:
        page.paragraph(Span(budget.nearest_heading(next(iter(estimates.values()))), "dim"), 2)
        page.table(rows, indent=4, wrap=True)


def folders(page: Page, assessment: Assessment, verbose: bool) -> None:
    groups = budget.folder_groups(assessment, _ALL_FOLDERS if verbose else _FOLDERS)
    firsts = [next(iter(group.values())) for group in groups]
    if sum(first.kernels > 0 for first in firsts) < 2:
        return
    page.heading("Weeks by folder", "shares of the tuned weeks; scan a folder to price it alone")
    rows: list[list[Cell]] = [
        [first.folder, f"{first.kernels:,}", *(words.weeks(each.weeks) for each in group.values())]
        for first, group in zip(firsts, groups, strict=True)
    ]
    header = ("Folder", "Kernels", *assessment.estimates)
    page.table(rows, header=header, right=range(1, len(header)))
