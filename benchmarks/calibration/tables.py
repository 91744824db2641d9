"""The committed tables. Each row has a port's measured outcome, then cudascope's counts."""

import csv
from collections.abc import Iterable
from pathlib import Path

from cudascope.estimate.lines import MEASURES

FOLDER = Path(__file__).parent
BENCHMARKS = FOLDER / "benchmarks.csv"
PROJECTS = FOLDER / "projects.csv"
AGENTS = FOLDER / "agents.csv"

#: The rates of the `correct` stage, other than those of lines. A project has a quantity of each.
RATES = (
    "setup", "existing", "debug", "reshape", "rewrite", "fix.wrong", "fix.blocked", "fix.manual",
    "library.swap", "library.adapt", "library.replace", "library.gap",
)  # fmt: skip
BENCHMARK_COLUMNS = ("code-line", "unreached-line", *MEASURES)
PROJECT_COLUMNS = (*BENCHMARK_COLUMNS, *(f"repeated.{name}" for name in MEASURES), *RATES)
AGENT_COLUMNS = ("gpu-line", "fault-cause", "correct-weeks")

#: The columns that say what was ported and how that went. Measuring keeps them.
KEPT = (
    "name", "family", "target", "repository", "commit", "folder", "include", "exclude",
    "lines_added", "weeks", "weeks_source", "claimed_weeks", "hours_porting",
)  # fmt: skip

Row = dict[str, str]


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(path: Path, rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def total(row: Row, columns: Iterable[str]) -> float:
    return sum(float(row[column]) for column in columns)


def gpu_lines(row: Row) -> float:
    return total(row, ("device-line", "host-line"))
