"""Refits the shipped rates from the committed tables, and rewrites the figures in the manual."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.calibration import agents, figures, fit_lines, fit_weeks, tables
from benchmarks.calibration.fit_lines import Weights
from benchmarks.calibration.tables import Row
from cudascope.estimate.rates import FOLDER, load_rates
from cudascope.targets import TARGET_NAMES

RATES = FOLDER / "fitted.toml"
MANUAL = Path(__file__).parents[2] / "docs" / "estimate.md"


def benchmarks_by_target() -> dict[str, list[Row]]:
    rows = tables.read(tables.BENCHMARKS)
    found = {name: [row for row in rows if row["target"] == name] for name in TARGET_NAMES}
    return {name: ports for name, ports in found.items() if ports}


def rates_file(
    fitted: Mapping[str, Weights], anchored: fit_weeks.Values, projects: Sequence[Row]
) -> str:
    largest = max(tables.gpu_lines(row) for row in projects if row["weeks"])
    spread = figures.measured_spread(projects, fit_weeks.leave_one_out(projects, fitted))
    hours = ", ".join(f"{k} = {v}" for k, v in agents.spread(tables.read(tables.AGENTS)).items())
    text = f"# Written by `make fit`. Do not edit.\n\nlargest = {largest:.0f}\n"
    text += f"spread = {spread:.1f}\nagents = {{ {hours} }}\n"
    text += f"ports = [\n{''.join(map(_measured_port, projects))}]\n"
    for target in TARGET_NAMES:
        weights = {f"lines.{name}": value for name, value in fitted.get(target, {}).items()}
        for basis, values in (("fitted", weights), ("anchored", anchored.get(target))):
            if values:
                text += f"\n[{target}.{basis}]\n"
                text += "".join(f"{key} = {value}\n" for key, value in values.items())
    return text


def _measured_port(row: Row) -> str:
    fields = {
        "name": f'"{row["name"]}"',
        "target": f'"{row["target"]}"',
        "gpu_lines": f"{tables.gpu_lines(row):.0f}",
        "changed_lines": row["lines_added"],
        "weeks": row["weeks"],
    }
    return f"    {{ {', '.join(f'{key} = {text}' for key, text in fields.items() if text)} }},\n"


def fill(manual: str, sections: Mapping[str, str]) -> str:
    """Puts each section between `<!-- fit: NAME -->` and `<!-- end -->`."""
    return re.sub(
        r"(<!-- fit: (\S+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{sections[match[2]]}\n{match[3]}",
        manual,
        flags=re.DOTALL,
    )


def main() -> None:
    benchmarks, projects = benchmarks_by_target(), tables.read(tables.PROJECTS)
    fitted = {target: fit_lines.fit(rows) for target, rows in benchmarks.items()}
    anchored = fit_weeks.anchor(projects, fitted)
    RATES.write_text(rates_file(fitted, anchored, projects), encoding="utf-8")
    shipped = [load_rates(target, {}) for target in TARGET_NAMES]
    held_out = fit_weeks.leave_one_out(projects, fitted)
    errors = {
        "benchmarks": figures.benchmarks(benchmarks, anchored),
        "project-lines": figures.project_lines(projects, held_out),
        "project-weeks": figures.project_weeks(projects, held_out),
        "agents": agents.figures(tables.read(tables.AGENTS)),
    }
    values = {
        "meanings": figures.rate_meanings(),
        "rates": figures.rates(shipped),
        "line-weights": figures.line_weights(shipped),
    }
    MANUAL.write_text(fill(MANUAL.read_text(encoding="utf-8"), errors | values), encoding="utf-8")
    print(*errors.values(), sep="\n")


if __name__ == "__main__":
    main()
