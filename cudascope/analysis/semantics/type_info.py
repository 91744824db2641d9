"""What the inference knows of a type, and the ways in which one is made from another."""

from collections.abc import Iterable
from typing import NamedTuple

from cudascope.analysis.semantics.built_in_types import FLOATS, INTEGERS
from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.model.bitsets import ConfigSet
from cudascope.program.files import Symbol

_CONTAINERS = frozenset({"vector", "array", "host_vector", "valarray"})


class TypeInfo(NamedTuple):
    """A type that something has in the configurations of `mask`.

    `name` is a built-in type in its plain spelling, a class (then `symbol` is set if it is the
    project's) or a library's type. `pointers` counts array dimensions too. `instance` holds the
    arguments of a class template. `option` is the build switch that an alias needs to be this type.
    """

    name: str
    pointers: int
    mask: ConfigSet
    symbol: Symbol | None = None
    instance: Frame | None = None
    option: str = ""
    #: The arguments of a library's template.
    arguments: tuple[ExprInFrame, ...] = ()


def is_container(info: TypeInfo) -> bool:
    """Whether it is one of the standard containers, whose elements lie in host memory."""
    return (
        info.name.rpartition("::")[2] in _CONTAINERS and bool(info.arguments) and not info.pointers
    )


def deeper(found: Iterable[TypeInfo], levels: int) -> list[TypeInfo]:
    return [t._replace(pointers=t.pointers + levels) if levels else t for t in found]


def under(found: Iterable[TypeInfo], mask: ConfigSet) -> list[TypeInfo]:
    return [t._replace(mask=t.mask & mask) for t in found]


def needing(found: list[TypeInfo], option: str) -> list[TypeInfo]:
    return [t._replace(option=t.option or option) for t in found] if option else found


def promoted(one: list[TypeInfo], other: list[TypeInfo]) -> list[TypeInfo]:
    """The wider operand's type. If one is unknown, only a pointer or a double is sure to win."""

    def rank(info: TypeInfo) -> tuple[int, int, int]:
        return info.pointers, FLOATS.get(info.name, 0), INTEGERS.get(info.name, 0)

    if not one or not other:
        return [t for t in one or other if t.pointers or t.name == "double"]
    return [max(a, b, key=rank)._replace(mask=a.mask & b.mask) for a in one for b in other]
