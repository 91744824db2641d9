"""What a port costs.

Every figure in weeks is a sum of quantities times the ledger's rates, and no quantity depends on
those rates. The report relies on that to reprice a port in the browser, so a figure that it shows
comes with its `Quantities`.
"""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from cudascope.model.location import Location

Basis: TypeAlias = Literal["fitted", "anchored", "assumed"]
Stage: TypeAlias = Literal["correct", "tuned"]
#: How much of each rate a figure is made of, by the rate's key.
Quantities: TypeAlias = Mapping[str, float]


class Range(Struct, frozen=True):
    """Engineer-weeks: the likely figure inside an 80% range."""

    low: float
    likely: float
    high: float


class Rate(Struct, frozen=True):
    """A price in weeks per `unit`. `key` is its dotted name in a cost-model file."""

    key: str
    value: float
    unit: str
    basis: Basis
    description: str = ""


class LedgerRow(Struct, frozen=True, kw_only=True):
    """One charge. `weeks` is `quantity` times the value of the rate whose key is `rate`.

    `count` is how many things it covers, and `cause` the id of the root cause that it prices.
    `option` is the build switch of optional code. `bound_share` is the part of it that goes to
    memory-model-bound kernels.
    """

    item: str
    stage: Stage
    count: int
    weeks: float
    basis: Basis
    rate: str
    quantity: float
    locations: tuple[Location, ...] = ()
    kernels: tuple[str, ...] = ()
    cause: str = ""
    option: str = ""
    bound_share: float = 0.0


class KernelEstimate(Struct, frozen=True, kw_only=True):
    """One kernel on one target. `weeks` is its share of the likely tuned figure."""

    weeks: float
    risk: int
    verdict: Literal["translate", "adapt", "rewrite"]
    notes: tuple[str, ...] = ()
    quantities: Quantities = {}


class PlanStep(Struct, frozen=True, kw_only=True):
    """One step of the port, in dependency order. The steps' weeks add up to the ledger's."""

    title: str
    weeks: float
    kernels: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    quantities: Quantities = {}


class Estimate(Struct, frozen=True, kw_only=True):
    """The cost of one target. `tuned` includes `correct`; `memory_model_bound` is part of it.

    `notes` explains what would surprise a reader: an existing port, an extrapolation.
    `assumptions` pairs each assumption with what would overturn it.
    Outside the totals are `training`, in weeks per engineer by the kind of team, and `upkeep`, in
    weeks a year. `ceiling` says how fast the target can be, by published guidance.
    """

    target: str
    title: str
    risk: int
    changed_lines: float
    correct: Range
    tuned: Range
    memory_model_bound: Range
    ledger: tuple[LedgerRow, ...]
    rates: tuple[Rate, ...]
    kernels: Mapping[str, KernelEstimate]
    plan: tuple[PlanStep, ...] = ()
    trial_kernel: str = ""
    notes: tuple[str, ...] = ()
    assumptions: tuple[tuple[str, str], ...] = ()
    training: Mapping[str, float] = {}
    upkeep: float = 0.0
    ceiling: str = ""
