"""The configurations in which an integer has 32 bits or fewer, or 64."""

from collections.abc import Sequence

from cudascope.analysis.semantics.types import INTEGERS, TypeInfo


def narrow(types: Sequence[TypeInfo]) -> int:
    return _where(types, (1, 2, 4)) & ~wide(types)


def wide(types: Sequence[TypeInfo]) -> int:
    return _where(types, (8,))


def _where(types: Sequence[TypeInfo], sizes: tuple[int, ...]) -> int:
    found = 0
    for each in types:
        if not each.pointers and each.name != "bool" and INTEGERS.get(each.name) in sizes:
            found |= each.mask
    return found
