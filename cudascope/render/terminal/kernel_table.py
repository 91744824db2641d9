"""`kernels`: one row per kernel."""

import csv
import io
from collections.abc import Sequence

from cudascope.model.assessment import Assessment, Kernel
from cudascope.render import overview, words
from cudascope.render.escape import csv_cell
from cudascope.render.jsontext import SCHEMA_VERSION, dumps
from cudascope.render.scan_json import kernels_json
from cudascope.render.terminal.page import Cell, Page, Screen, Span

_VERDICT_STYLES = {"translate": "good", "adapt": "", "rewrite": "wrong"}
_CSV_COLUMNS = (
    "id", "name", "file", "line", "lines", "warp_intrinsics", "hardcoded_warp_size",
    "shared_memory", "hand_tuned_shared", "transfer", "memory_model_bound", "launches",
)  # fmt: skip
_CSV_TARGET_COLUMNS = ("verdict", "risk", "weeks")
_LEGEND = (
    "W warp intrinsics, 32 hardcoded warp size, S shared memory, S+ hand-tuned shared memory,",
    "T transfer-heavy, R readback",
    "Under each target: the verdict, and the kernel's share of the tuned weeks",
)


def as_text(assessment: Assessment, kernels: Sequence[Kernel], screen: Screen) -> str:
    page = Page(screen)
    if kernels:
        header = ["Kernel", "Where", "Profile", "Launches"]
        header += [title for target in assessment.estimates for title in (target, "")]
        rows = [_row(assessment, kernel) for kernel in kernels]
        page.table(rows, header=header, right=range(3, len(header), 2), indent=0)
        page.gap()
        for line in _LEGEND:
            page.paragraph(Span(line, "dim"))
        page.gap()
    bound = overview.share(assessment.summary.memory_model_bound)
    page.paragraph(f"{words.count(len(kernels), 'kernel')}, {bound} tied to NVIDIA's memory model.")
    if left_out := overview.left_out(assessment):
        page.paragraph(f"Left out: {left_out}.")
    if blind_spots := overview.blind_spot_counts(assessment):
        page.paragraph(f"Blind spots: {blind_spots}.")
    return str(page)


def as_csv(assessment: Assessment, kernels: Sequence[Kernel]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    per_target = [(t, key) for t in assessment.estimates for key in _CSV_TARGET_COLUMNS]
    writer.writerow([*_CSV_COLUMNS, *(f"{target}_{key}" for target, key in per_target)])
    for kernel, row in zip(kernels, kernels_json(kernels, assessment.estimates), strict=True):
        row["launches"] = len(kernel.launches)
        values = [row[key] for key in _CSV_COLUMNS]
        values += [row[key].get(target, "") for target, key in per_target]
        writer.writerow([_csv_value(value) for value in values])
    return out.getvalue()


def as_json(assessment: Assessment, kernels: Sequence[Kernel]) -> str:
    rows = kernels_json(kernels, assessment.estimates)
    return dumps({"schema_version": SCHEMA_VERSION, "kernels": rows})


def _row(assessment: Assessment, kernel: Kernel) -> list[Cell]:
    marks = (
        "W" if kernel.warp_intrinsics else ".",
        "32" if kernel.hardcoded_warp_size else ". ",
        "S+" if kernel.hand_tuned_shared else "S " if kernel.shared_memory else ". ",
        {"staged": "T", "readback": "R", "none": "."}[kernel.transfer],
    )
    launches = str(len(kernel.launches)) if kernel.launches else Span("none", "dim")
    row: list[Cell] = [Span(kernel.name, "bold"), str(kernel.location), " ".join(marks), launches]
    for estimate in assessment.estimates.values():
        if priced := estimate.kernels.get(kernel.id):
            row += [
                Span(priced.verdict, _VERDICT_STYLES[priced.verdict]),
                words.weeks(priced.weeks),
            ]
        else:
            row += ["-", ""]
    return row


def _csv_value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.3f}" if isinstance(value, float) else csv_cell(str(value))
