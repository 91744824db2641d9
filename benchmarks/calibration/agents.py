"""Tests whether a scan predicts the hours that coding agents took to port projects to HIP."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import spearmanr

from benchmarks.calibration.figures import factor_error, table
from benchmarks.calibration.fit_lines import Vector
from benchmarks.calibration.tables import Row

_PREDICTORS = {
    "gpu-line": "GPU lines",
    "fault-cause": "Wrong and blocked root causes",
    "correct-weeks": "Weeks to run correctly",
}
#: Hours are logged to two decimals, and a few are 0.
_LEAST_HOURS = 0.01


def hours(rows: Sequence[Row]) -> Vector:
    return np.array([max(float(row["hours_porting"]), _LEAST_HOURS) for row in rows])


def spread(rows: Sequence[Row]) -> dict[str, float]:
    """The middle 80% of the hours, which the estimate quotes among its assumptions."""
    low, median, high = (round(float(q), 2) for q in np.quantile(hours(rows), [0.1, 0.5, 0.9]))
    return {"ports": len(rows), "low": low, "median": median, "high": high}


def held_out(sizes: Vector, actual: Vector) -> Vector:
    """Each port's hours by a power law through the others, which is moved to their median."""
    x, y = np.log1p(sizes), np.log(actual)
    predicted = np.zeros(len(y))
    for index in range(len(y)):
        rest = np.arange(len(y)) != index
        slope = np.polyfit(x[rest], y[rest], 1)[0] if np.ptp(x[rest]) else 0.0
        predicted[index] = slope * x[index] + np.median(y[rest] - slope * x[rest])
    return np.exp(predicted)


def figures(rows: Sequence[Row]) -> str:
    scanned = [row for row in rows if row["commit"] and float(row["gpu-line"])]
    actual = hours(scanned)
    guess = factor_error(held_out(np.zeros(len(actual)), actual), actual)
    lines = [["None: the median of the others", str(len(scanned)), "", "", f"{guess:.2f}"]]
    for column, title in _PREDICTORS.items():
        sizes = np.array([float(row[column]) for row in scanned])
        rank = spearmanr(sizes, actual)
        error = factor_error(held_out(sizes, actual), actual)
        scores = (f"{rank.statistic:.2f}", f"{rank.pvalue:.3f}", f"{error:.2f}")
        lines.append([title, str(len(scanned)), *scores])
    return table(("Predictor", "Ports", "Spearman", "p", "Median factor error"), lines)
