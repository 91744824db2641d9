"""The decision memo: which target to choose, and why."""

from msgspec import Struct

from cudascope.model.assessment import Kernel, Summary
from cudascope.model.estimate import Range

#: The recommendation to port nothing.
STAY = "cuda"


class Answers(Struct, frozen=True, kw_only=True):
    """The four answers. One that wasn't given is empty."""

    hardware: tuple[str, ...] = ()
    team: str = ""
    performance: str = ""
    interop: str = ""


class Port(Struct, frozen=True, kw_only=True):
    """One port that a choice needs, or the tuning of one for a further vendor."""

    target: str
    title: str
    correct: Range
    tuned: Range
    risk: int


class Choice(Struct, frozen=True, kw_only=True):
    """A target, or `cuda`. Its weeks add up its `ports`, and its risk is their highest.

    `training` is in weeks per engineer, and is assumed.
    """

    target: str
    title: str
    reason: str
    correct: Range
    tuned: Range
    memory_model_bound: Range
    risk: int
    training: float
    ceiling: str
    ports: tuple[Port, ...] = ()


class Strategy(Struct, frozen=True, kw_only=True):
    """One way to serve Apple's hardware and another vendor's. `upkeep` is weeks a year."""

    id: str
    title: str
    targets: tuple[str, ...]
    port: float
    upkeep: float
    three_years: float


class Spread(Struct, frozen=True, kw_only=True):
    """Counted files: all, those with CUDA, and those that use its libraries, streams or warps."""

    files: int
    cuda_files: int
    direct_files: int


class Memo(Struct, frozen=True, kw_only=True):
    """`answers` has all four; `assumed` names those that weren't given.

    `lock_in` is in engineer-months: the tuned cost of `way_out`, the first choice that is a port.
    `assumptions` pairs each assumption with what would overturn the recommendation.
    """

    name: str
    scope: str
    answers: Answers
    assumed: tuple[str, ...]
    recommendation: Choice
    runner_up: Choice
    way_out: Choice
    summary: Summary
    lock_in: Range
    lock_in_is_cheap: bool
    spread: Spread
    trial_kernel: Kernel | None
    trial_weeks: float
    drivers: tuple[str, ...]
    strategies: tuple[Strategy, ...]
    notes: tuple[str, ...]
    assumptions: tuple[tuple[str, str], ...]
