"""The smallest unit of cost. The ledger, the kernels' shares and the plan all add these up."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from cudascope.model.estimate import Basis, Stage
from cudascope.model.location import Location

#: Where a charge falls in the plan.
Phase: TypeAlias = Literal["setup", "device", "host", "library", "debug", "tune"]


class Heading(Struct, frozen=True, gc=False):
    """Charges with one heading and option make one ledger row. `item` may hold `{n}` and `{s}`."""

    item: str
    rate: str
    phase: Phase
    cause: str = ""
    #: Replaces the rate's, for a quantity that has a basis of its own.
    basis: Basis | None = None
    #: The id of the rule or the library that it is about.
    topic: str = ""

    @property
    def stage(self) -> Stage:
        return "tuned" if self.phase == "tune" else "correct"


class Charge(Struct, gc=False):
    """`quantity` of the heading's rate, for `count` things. `kernels` share it equally."""

    heading: Heading
    quantity: float
    locations: Sequence[Location] = ()
    kernels: tuple[str, ...] = ()
    option: str = ""
    count: float = 1
    cause: str = ""
    #: Whether it pays for what is wrong or blocked.
    is_fault: bool = False
    #: The ids of root causes that have no charge of their own, and are dealt with in this work.
    covers: Sequence[str] = ()

    @property
    def is_correct(self) -> bool:
        return self.heading.stage == "correct"


def diminish(charges: Iterable[Charge], values: Sequence[float], power: float) -> list[Charge]:
    """The dearest in full, and the nth at `n ** -power`: each one teaches how to do the next.

    `values` has each charge's rate. In this order, no added or dearer charge lowers the sum.
    """
    priced = sorted(zip(charges, values, strict=True), key=lambda p: -p[0].quantity * p[1])
    for rank, (charge, _) in enumerate(priced, 1):
        charge.quantity *= rank**-power
    return [charge for charge, _ in priced]


def literal(text: str) -> str:
    """Source text, made safe to stand in a heading's item."""
    return text.replace("{", "{{").replace("}", "}}")
