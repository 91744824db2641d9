"""Figures as the report prints them. assets/figures.js has to print and scale them the same way."""

import math

_TICKS = 5


def amount(value: float) -> str:
    """A ledger's weeks or quantity, with enough digits that its rows visibly add up."""
    return "<0.01" if 0 < value < 0.005 else f"{value:,.2f}"


def quantity(value: float) -> str:
    return amount(value).removesuffix(".00") if value < 100 else f"{value:,.0f}"


def exact(value: float) -> str:
    """For the page's script. Further digits could differ between machines."""
    return f"{value:.8g}"


def along(value: float, end: float) -> str:
    """A CSS percentage."""
    return f"{100 * value / end if end else 0:.1f}%"


def ticks(largest: float) -> list[float]:
    """Round numbers from 0 to at least `largest`."""
    largest = max(largest, 0.1)
    power = 10.0 ** math.floor(math.log10(largest / _TICKS))
    step = next(power * n for n in (1, 2, 5, 10) if power * n * _TICKS >= largest)
    return [round(i * step, 6) for i in range(math.ceil(round(largest / step, 6)) + 1)]
