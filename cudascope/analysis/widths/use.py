"""A place where a value plays the part of the warp's width."""

from typing import NamedTuple

from cudascope.analysis.dataflow.domains.values import NONE, Literal, Site, Source, Value

#: The numbers that a width of 32 is written with, as in `x & 31` and `x >> 5`.
_SPELLINGS = (32, 31, 5)


class Use(NamedTuple):
    """`literals` set the width there. A use that `makes` nothing and is `against` nothing stays
    right on a wider warp.

    It `makes` a lane, a warp's number or a span that other code depends on. `against` has the
    sources of the value that the 32 is combined with. A `weak` use may be 32 of something else.
    `beyond` is a read of the hardware's width that reaches past the 32 threads that take part.
    """

    site: Site
    role: str
    literals: frozenset[Literal]
    makes: Source | None = None
    against: frozenset[Source] = NONE
    is_weak: bool = False
    beyond: Source | None = None


def width_literals(value: Value, *others: int) -> frozenset[Literal]:
    """The literals behind a value, if it is made of the width alone. `others` may stand in."""
    if any(each.value not in (*_SPELLINGS, *others) for each in value.literals):
        return NONE
    return thirty_twos(value) or value.literals


def thirty_twos(value: Value) -> frozenset[Literal]:
    return frozenset(each for each in value.literals if each.value == 32)
