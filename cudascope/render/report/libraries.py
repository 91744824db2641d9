"""Libraries and API names, with what replaces them and the effect of their findings per target."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cudascope.model.assessment import ApiUse, Assessment, Finding, Library, Replacement
from cudascope.model.estimate import Estimate
from cudascope.model.hazard import Confidence, Effect

_STATUS_WORDS = {
    "none": "no known counterpart",
    "similar": "different API",
    "unknown": "not checked",
    "available": "available",
}
_UNKNOWN = Replacement("unknown")
_MOVING_RATES = (".library.swap", ".library.adapt", ".library.replace")


class Cell(NamedTuple):
    """A library, or one of its names, on one target.

    `effect` is the worst among its sure findings, and `cause` the root cause of that finding.
    `status` is empty where `available` would deny the effect or the gaps.
    """

    replacement: Replacement
    status: str
    effect: Effect | None
    cause: str

    @property
    def words(self) -> str:
        is_unverified = not self.replacement.verified and self.status not in ("none", "unknown")
        said = (_STATUS_WORDS.get(self.status), "unverified" if is_unverified else "")
        return ", ".join(filter(None, said))


class Name(NamedTuple):
    use: ApiUse
    cells: Mapping[str, Cell]


class Row(NamedTuple):
    """`names` has the gaps first, then the most used. `gaps` has them per target.

    `priced` counts the names in each target's ledger. Handles and constants come with the calls.
    """

    library: Library
    uses: int
    cells: Mapping[str, Cell]
    gaps: Mapping[str, list[str]]
    priced: Mapping[str, int]
    names: list[Name]


def library_rows(assessment: Assessment) -> list[Row]:
    findings: dict[object, list[Finding]] = defaultdict(list)
    for finding in assessment.findings:
        if finding.confidence is not Confidence.LOW:
            findings[finding.facts.get("name")].append(finding)
    return [_row(library, assessment.estimates, findings) for library in assessment.libraries]


def _row(
    library: Library, targets: Mapping[str, Estimate], findings: Mapping[object, list[Finding]]
) -> Row:
    uses = sorted(library.names, key=lambda use: (-len(use.gap_on), -use.count))
    gaps = {target: [use.name for use in uses if target in use.gap_on] for target in targets}
    found = [finding for use in uses for finding in findings[use.name]]
    cells = {}
    for target in targets:
        new = library.replacements.get(target, _UNKNOWN)
        # The rules and the ledger treat a library that no table lists as having no counterpart.
        status = "none" if new.status == "unknown" else new.status
        cells[target] = _cell(new, status, found, target, has_gaps=bool(gaps[target]))
    names = [
        Name(use, {t: _name_cell(use, t, cells[t], findings[use.name]) for t in targets})
        for use in uses
    ]
    priced = {target: _priced(library, estimate) for target, estimate in targets.items()}
    return Row(library, sum(use.count for use in uses), cells, gaps, priced, names)


def _priced(library: Library, estimate: Estimate) -> int:
    rows = (row for row in estimate.ledger if row.cause == f"library-call:{library.id}")
    return sum(row.count for row in rows if row.rate.endswith(_MOVING_RATES))


def _name_cell(use: ApiUse, target: str, library: Cell, findings: Iterable[Finding]) -> Cell:
    new = use.replacements.get(target, _UNKNOWN)
    is_lacked = target in use.gap_on or (new.status == "unknown" and library.status == "none")
    return _cell(new, "none" if is_lacked else new.status, findings, target)


def _cell(
    new: Replacement, status: str, found: Iterable[Finding], target: str, *, has_gaps: bool = False
) -> Cell:
    felt = ((v.effect, f.cause) for f in found if (v := f.verdicts.get(target)) and v.effect)
    effect, cause = min(felt, key=lambda pair: pair[0].rank, default=(None, ""))
    is_broken = has_gaps or effect in (Effect.WRONG, Effect.BLOCKED)
    return Cell(
        new, "" if is_broken and status in ("available", "unknown") else status, effect, cause
    )
