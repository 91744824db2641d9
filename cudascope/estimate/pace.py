"""Learns a team's pace from the plan items that it has finished, and narrows the range.

The logarithm of the pace has a normal prior, as wide as the range less a part that no record
removes. Each record is a noisy reading of it. Widths here are logarithms of 80% factors.
"""

from collections.abc import Sequence
from math import exp, log, sqrt
from typing import NamedTuple

from cudascope.estimate.rates import Rates
from cudascope.model.estimate import Uncertainty

#: How far one item of a week or more strays from its team's pace. A shorter one strays further.
_ITEM = log(2.0)
#: What stays unknown about the remaining work, once some tuning has been timed and until then.
_TUNING_TIMED, _TUNING_UNTIMED = log(1.5), log(2.0)
#: The half-width of an 80% range, in standard deviations.
_Z = 1.2816


class Reading(NamedTuple):
    """A finished item. `item` is its name in the config, if that leaves out its planned weeks."""

    planned: float
    took: float
    has_tuning: bool
    item: str = ""


def uncertainty(rates: Rates, readings: Sequence[Reading]) -> Uncertainty:
    spread = rates.values["spread"]
    whole = log(spread)
    if not readings:
        is_timed = rates.basis("debug") != "assumed" and "spread" not in rates.changed
        measured = min(rates.measured_spread, spread) if is_timed else 1.0
        rest = sqrt(max(whole**2 - log(measured) ** 2, 0.0))
        return Uncertainty(factor=spread, from_data=measured, assumed=exp(rest))
    floor = _TUNING_TIMED if any(each.has_tuning for each in readings) else _TUNING_UNTIMED
    # A cost model may set a range that is narrower than the floor, and records must still count.
    floor = min(floor, whole)
    prior = max(whole**2 - floor**2, _ITEM**2)
    logs = [log(each.took / each.planned) for each in readings]
    weights = [sqrt(min(each.planned, 1.0)) for each in readings]
    mean = sum(w * y for w, y in zip(weights, logs, strict=True)) / sum(weights)
    scatter = sum(w * (y - mean) ** 2 for w, y in zip(weights, logs, strict=True))
    noise = max(_ITEM**2, _Z**2 * scatter / max(len(logs) - 1, 1))
    variance = 1 / (1 / prior + sum(weights) / noise)
    pace = exp(variance * sum(weights) * mean / noise)
    variance = min(variance, whole**2 - floor**2)
    return Uncertainty(
        factor=exp(sqrt(variance + floor**2)),
        from_data=exp(sqrt(variance)),
        assumed=exp(floor),
        pace=pace,
        records=len(readings),
    )
