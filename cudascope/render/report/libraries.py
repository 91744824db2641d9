"""Libraries and API names, with what replaces them on each target."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cudascope.model.assessment import ApiUse, Assessment, Library, Replacement

#: Worst first.
STATUS_WORDS = {
    "none": "no known equivalent",
    "similar": "different API",
    "unknown": "not checked",
    "available": "available",
}
_UNKNOWN = Replacement("unknown")


class Cell(NamedTuple):
    """A library on one target. `gaps` are the used names that have no equivalent there."""

    replacement: Replacement
    gaps: list[ApiUse]


class Row(NamedTuple):
    """`names` has the gaps first, then the most used."""

    library: Library
    uses: int
    cells: Mapping[str, Cell]
    names: list[ApiUse]


def library_rows(assessment: Assessment) -> list[Row]:
    targets = list(assessment.estimates)
    return [
        Row(
            library,
            sum(name.count for name in library.names),
            {target: _cell(library, target) for target in targets},
            sorted(library.names, key=lambda name: (-_gap_count(name, targets), -name.count)),
        )
        for library in assessment.libraries
    ]


def replacement(used: ApiUse | Library, target: str) -> Replacement:
    return used.replacements.get(target, _UNKNOWN)


def _gap_count(name: ApiUse, targets: Sequence[str]) -> int:
    return sum(replacement(name, target).status == "none" for target in targets)


def _cell(library: Library, target: str) -> Cell:
    gaps = [name for name in library.names if replacement(name, target).status == "none"]
    gaps.sort(key=lambda name: -name.count)
    return Cell(replacement(library, target), gaps)
