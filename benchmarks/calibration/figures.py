"""The tables in docs/estimate.md."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.stats import mannwhitneyu, spearmanr

from benchmarks.calibration import fit_lines, fit_weeks
from benchmarks.calibration.fit_lines import Vector, Weights
from benchmarks.calibration.tables import Row, gpu_lines
from cudascope.estimate.lines import MEASURES, PLAIN_MEASURES
from cudascope.estimate.rates import Rates, assumed_rates, meanings

#: A HIP port with this many hand-written lines took real work.
_MANUAL = 10
_MARKS = {"fitted": "**{:g}**", "anchored": "*{:g}*", "assumed": "{:g}"}


def table(header: Sequence[str], rows: Iterable[Sequence[str]], texts: int = 1) -> str:
    rule = ["---"] * texts + ["--:"] * (len(header) - texts)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def factor_error(predicted: Vector, actual: Vector) -> float:
    return float(np.exp(np.median(np.abs(np.log(predicted / actual)))))


def benchmarks(by_target: Mapping[str, Sequence[Row]], anchored: fit_weeks.Values) -> str:
    rows = []
    for target, ports in by_target.items():
        base = fit_lines.assumed_weights(target)
        term = "application-line"
        base[term] = anchored.get(target, {}).get(f"lines.{term}", base[term])
        lines = fit_lines.actual(ports)
        predictions = [
            fit_lines.cross_validate(ports, fit_lines.by_size_alone),
            _held_out(ports, base, plain=True),
            _held_out(ports, base, plain=False),
        ]
        scores = {"AUC for 10 lines or more": _auc} if target == "hip" else _SCORES
        for name, score in scores.items():
            figures = (f"{score(each, lines):.2f}" for each in predictions)
            rows.append([target, name, str(len(ports)), *figures])
    header = ("Target", "Score", "Ports", "Lines of code alone", "Plain counts", "cudascope")
    return table(header, rows, 2)


def _held_out(ports: Sequence[Row], base: Weights, *, plain: bool) -> Vector:
    def learn(train: Sequence[Row], test: Sequence[Row]) -> Vector:
        if plain:
            others = {name: 0.0 for name in MEASURES if name not in PLAIN_MEASURES}
            weights = fit_lines.fit_measures(train, PLAIN_MEASURES) | others
            weights |= fit_lines.NO_APPLICATION
        else:
            weights = fit_lines.fit(train)
        return fit_lines.predict(test, {**base, **weights})

    return fit_lines.cross_validate(ports, learn)


def _auc(predicted: Vector, lines: Vector) -> float:
    manual, easy = predicted[lines >= _MANUAL], predicted[lines < _MANUAL]
    return float(mannwhitneyu(manual, easy).statistic / (len(manual) * len(easy)))


_SCORES = {
    "Spearman": lambda predicted, lines: float(spearmanr(predicted, lines).statistic),
    "Median factor error": lambda predicted, lines: factor_error(predicted + 1, lines + 1),
}


def project_lines(projects: Sequence[Row], held_out: Sequence[tuple[float, float]]) -> str:
    rows = [
        [row["name"], row["target"], f"{gpu_lines(row):,.0f}", f"{lines:,.0f}", f"{actual:,.0f}"]
        for row, (lines, _) in zip(projects, held_out, strict=True)
        if row["lines_added"] and (actual := float(row["lines_added"])) >= 0
    ]
    errors = line_errors(projects, held_out)
    header = ("Project", "Target", "GPU lines", "Predicted lines", "Actual")
    return table(header, rows, 2) + (
        f"\nThe median error is {np.median(errors):.2f} times and the largest {errors.max():.1f}, "
        f"with {int((errors > 4).sum())} of {len(errors)} past 4.\n"
    )


def line_errors(projects: Sequence[Row], held_out: Sequence[tuple[float, float]]) -> Vector:
    """Factors of 1 or more. Both counts get one line more, since a port may change none."""
    pairs = zip(projects, held_out, strict=True)
    ratios = [(n + 1) / (float(r["lines_added"]) + 1) for r, (n, _) in pairs if r["lines_added"]]
    return np.exp(np.abs(np.log(ratios)))


def measured_spread(projects: Sequence[Row], held_out: Sequence[tuple[float, float]]) -> float:
    """The factor within which four in five of the durations are predicted."""
    pairs = zip(projects, held_out, strict=True)
    ratios = [weeks / float(row["weeks"]) for row, (_, weeks) in pairs if row["weeks"]]
    return float(np.exp(np.quantile(np.abs(np.log(ratios)), 0.8)))


def project_weeks(projects: Sequence[Row], held_out: Sequence[tuple[float, float]]) -> str:
    timed = [
        (row, weeks) for row, (_, weeks) in zip(projects, held_out, strict=True) if row["weeks"]
    ]
    rows, inside = [], 0
    for row, weeks in timed:
        spread, actual = assumed_rates(row["target"]).values["spread"], float(row["weeks"])
        inside += weeks / spread <= actual <= weeks * spread
        span = f"{weeks:.1f} ({weeks / spread:.1f} to {weeks * spread:.1f})"
        names = [row["name"], row["target"], row["weeks_source"]]
        rows.append([*names, f"{gpu_lines(row):,.0f}", span, row["weeks"], row["claimed_weeks"]])
    header = ("Project", "Target", "Source", "GPU lines", "Predicted", "Actual", "AMD's claim")
    actuals = np.array([float(row["weeks"]) for row, _ in timed])
    error = factor_error(np.array([weeks for _, weeks in timed]), actuals)
    baseline = factor_error(np.array([_by_size(row, projects) for row, _ in timed]), actuals)
    return table(header, rows, 3) + (
        f"\nThe median error is {error:.2f} times, and the range holds {inside} of the "
        f"{len(timed)} durations.\n"
        "The square root of the GPU lines alone, with one pace for HIP and one for the rest,\n"
        f"has a median error of {baseline:.2f} times.\n"
    )


def _by_size(row: Row, projects: Sequence[Row]) -> float:
    """The baseline has one pace for HIP, and one for the rewrites."""
    alike = (p for p in projects if (p["target"] == "hip") == (row["target"] == "hip"))
    others = [other for other in alike if other["weeks"] and other["name"] != row["name"]]
    paces = [np.log(float(other["weeks"]) / gpu_lines(other) ** 0.5) for other in others]
    return float(np.exp(np.mean(paces)) * gpu_lines(row) ** 0.5)


def rates(shipped: Sequence[Rates]) -> str:
    keys = [key for key in shipped[0].values if not key.startswith(("lines.", "weight."))]
    return _values(shipped, keys)


def line_weights(shipped: Sequence[Rates]) -> str:
    return _values(shipped, [f"lines.{name}" for name in (*MEASURES, *fit_lines.NO_APPLICATION)])


def _values(shipped: Sequence[Rates], keys: Sequence[str]) -> str:
    rows = [
        [f"`{key}`", *(_MARKS[r.basis(key)].format(r.values.get(key, 0)) for r in shipped)]
        for key in keys
    ]
    return table(("Key", *(each.family for each in shipped)), rows)


def rate_meanings() -> str:
    rows = [[f"`{key}`", unit, text] for key, (unit, text) in meanings().items()]
    return table(("Key", "Weeks per", "Pays for"), rows, 3)
