"""Rules, and the hazards that they yield."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TypeAlias

from msgspec import Struct

from cudascope.model.location import Location, RelatedLocation, Span

Facts: TypeAlias = Mapping[str, str | int | bool]

CATEGORIES = (
    "warp-intrinsic", "warp-size", "warp-mask", "warp-sync", "grid-sync", "shared-memory",
    "shared-capacity", "transfer", "library", "inline-ptx", "tensor-core", "async-copy",
    "cooperative-groups", "dynamic-parallelism", "texture", "atomic", "precision", "arch-guard",
    "launch-config", "device-language", "runtime-api", "dialect", "build",
)  # fmt: skip

#: These are reported even where no chosen target minds them.
HEADLINE_CATEGORIES = frozenset(
    {"warp-intrinsic", "warp-size", "shared-memory", "transfer", "library"}
)


class Effect(StrEnum):
    """What a hazard does on a target, worst first."""

    WRONG = "wrong"
    BLOCKED = "blocked"
    SLOW = "slow"
    MANUAL = "manual"

    @property
    def rank(self) -> int:
        """0 for the worst."""
        return _EFFECT_RANKS[self]


class Confidence(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"

    @property
    def rank(self) -> int:
        """0 for the surest."""
        return _CONFIDENCE_RANKS[self]


_EFFECT_RANKS = {effect: rank for rank, effect in enumerate(Effect)}
_CONFIDENCE_RANKS = {confidence: rank for rank, confidence in enumerate(Confidence)}


class Example(Struct, frozen=True):
    """A whole source file; `file` decides its language."""

    code: str
    file: str = "example.cu"


class Rule(Struct, frozen=True):
    """What a rule looks for. Its examples feed the tests, the reference and `explain`."""

    id: str
    category: str
    title: str
    explanation: str
    confidence: Confidence
    fires: tuple[Example, ...]
    quiet: tuple[Example, ...]


class Hazard(Struct, frozen=True, array_like=True, gc=False):
    """A fact about the code. A target's data turns it into an effect, or into nothing.

    `rule` is the rule's id. `span` is the range of `location`, as offsets in its file.
    `targets` names the targets that compile it, `cuda` among them.
    `holders` are the ids of the symbols that it is in or that use it; kernels reach it there.
    Hazards of one rule and `cause` take one fix; `subject` names that cause for a reader.
    `condition` is the `#if` that it stands under, and `option` the build switch that turns it on.
    `symbol` names the definition that it is in. `members` are the hazards folded into it.
    """

    rule: str
    location: Location
    span: Span
    message: str
    targets: frozenset[str]
    holders: tuple[int, ...] = ()
    subject: str = ""
    cause: str = ""
    facts: Facts = {}
    related: tuple[RelatedLocation, ...] = ()
    confidence: Confidence | None = None
    condition: str = ""
    option: str = ""
    symbol: str = ""
    members: tuple["Hazard", ...] = ()


class Verdict(Struct, frozen=True):
    """What one target makes of a hazard. `verified` is False if it rests on an unchecked fact.

    `routine` is True where the fix is a routine edit, however bad the effect.
    """

    effect: Effect | None
    fix: str = ""
    verified: bool = True
    routine: bool = False

    @property
    def priced_as(self) -> Effect | None:
        """The effect whose rate the fix is charged at."""
        return Effect.MANUAL if self.routine else self.effect
