"""Rebuilds the counts in the tables by scanning a corpus folder. See CONTRIBUTING.md."""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

import cudascope
from benchmarks.calibration import tables
from benchmarks.calibration.tables import Row
from cudascope.estimate.credit import Credit
from cudascope.estimate.lines import parts
from cudascope.estimate.rates import assumed_rates
from cudascope.estimate.totals import estimate
from cudascope.estimate.work import Work
from cudascope.model.assessment import Assessment
from cudascope.targets import load_targets


def source(corpus: Path, row: Row) -> Path:
    if "repository" not in row:
        return corpus / "HeCBench" / "src" / f"{row['name']}-cuda"
    return corpus / f"{row['repository'].partition('/')[2]}@{row['commit']}" / row.get("folder", "")


def counts(assessment: Assessment, family: str) -> Row:
    """Every column that the fit can ask for, from a scan for that target of a port from scratch."""
    (target,) = load_targets([family])
    translated = tuple(port for port in assessment.ports if port.kind == "hipified")
    work = Work(replace(assessment, ports=translated))
    causes = work.causes(family, Credit())
    found: dict[str, float] = defaultdict(float)
    found["code-line"] = sum(size.code_lines for size in assessment.sizes)
    for part in parts(work, causes, Credit()):
        found["unreached-line"] += part.unreached_lines
        for measure, count in part.counts.items():
            found[measure] += count
            found[f"repeated.{measure}"] += count * (part.kind == "repeat")
    priced = estimate(work, target, assumed_rates(family))
    for row in priced.ledger:
        found[row.rate.partition(".")[2]] += row.quantity
    found["gpu-line"] = work.gpu_lines
    found["fault-cause"] = sum(max(c.beliefs.values()) for c in causes if c.breaks)
    found["correct-weeks"] = priced.correct.likely
    columns = (*tables.PROJECT_COLUMNS, *tables.AGENT_COLUMNS)
    return {name: f"{round(found[name], 3):.9g}" for name in columns}


def _columns(row: Row) -> tuple[str, ...]:
    if "hours_porting" in row:
        return tables.AGENT_COLUMNS
    return tables.PROJECT_COLUMNS if "repository" in row else tables.BENCHMARK_COLUMNS


def _kept(row: Row) -> Row:
    return {name: row[name] for name in tables.KEPT if name in row}


def _measure(path: Path, rows: list[Row]) -> list[Row]:
    """The rows are ports of the same code. Those by agents are all to HIP."""
    targets = [row.get("target", "hip") for row in rows]
    assessment = cudascope.scan(
        path,
        targets=targets,
        include=rows[0].get("include", "").split(),
        exclude=rows[0].get("exclude", "").split(),
        jobs=1,
        cache=False,
    )
    found = (counts(assessment, target) for target in targets)
    return [
        _kept(row) | {name: each[name] for name in _columns(row)}
        for row, each in zip(rows, found, strict=True)
    ]


def main(corpus: Path, paths: list[Path]) -> None:
    """A row with no commit keeps its outcome, and gets no counts."""
    read = {path: tables.read(path) for path in paths}
    groups: dict[Path, list[Row]] = defaultdict(list)
    for row in (row for rows in read.values() for row in rows if row.get("commit") != ""):
        groups[source(corpus, row)].append(row)
    if absent := [str(path) for path in groups if not path.exists()]:
        sys.exit(
            f"The corpus lacks {len(absent)} programs, such as:\n  " + "\n  ".join(absent[:20])
        )
    with ProcessPoolExecutor() as pool:
        results = chain.from_iterable(pool.map(_measure, groups, groups.values()))
        measured = dict(zip(map(id, chain(*groups.values())), results, strict=True))
    for path, rows in read.items():
        blank = dict.fromkeys(_columns(rows[0]), "")
        tables.write(path, [measured.get(id(row)) or _kept(row) | blank for row in rows])


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1]:
        sys.exit("Usage: make measure CORPUS=FOLDER")
    main(Path(sys.argv[1]), [tables.PROJECTS, tables.BENCHMARKS, tables.AGENTS])
