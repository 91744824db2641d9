"""Sorts findings into suppressed, known and new."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from cudascope.assess.triage.extent import Lines, Overlap
from cudascope.assess.triage.fingerprints import Statement, entry_for, fingerprints
from cudascope.assess.triage.matching import EFFECT_RANKS, is_worse, match
from cudascope.assess.triage.suppressions import Suppressions
from cudascope.model.assessment import Finding
from cudascope.model.hazard import Hazard, Rule
from cudascope.model.location import Location
from cudascope.model.triage import Baseline, Changes, Entry, Extent, Triage


def triage(
    findings: Sequence[Finding],
    statements: Sequence[Statement],
    *,
    comments: Iterable[tuple[Location, str]],
    hazards: Iterable[Hazard],
    rules: Mapping[str, Rule],
    lines: Lines,
    extent: Extent,
    baseline: Baseline | None,
) -> tuple[tuple[Finding, ...], tuple[Finding, ...], Triage]:
    """Fingerprint the findings, and part those to show from those to hide.

    `hazards` also holds those that became no finding in this run, so that a suppression meant
    for another target isn't called stale.
    """
    suppressions = Suppressions(comments, rules, lines)
    suppressed = {
        i for i, f in enumerate(findings) if suppressions.claim(f.rule, f.category, f.location)
    }
    for hazard in hazards if suppressions else ():
        suppressions.claim(hazard.rule, rules[hazard.rule].category, hazard.location)

    placed = [
        (entry_for(f, s, extent.folder), s.at) for f, s in zip(findings, statements, strict=True)
    ]
    groups = _statements(placed, suppressed)
    entries = [min((placed[i][0] for i in g), key=lambda e: EFFECT_RANKS[e.effect]) for g in groups]
    known: set[int] = set()
    changes = None
    if baseline is not None:
        overlap = Overlap(extent, baseline, lines)
        rooted = [overlap.rooted(entry) for entry in entries]
        pairs, fixed, unseen = match(rooted, baseline.findings, overlap.is_gone)
        accepted = (number for number, old in pairs.items() if not is_worse(entries[number], old))
        known = {i for number in accepted for i in groups[number]} - suppressed
        has_same_targets = set(extent.targets.values()) == set(baseline.all_targets)
        is_whole = overlap.is_same_scope and has_same_targets and not unseen
        before = baseline.causes if is_whole else None
        # An edit may split a cause in two, which adds none to those at the start.
        left = None if before is None else min(_count_causes(findings, known), before)
        changes = Changes(
            causes_before=before,
            causes_left=left,
            known=len(known),
            fixed=tuple(fixed),
            unseen=len(unseen),
            weeks_before=overlap.weeks_before(),
            targets=baseline.all_targets,
        )

    shown: list[Finding] = []
    hidden: list[Finding] = []
    for i, fingerprint in enumerate(fingerprints(entry for entry, _ in placed)):
        finding = replace(findings[i], fingerprint=fingerprint)
        (hidden if i in known or i in suppressed else shown).append(finding)
    report = Triage(
        suppressed=len(suppressed),
        bad_suppressions=suppressions.bad(),
        entries=tuple(e for e, g in zip(entries, groups, strict=True) if g[0] not in suppressed),
        causes=_count_causes(findings, set(range(len(findings))) - suppressed),
        changes=changes,
        extent=extent,
    )
    return tuple(shown), tuple(hidden), report


def _count_causes(findings: Sequence[Finding], chosen: Iterable[int]) -> int:
    return len({findings[i].cause for i in chosen if findings[i].worst})


def _statements(placed: Sequence[tuple[Entry, int]], suppressed: set[int]) -> list[list[int]]:
    """A rule's findings in one statement share an entry, since rewrapping changes their number.

    Suppressed ones come last: no baseline holds them, so the others have first call on its entries.
    """
    groups: dict[object, list[int]] = defaultdict(list)
    for i, (entry, offset) in enumerate(placed):
        groups[entry.file, offset, entry.hash, i in suppressed].append(i)
    return sorted(groups.values(), key=lambda group: group[0] in suppressed)
