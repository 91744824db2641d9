"""Reads, updates and formats baseline files."""

import json
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from cudascope.assess.triage.extent import Overlap
from cudascope.assess.triage.matching import EFFECT_RANKS, is_worse, match
from cudascope.model.assessment import Assessment
from cudascope.model.errors import CudascopeError
from cudascope.model.triage import Baseline
from cudascope.sources.decode import decode

VERSION = 1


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
        baseline = msgspec.convert(document, Baseline)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise CudascopeError(f"{path} is not a valid baseline: {error}", hint) from None
    if unknown := {entry.effect for entry in baseline.findings} - EFFECT_RANKS.keys():
        raise CudascopeError(f"{path} is not a valid baseline: `{min(unknown)}` is no effect", hint)
    return baseline


def updated(
    old: Baseline | None, assessment: Assessment, *, is_usual_scope: bool
) -> tuple[Baseline, int]:
    """A baseline that accepts a scan's findings, and how many of the old entries it keeps unseen.

    The weeks and the scope stay the old ones, unless the scan looked at the same code, or is the
    project's usual scan of a folder that holds the old one.
    """
    extent, entries = assessment.triage.extent, list(assessment.triage.entries)
    weeks = {extent.targets[t]: round(e.tuned.likely, 2) for t, e in assessment.estimates.items()}
    causes = assessment.triage.causes
    if old is None:
        return Baseline(tuple(entries), weeks, extent.folder, extent.scope, tuple(weeks), causes), 0

    overlap = Overlap(extent, old, assessment.evidence.lines)
    entries = [overlap.rooted(entry) for entry in entries]
    pairs, fixed, unseen = match(entries, old.findings, overlap.is_gone)
    if not (overlap.is_same_scope and overlap.has_all_targets):
        # What was accepted may show only on another target, or with callers that weren't scanned.
        for i, accepted in pairs.items():
            if is_worse(accepted, entries[i]):
                entries[i] = replace(entries[i], effect=accepted.effect)

    targets = tuple(sorted({*old.all_targets, *weeks}))
    new = replace(old, findings=(*entries, *unseen), targets=targets)
    if overlap.prices_same_code() and overlap.has_all_targets and not unseen:
        new = replace(new, causes=causes)
    elif fixed or len(pairs) < len(entries):
        new = replace(new, causes=None)
    holds_old_folder = not extent.single_file and (old.folder or "").startswith(overlap.folder)
    if overlap.prices_same_code():
        new = replace(new, weeks={**old.weeks, **weeks}, folder=overlap.folder, scope=extent.scope)
    elif is_usual_scope and holds_old_folder:
        new = replace(new, weeks=weeks, folder=overlap.folder, scope=extent.scope)
    return new, len(unseen)


def format_baseline(baseline: Baseline) -> str:
    """JSON with one finding to a line and no line numbers, so that its diffs stay small."""
    head = {
        "baseline_version": VERSION,
        "folder": baseline.folder,
        "scope": baseline.scope,
        "targets": sorted(baseline.all_targets),
        "causes": baseline.causes,
        "weeks": baseline.weeks,
    }
    fields = "".join(
        f'  "{key}": {json.dumps(value, sort_keys=True)},\n'
        for key, value in head.items()
        if value is not None
    )
    rows = ",".join(f"\n    {json.dumps(asdict(entry))}" for entry in sorted(baseline.findings))
    return f'{{\n{fields}  "findings": [{rows}\n  ]\n}}\n'
