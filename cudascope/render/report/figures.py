"""Weeks with the quantities behind them, so that the page's script can price them again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from cudascope.model.estimate import Estimate, LedgerRow, Quantities, Range, Rate, Stage
from cudascope.render import words
from cudascope.render.report import numbers

#: A sentence of the estimate's that quotes a share of the weeks. Each group names a kind of row.
_SHARE = re.compile(r"\d+%(?= of the tuned weeks (?:go to (optional)|rest on (assumed)))")


class Priced(Protocol):
    @property
    def weeks(self) -> float: ...

    @property
    def quantities(self) -> Quantities: ...


class Figure(NamedTuple):
    weeks: float
    quantities: Quantities

    def times(self, factor: float) -> "Figure":
        return Figure(self.weeks * factor, {k: n * factor for k, n in self.quantities.items()})


class Span(NamedTuple):
    low: Figure
    likely: Figure
    high: Figure


class Sentence(NamedTuple):
    """`text` follows the share of the target's weeks that goes to rows of the kind `share`."""

    text: str
    share: str = ""
    target: str = ""


class Terms:
    """Writes a figure for figures.js: `3:0.25` is 0.25 times the rate with the number 3."""

    def __init__(self, rates: Iterable[Rate]) -> None:
        self._values = {rate.key: rate.value for rate in rates}
        self.numbers = {key: number for number, key in enumerate(sorted(self._values))}

    def of(self, figure: Priced) -> str:
        """The weeks at rates that no ledger has, and so no reader can edit, stand alone."""
        editable = {key: n for key, n in figure.quantities.items() if key in self.numbers}
        terms = [f"{self.numbers[key]}:{numbers.exact(n)}" for key, n in editable.items()]
        if len(editable) < len(figure.quantities):
            rest = figure.weeks - sum(self._values[key] * n for key, n in editable.items())
            terms.append(numbers.exact(max(rest, 0.0)))
        return " ".join(terms)


def total(parts: Iterable[Priced]) -> Figure:
    weeks = 0.0
    quantities: dict[str, float] = defaultdict(float)
    for part in parts:
        weeks += part.weeks
        for key, quantity in part.quantities.items():
            quantities[key] += quantity
    return Figure(weeks, quantities)


def of_row(row: LedgerRow) -> Figure:
    return Figure(row.weeks, {row.rate: row.quantity})


def of_rows(rows: Iterable[LedgerRow]) -> Figure:
    return total(map(of_row, rows))


def spans(estimate: Estimate) -> Mapping[str, Span]:
    """By the names of the estimate's ranges."""
    rows = estimate.ledger
    parts = {
        "correct": (estimate.correct, of_rows(row for row in rows if row.stage == "correct")),
        "tuned": (estimate.tuned, of_rows(rows)),
        "memory_model_bound": (
            estimate.memory_model_bound,
            total(of_row(row).times(row.bound_share) for row in rows if row.bound_share),
        ),
    }
    return {name: _span(*part, estimate.tuned) for name, part in parts.items()}


def from_scratch(estimate: Estimate, stage: Stage) -> Figure:
    scratch = estimate.from_scratch
    span = scratch.correct if stage == "correct" else scratch.tuned
    return Figure(span.likely, scratch.quantities.get(stage, {}))


def shares(estimate: Estimate) -> dict[str, str]:
    """The percentage of the weeks on each basis, and that for `optional` code."""
    weeks = dict.fromkeys(("fitted", "anchored", "assumed", "optional"), 0.0)
    for row in estimate.ledger:
        weeks[row.basis] += row.weeks
        weeks["optional"] += row.weeks if row.option else 0.0
    whole = sum(row.weeks for row in estimate.ledger)
    return {kind: words.percent(part / whole if whole else 0.0) for kind, part in weeks.items()}


def sentence(text: str, target: str) -> Sentence:
    text = words.sentence(text)
    if found := _SHARE.match(text):
        return Sentence(text[found.end() :], found[1] or found[2], target)
    return Sentence(text)


def _span(span: Range, likely: Figure, whole: Range) -> Span:
    """A range keeps its proportions under other rates. One of no weeks has those of the whole."""
    shape = next(each for each in (span, whole, Range(1, 1, 1)) if each.likely)
    ends = zip(
        (span.low, span.likely, span.high), (shape.low, shape.likely, shape.high), strict=True
    )
    return Span(
        *(Figure(weeks, likely.times(end / shape.likely).quantities) for weeks, end in ends)
    )
