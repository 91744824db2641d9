"""Anchors rates to whole projects. They are few, so each fit is one factor on assumed values."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize_scalar

from benchmarks.calibration import fit_lines
from benchmarks.calibration.fit_lines import Weights
from benchmarks.calibration.tables import RATES, Row
from cudascope.estimate.lines import MEASURES
from cudascope.estimate.rates import assumed_rates

_ANCHORED = ("setup", "line", "repeated-line", "debug")
#: Each factor is pulled towards 1 as by this many projects that agree with the assumed values.
_PRIOR = 1.0
_TERM_PRIOR = 0.25

Values = dict[str, dict[str, float]]


def anchor(projects: Sequence[Row], fitted: Mapping[str, Weights]) -> Values:
    """The anchored rates by target, given the weights that were fitted on the benchmarks."""
    anchored: Values = {}
    for target in dict.fromkeys(row["target"] for row in projects if row["lines_added"]):
        rows = [row for row in projects if row["target"] == target and row["lines_added"]]
        anchored[target] = _anchor_lines(rows, fitted.get(target, {}))
    # A factor for each target would rest on a port or two, and could rank the targets by chance.
    timed = [row for row in projects if row["weeks"]]
    factor = _weeks_factor(timed, fitted, anchored)
    for target in dict.fromkeys(row["target"] for row in timed):
        anchored[target] = anchored.get(target, {}) | _scaled(target, factor)
    return {t: {k: float(f"{v:.3g}") for k, v in each.items()} for t, each in anchored.items()}


def _anchor_lines(rows: Sequence[Row], fitted: Weights) -> dict[str, float]:
    """With fitted weights this sets what applications add; without, it scales all the weights."""
    weights = {**fit_lines.assumed_weights(rows[0]["target"]), **fitted}
    names = ["application-line"] if fitted else [name for name in MEASURES if weights[name]]
    actual = fit_lines.actual(rows)

    def loss(logarithm: float) -> float:
        scaled = {name: weights[name] * np.exp(logarithm) for name in names}
        errors = np.log((fit_lines.predict(rows, weights | scaled) + 1) / (actual + 1))
        # One term of a sum moves the total less than a factor on all of it, so its prior is looser.
        return float(errors @ errors + _PRIOR * (_TERM_PRIOR if fitted else 1) * logarithm**2)

    factor = float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))
    return {f"lines.{name}": weights[name] * factor for name in names}


def _scaled(target: str, factor: float) -> dict[str, float]:
    values = assumed_rates(target).values
    return {key: values[key] * factor for key in _ANCHORED}


def _weeks_factor(rows: Sequence[Row], fitted: Mapping[str, Weights], anchored: Values) -> float:
    def loss(logarithm: float) -> float:
        errors = []
        for row in rows:
            target = row["target"]
            rates = anchored.get(target, {}) | _scaled(target, np.exp(logarithm))
            errors.append(np.log(predict(row, fitted, {target: rates})[1] / float(row["weeks"])))
        return float(np.sum(np.square(errors)) + _PRIOR * logarithm**2)

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))


def predict(row: Row, fitted: Mapping[str, Weights], anchored: Values) -> tuple[float, float]:
    """`changed_lines` and the likely `correct` weeks, as the product works them out."""
    target = row["target"]
    rates = {**assumed_rates(target).values, **anchored.get(target, {})}
    weights = fit_lines.assumed_weights(target)
    weights |= {name: rates.get(f"lines.{name}", 0.0) for name in weights}
    weights |= fitted.get(target, {})
    lines, repeated = (float(fit_lines.predict([row], weights, p)[0]) for p in ("", "repeated."))
    weeks = (lines - repeated) * rates["line"] + repeated * rates["repeated-line"]
    return lines, weeks + sum(float(row[key]) * rates[key] for key in RATES)


def leave_one_out(
    projects: Sequence[Row], fitted: Mapping[str, Weights]
) -> list[tuple[float, float]]:
    """Each port's prediction, with everything anchored anew without any port of that project."""
    folds = {
        name: anchor([row for row in projects if row["name"] != name], fitted)
        for name in dict.fromkeys(row["name"] for row in projects)
    }
    return [predict(row, fitted, folds[row["name"]]) for row in projects]
