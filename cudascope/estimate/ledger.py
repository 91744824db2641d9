"""Adds charges up: into ledger rows, and into each kernel's share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from cudascope.estimate.charges import Charge, Heading
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Work
from cudascope.model.estimate import LedgerRow, Quantities

#: A row points at this many places, the dearest first.
_MAX_LOCATIONS = 50
#: Optional code that costs fewer weeks than this, and has no root cause, gets no rows of its own.
_STRAY = 0.02


def absorb_stray_options(charges: Sequence[Charge], rates: Rates) -> None:
    optional = [charge for charge in charges if charge.option]
    weeks: dict[str, float] = defaultdict(float)
    for charge in optional:
        weeks[charge.option] += charge.quantity * rates.shipped(charge.heading.rate)
    with_causes = {charge.option for charge in optional if charge.cause}
    for charge in optional:
        if weeks[charge.option] < _STRAY and charge.option not in with_causes:
            charge.option = ""


def ledger(work: Work, charges: Iterable[Charge], rates: Rates) -> tuple[LedgerRow, ...]:
    """`correct` before `tuned`, required before optional, and then the dearest first."""
    groups: dict[tuple[int, str], list[Charge]] = defaultdict(list)
    for charge in charges:
        groups[id(charge.heading), charge.option].append(charge)
    bound: dict[int, float] = {}
    rows = [_row(work, group[0].heading, group, rates, bound) for group in groups.values()]
    rows.sort(key=lambda row: (row.stage, row.option, -row.weeks, row.item))
    return tuple(rows)


def _row(
    work: Work, heading: Heading, charges: list[Charge], rates: Rates, bound: dict[int, float]
) -> LedgerRow:
    quantity = on_bound = things = 0.0
    for charge in charges:
        quantity += charge.quantity
        things += charge.count
        if kernels := charge.kernels:
            if id(kernels) not in bound:
                bound[id(kernels)] = len(work.bound.intersection(kernels)) / len(kernels)
            on_bound += charge.quantity * bound[id(kernels)]
    count = max(1, round(things))
    charges.sort(key=lambda charge: -charge.quantity)
    places = (location for charge in charges for location in charge.locations)
    return LedgerRow(
        item=heading.item.format(n=f"{count:,}", s="s" * (count != 1)),
        stage=heading.stage,
        count=count,
        weeks=quantity * rates.values[heading.rate],
        basis=heading.basis or rates.basis(heading.rate),
        rate=f"{rates.family}.{heading.rate}",
        quantity=quantity,
        locations=tuple(dict.fromkeys(islice(places, _MAX_LOCATIONS))),
        kernels=work.union(charge.kernels for charge in charges),
        cause=heading.cause,
        option=charges[0].option,
        bound_share=on_bound / quantity,
    )


def quantities(charges: Iterable[Charge], rates: Rates, factor: float = 1.0) -> Quantities:
    totals: dict[str, float] = defaultdict(float)
    for charge in charges:
        totals[charge.heading.rate] += charge.quantity
    return {f"{rates.family}.{key}": total * factor for key, total in totals.items()}


def kernel_quantities(charges: Sequence[Charge], rates: Rates) -> Mapping[str, Quantities]:
    """Set-up and host code belong to no kernel, so these add up to less than the total."""
    groups: dict[int, list[Charge]] = defaultdict(list)
    for charge in charges:
        if charge.kernels:
            groups[id(charge.kernels)].append(charge)
    shares: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for group in groups.values():
        kernels = group[0].kernels
        for key, total in quantities(group, rates).items():
            for kernel in kernels:
                shares[kernel][key] += total / len(kernels)
    return shares
