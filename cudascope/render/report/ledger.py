"""A target's ledger, grouped by the rate that prices each row, and its plan on a time line."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cudascope.model.estimate import Estimate, LedgerRow, PlanStep, Rate, Stage
from cudascope.render import words

STAGE_TITLES: dict[Stage, str] = {"correct": "Until it runs correctly", "tuned": "To tune it"}


class Charge(NamedTuple):
    """The rows of one stage at one rate, the largest first."""

    stage: Stage
    rate: Rate
    rows: list[LedgerRow]

    @property
    def quantity(self) -> float:
        return sum(row.quantity for row in self.rows)

    @property
    def weeks(self) -> float:
        return sum(row.weeks for row in self.rows)


class Phase(NamedTuple):
    """A step of the plan. `start` is the weeks of the steps before it.

    `waits` has the numbers of the steps that it waits for.
    """

    step: PlanStep
    start: float
    waits: str


def cheapest_first(estimates: Mapping[str, Estimate]) -> list[str]:
    return sorted(estimates, key=lambda target: round(estimates[target].tuned.likely, 6))


def largest_first(rows: Sequence[LedgerRow]) -> list[LedgerRow]:
    # Rounded, so that a last-digit difference between machines can't change the order.
    return sorted(rows, key=lambda row: -round(row.weeks, 6))


def charges(estimate: Estimate) -> list[Charge]:
    """The largest first."""
    rates = {rate.key: rate for rate in estimate.rates}
    grouped: dict[tuple[Stage, str], list[LedgerRow]] = defaultdict(list)
    for row in largest_first(estimate.ledger):
        grouped[row.stage, row.rate].append(row)
    found = [
        Charge(stage, rates.get(key) or _implied_rate(rows[0]), rows)
        for (stage, key), rows in grouped.items()
    ]
    return sorted(found, key=lambda charge: -round(charge.weeks, 6))


def phases(plan: Sequence[PlanStep]) -> list[Phase]:
    found, start = [], 0.0
    numbers = {step.id: number for number, step in enumerate(plan, 1)}
    for step in plan:
        found.append(Phase(step, start, words.runs(numbers[id] for id in step.waits_for)))
        start += step.weeks
    return found


def _implied_rate(row: LedgerRow) -> Rate:
    return Rate(row.rate, row.weeks / row.quantity if row.quantity else 0.0, "unit", row.basis)
