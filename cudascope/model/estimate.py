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
    """One kernel on one target. `weeks` is its share of the likely tuned figure.

    It `fits` if its shape suits the target and it reaches no wrong or blocked finding there.
    """

    weeks: float
    risk: int
    verdict: Literal["translate", "adapt", "rewrite"]
    notes: tuple[str, ...] = ()
    fits: bool = False
    ported: bool = False
    quantities: Quantities = {}


class PlanStep(Struct, frozen=True, kw_only=True):
    """One work item of the port, in dependency order. The items' weeks add up to the ledger's.

    `id` names it in the config, and `planned` is its weeks before any record of what was done.
    Each kernel is among the `kernels` of one item. Later ones, such as its tuning, have it
    in `revisits`.
    """

    title: str
    weeks: float
    id: str = ""
    planned: float = 0.0
    done: bool = False
    optional: bool = False
    waits_for: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()
    revisits: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    quantities: Quantities = {}


class Folder(Struct, frozen=True, kw_only=True):
    """A folder without its subfolders. The folders' weeks add up to the likely tuned figure."""

    folder: str
    kernels: int
    weeks: float
    quantities: Quantities = {}


class FromScratch(Struct, frozen=True, kw_only=True):
    """The cost with no credit for an existing port or for finished items."""

    correct: Range
    tuned: Range
    quantities: Mapping[Stage, Quantities] = {}


class Uncertainty(Struct, frozen=True, kw_only=True):
    """A range is the likely figure divided and multiplied by `factor`.

    Its two parts are factors too, and the squares of their logarithms add up to its own.
    `from_data` rests on timed ports, or on the team's `records`, which also give its `pace`.
    """

    factor: float
    from_data: float
    assumed: float
    pace: float = 1.0
    records: int = 0


class MeasuredPort(Struct, frozen=True, kw_only=True):
    """A real port: the lines that were written by hand, and the weeks until it ran correctly."""

    name: str
    target: str
    gpu_lines: int
    changed_lines: int | None = None
    weeks: float | None = None


class Estimate(Struct, frozen=True, kw_only=True):
    """The cost of one target. `tuned` includes `correct`; `memory_model_bound` is part of it.

    `notes` explains what would surprise a reader: an existing port, an extrapolation.
    `assumptions` pairs each assumption with what would overturn it.
    Outside the totals are `training`, in weeks per engineer by the kind of team, and `upkeep`, in
    weeks a year. `ceiling` says how fast the target can be, by published guidance.
    `planned` has the weeks that the pace was measured against, for records that don't give them.
    """

    target: str
    title: str
    risk: int
    changed_lines: float
    correct: Range
    tuned: Range
    memory_model_bound: Range
    from_scratch: FromScratch
    uncertainty: Uncertainty
    ledger: tuple[LedgerRow, ...]
    rates: tuple[Rate, ...]
    kernels: Mapping[str, KernelEstimate]
    plan: tuple[PlanStep, ...] = ()
    planned: Mapping[str, float] = {}
    folders: tuple[Folder, ...] = ()
    trial_kernel: str = ""
    gpu_lines: int = 0
    nearest: tuple[MeasuredPort, ...] = ()
    notes: tuple[str, ...] = ()
    assumptions: tuple[tuple[str, str], ...] = ()
    training: Mapping[str, float] = {}
    upkeep: float = 0.0
    ceiling: str = ""

    @property
    def is_credited(self) -> bool:
        """Whether an existing port or finished items make it differ from `from_scratch`."""
        return abs(self.from_scratch.tuned.likely - self.tuned.likely) > 1e-6
