"""Baseline files, and the sorting of findings into suppressed, known and new."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from cudascope.assess.triage.fingerprints import Statement, entry_for, fingerprints
from cudascope.assess.triage.suppressions import Suppressions
from cudascope.model.assessment import Assessment, Finding
from cudascope.model.errors import CudascopeError
from cudascope.model.hazard import Effect, Hazard, Rule
from cudascope.model.location import Location
from cudascope.model.triage import Baseline, Changes, Entry, Triage
from cudascope.sources.decode import decode

VERSION = 1

_RANKS = {effect: rank for rank, effect in enumerate((*Effect, "none"))}

#: Surest first. The last two follow code into another file, and a function that was renamed.
_MATCH_KEYS = (
    attrgetter("hash", "file", "symbol", "near"),
    attrgetter("hash", "file", "symbol"),
    attrgetter("hash", "symbol"),
    attrgetter("hash", "file"),
)


class _Stored(Baseline, frozen=True):
    """A baseline that records the scanned folder, from the repository's root."""

    folder: str = ""


def triage(
    findings: Sequence[Finding],
    statements: Sequence[Statement],
    *,
    comments: Iterable[tuple[Location, str]],
    hazards: Iterable[Hazard],
    rules: Mapping[str, Rule],
    lines: Callable[[str], Sequence[str]],
    prefix: str,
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
        suppressions.claim(hazard.rule.id, hazard.rule.category, hazard.location)

    placed = [(entry_for(f, s, prefix), s.at) for f, s in zip(findings, statements, strict=True)]
    groups = _statements(placed, suppressed)
    entries = [min((placed[i][0] for i in g), key=lambda e: _RANKS[e.effect]) for g in groups]
    known: set[int] = set()
    changes = None
    if baseline is not None:
        matched, unmatched = _match(entries, baseline.findings)
        known = {i for number in matched for i in groups[number]} - suppressed
        fixed = tuple(sorted(entry for entry in unmatched if entry.file.startswith(prefix)))
        weeks = baseline.weeks if _is_of_folder(baseline, prefix) else {}
        changes = Changes(known=len(known), fixed=fixed, weeks_before=weeks)

    shown: list[Finding] = []
    hidden: list[Finding] = []
    for i, fingerprint in enumerate(fingerprints(entry for entry, _ in placed)):
        finding = replace(findings[i], fingerprint=fingerprint)
        (hidden if i in known or i in suppressed else shown).append(finding)
    report = Triage(
        suppressed=len(suppressed),
        bad_suppressions=suppressions.bad(),
        entries=tuple(e for e, g in zip(entries, groups, strict=True) if g[0] not in suppressed),
        changes=changes,
    )
    return tuple(shown), tuple(hidden), report


def _is_of_folder(baseline: Baseline, prefix: str) -> bool:
    """The weeks of one folder say nothing about those of another."""
    if isinstance(baseline, _Stored):
        return baseline.folder == prefix
    return all(entry.file.startswith(prefix) for entry in baseline.findings)


def _statements(placed: Sequence[tuple[Entry, int]], suppressed: set[int]) -> list[list[int]]:
    """A rule's findings in one statement share an entry, since rewrapping changes their number.

    Suppressed ones come last: no baseline holds them, so the others have first call on its entries.
    """
    groups: dict[object, list[int]] = defaultdict(list)
    for i, (entry, offset) in enumerate(placed):
        groups[entry.file, offset, entry.hash, i in suppressed].append(i)
    return sorted(groups.values(), key=lambda group: group[0] in suppressed)


def _match(entries: Sequence[Entry], accepted: Iterable[Entry]) -> tuple[set[int], list[Entry]]:
    """Pair findings with accepted entries, one to one, so that a second copy stays unpaired.

    Returns those whose effect is no worse than was accepted, and the entries that are left.
    """
    known: set[int] = set()
    paired: set[int] = set()
    unmatched = list(accepted)
    for key in _MATCH_KEYS:
        waiting: dict[object, deque[Entry]] = defaultdict(deque)
        for entry in unmatched:
            waiting[key(entry)].append(entry)
        for i, entry in enumerate(entries):
            if i not in paired and (candidates := waiting.get(key(entry))):
                paired.add(i)
                if _RANKS[entry.effect] >= _RANKS[candidates.popleft().effect]:
                    known.add(i)
        unmatched = [entry for candidates in waiting.values() for entry in candidates]
    return known, unmatched


def read_baseline(path: Path) -> Baseline:
    hint = "`cudascope scan --write-baseline FILE` writes a baseline."
    try:
        text = decode(path.read_bytes())
        document = json.loads(text)
    except OSError as error:
        raise CudascopeError(f"can't read the baseline {path}: {error.strerror}", hint) from None
    except (ValueError, RecursionError) as error:
        if "\n<<<<<<< " in text:
            raise CudascopeError(f"{path} holds merge-conflict markers", hint) from None
        raise CudascopeError(f"{path} is not valid JSON: {error}", hint) from None
    version = document.get("baseline_version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise CudascopeError(f"{path} is not a baseline: it has no valid `baseline_version`", hint)
    if version > VERSION:
        message = f"{path} is a version {version} baseline; this cudascope reads up to {VERSION}"
        raise CudascopeError(message, "Upgrade cudascope, or write the baseline again.")
    try:
        baseline = msgspec.convert(document, _Stored if "folder" in document else Baseline)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise CudascopeError(f"{path} is not a valid baseline: {error}", hint) from None
    if unknown := {entry.effect for entry in baseline.findings} - _RANKS.keys():
        raise CudascopeError(f"{path} is not a valid baseline: `{min(unknown)}` is no effect", hint)
    return baseline


def format_baseline(assessment: Assessment) -> str:
    """JSON with one finding to a line and no line numbers, so that its diffs stay small."""
    weeks = {target: round(e.tuned.likely, 2) for target, e in assessment.estimates.items()}
    rows = ",".join(
        f"\n    {json.dumps(asdict(entry))}" for entry in sorted(assessment.triage.entries)
    )
    return (
        f'{{\n  "baseline_version": {VERSION},\n'
        f'  "folder": {json.dumps(assessment.prefix)},\n'
        f'  "weeks": {json.dumps(weeks, sort_keys=True)},\n'
        f'  "findings": [{rows}\n  ]\n}}\n'
    )
