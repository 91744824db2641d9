"""Fits the weights that turn counts into hand-written lines, on the benchmarks."""

from collections.abc import Callable, Mapping, Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from benchmarks.calibration.tables import Row, total
from cudascope.estimate.lines import MEASURES, PLAIN_MEASURES, application_share
from cudascope.estimate.rates import assumed_rates

Vector = NDArray[np.float64]
Weights = Mapping[str, float]

#: The terms for applications are set later, from other data.
NO_APPLICATION = {"application": 1.0, "application-line": 0.0}
#: The data can't identify this one's weight.
_NEVER_FITTED = "rare-feature"
#: A measure that fewer benchmarks have keeps its assumed weight.
_LEAST_SUPPORT = 5
#: Errors below this, in logarithms, count as squares; larger ones only in proportion.
_HUBER = 0.2
#: Tweedie's power. Between 1 and 2 it models a chance of no work at all, and the size of any.
_POWER = 1.5
#: Keeps every program's prediction above 0, where both losses are defined.
_FLOOR = 0.01


def assumed_weights(target: str) -> dict[str, float]:
    values = assumed_rates(target).values
    return {name: values.get(f"lines.{name}", 0.0) for name in (*MEASURES, *NO_APPLICATION)}


def actual(rows: Sequence[Row]) -> Vector:
    return np.array([float(row["lines_added"]) for row in rows])


def share(row: Row) -> float:
    return application_share(total(row, ("device-cuda-line", "host-line")))


def predict(rows: Sequence[Row], weights: Weights, prefix: str = "") -> Vector:
    """`changed_lines`, as the product works it out. A prefix picks another set of columns."""
    counts = np.array([[float(row[prefix + name]) for name in MEASURES] for row in rows])
    shares = np.array([share(row) for row in rows])
    sizes = np.array([total(row, (prefix + "device-line", prefix + "host-line")) for row in rows])
    sizes -= [0.0 if prefix else float(row["unreached-line"]) for row in rows]
    lines = weights["application"] ** shares * (counts @ [weights[name] for name in MEASURES])
    return np.asarray(lines + weights["application-line"] * shares * sizes)


def _loss(target: str, predicted: Vector, lines: Vector) -> tuple[float, Vector]:
    """With its gradient. Most HIP ports change nothing, so HIP's is for the mean."""
    if target == "hip":
        mean = predicted + _FLOOR
        terms = lines * mean ** (1 - _POWER) / (_POWER - 1) + mean ** (2 - _POWER) / (2 - _POWER)
        return float(terms.sum()), (mean - lines) * mean**-_POWER
    return _log_loss(predicted, lines)


def _log_loss(predicted: Vector, lines: Vector) -> tuple[float, Vector]:
    error = np.log((predicted + 1) / (lines + 1))
    size = np.hypot(error, _HUBER)
    return float(size.sum()), error / size / (predicted + 1)


def fit_measures(rows: Sequence[Row], measures: Sequence[str]) -> dict[str, float]:
    """Weights for these measures, none negative, so that no added code lowers an estimate.

    Those that were offered and left out weigh 0. Those that the data can't fit are absent.
    """
    target, lines = rows[0]["target"], actual(rows)
    known = [
        name
        for name in MEASURES
        if name != _NEVER_FITTED and sum(float(row[name]) > 0 for row in rows) >= _LEAST_SUPPORT
    ]
    free = [name for name in known if name in measures]
    nothing = dict.fromkeys(MEASURES, 0.0) | NO_APPLICATION
    assumed = assumed_weights(target)
    fixed = predict(rows, nothing | {n: assumed[n] for n in MEASURES if n not in known})
    counts = np.array([[float(row[name]) for name in free] for row in rows])
    means = counts.mean(axis=0)
    scaled = counts / means

    def objective(weights: Vector) -> tuple[float, Vector]:
        loss, slope = _loss(target, scaled @ weights + fixed, lines)
        return loss, scaled.T @ slope

    start = np.full(len(free), lines.mean() / len(free))
    options = {"ftol": 1e-13, "gtol": 1e-8, "maxiter": 5000}
    bounds = [(0, None)] * len(free)
    best = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B", options=options)
    found = (round(float(weight), 3) for weight in best.x / means)
    return dict.fromkeys(known, 0.0) | dict(zip(free, found, strict=True))


def fit(rows: Sequence[Row]) -> dict[str, float]:
    """Uses the measures of the analysis only if they predict these rows better than plain ones."""
    target = rows[0]["target"]
    base = assumed_weights(target) | NO_APPLICATION

    def held_out_loss(measures: Sequence[str]) -> float:
        def learn(train: Sequence[Row], test: Sequence[Row]) -> Vector:
            return predict(test, base | fit_measures(train, measures))

        # Tweedie's loss would let one surprising port decide, so this is the same for all targets.
        return _log_loss(cross_validate(rows, learn, 5, "inner"), actual(rows))[0]

    return fit_measures(rows, min(PLAIN_MEASURES, MEASURES, key=held_out_loss))


def cross_validate(
    rows: Sequence[Row],
    learn: Callable[[Sequence[Row], Sequence[Row]], Vector],
    folds: int = 10,
    salt: str = "",
) -> Vector:
    """Each row's prediction by a model that saw none of its family."""
    fold_of = np.array([crc32((salt + row["family"]).encode()) % folds for row in rows])
    predicted = np.zeros(len(rows))
    for fold in np.unique(fold_of):
        held = fold_of == fold
        train, test = ([rows[int(i)] for i in np.flatnonzero(mask)] for mask in (~held, held))
        predicted[held] = learn(train, test)
    return predicted


def by_size_alone(train: Sequence[Row], test: Sequence[Row]) -> Vector:
    """The baseline: a power of the lines of code."""
    seen, unseen = (np.log([float(row["code-line"]) + 1 for row in r]) for r in (train, test))
    line = np.polyfit(seen, np.log1p(actual(train)), 1)
    return np.asarray(np.expm1(np.polyval(line, unseen)))
