"""Shares a port's weeks out among the folders that hold its code."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from cudascope.estimate.charges import Charge
from cudascope.estimate.ledger import quantities
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import Work
from cudascope.model.estimate import Folder, Quantities
from cudascope.model.location import Location


def folders(
    work: Work, charges: Sequence[Charge], shares: Mapping[str, Quantities], rates: Rates
) -> tuple[Folder, ...]:
    """A helper's weeks go where the kernels that need it are, and set-up goes in proportion."""
    totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for id, kernel in work.kernels.items():
        _add(totals[_folder(kernel.location)], shares.get(id, {}), 1.0)
    for charge in charges:
        if not charge.kernels and charge.heading.phase != "setup":
            for folder, count in Counter(map(_folder, charge.locations)).items():
                _add(totals[folder], quantities([charge], rates), count / len(charge.locations))
    if setup := quantities((c for c in charges if c.heading.phase == "setup"), rates):
        weights = {folder: rates.weeks(own, shipped=True) for folder, own in totals.items()}
        if not any(weights.values()):
            weights = dict.fromkeys(totals or ["."], 1.0)
        whole = sum(weights.values())
        for folder, weight in weights.items():
            _add(totals[folder], setup, weight / whole)
    kernels = Counter(_folder(kernel.location) for kernel in work.kernels.values())
    found = (
        Folder(folder=name, kernels=kernels[name], weeks=rates.weeks(own), quantities=dict(own))
        for name, own in totals.items()
    )
    return tuple(sorted(found, key=lambda each: (-round(each.weeks, 6), each.folder)))


def _folder(location: Location) -> str:
    return posixpath.dirname(location.file) or "."


def _add(total: dict[str, float], more: Quantities, share: float) -> None:
    for key, quantity in more.items():
        total[key] += quantity * share
