"""Rebuilds the counts in both tables by scanning a corpus folder. See docs/estimate.md."""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cudascope
from benchmarks.calibration import tables
from benchmarks.calibration.tables import Row
from cudascope.estimate.lines import parts
from cudascope.estimate.rates import assumed_rates
from cudascope.estimate.totals import estimate, existing_port
from cudascope.estimate.work import Work
from cudascope.model.assessment import Assessment
from cudascope.targets import load_targets


def source(corpus: Path, row: Row) -> Path:
    if "repository" not in row:
        return corpus / "HeCBench" / "src" / f"{row['name']}-cuda"
    return corpus / f"{row['repository'].partition('/')[2]}@{row['commit']}" / row["folder"]


def counts(assessment: Assessment, family: str) -> Row:
    """Every column that the fit can ask for, from a scan for that target."""
    (target,) = load_targets([family])
    work = Work(assessment)
    found: dict[str, float] = defaultdict(float)
    found["code-line"] = sum(size.code_lines for size in assessment.sizes)
    found["left"] = existing_port(assessment, target)[1]
    for part in parts(work, work.causes(family)):
        for measure, count in part.counts.items():
            found[measure] += count
            found[f"repeated.{measure}"] += count * (part.kind == "repeat")
    for row in estimate(work, target, assumed_rates(family)).ledger:
        found[row.rate.partition(".")[2]] += row.quantity
    return {name: f"{round(found[name], 3):.9g}" for name in tables.PROJECT_COLUMNS}


def _measure(path: Path, rows: list[Row]) -> list[Row]:
    """The rows are ports of the same code."""
    assessment = cudascope.scan(
        path,
        targets=[row["target"] for row in rows],
        include=rows[0].get("include", "").split(),
        exclude=rows[0].get("exclude", "").split(),
        jobs=1,
        cache=False,
    )
    measured = []
    for row in rows:
        found = counts(assessment, row["target"])
        columns = tables.PROJECT_COLUMNS if "repository" in row else tables.BENCHMARK_COLUMNS
        kept = {name: row[name] for name in tables.KEPT if name in row}
        measured.append(kept | {name: found[name] for name in columns})
    return measured


def main(corpus: Path, paths: list[Path]) -> None:
    groups: dict[Path, list[Row]] = defaultdict(list)
    for row in (row for path in paths for row in tables.read(path)):
        groups[source(corpus, row)].append(row)
    if absent := [str(path) for path in groups if not path.exists()]:
        sys.exit(
            f"The corpus lacks {len(absent)} programs, such as:\n  " + "\n  ".join(absent[:20])
        )
    with ProcessPoolExecutor() as pool:
        rows = [row for each in pool.map(_measure, groups, groups.values()) for row in each]
    for path in paths:
        is_projects = path == tables.PROJECTS
        tables.write(path, [row for row in rows if ("repository" in row) == is_projects])


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1]:
        sys.exit("Usage: make measure CORPUS=FOLDER")
    main(Path(sys.argv[1]), [tables.PROJECTS, tables.BENCHMARKS])
