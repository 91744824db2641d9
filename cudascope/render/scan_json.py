"""`scan --format json`. Keys are an interface: add freely, and never rename or remove one."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from msgspec import to_builtins

from cudascope.model.assessment import Assessment, Finding, Kernel, Library, RootCause
from cudascope.model.estimate import Estimate, LedgerRow, Range
from cudascope.model.fix import Fix, Fixes
from cudascope.model.location import Location
from cudascope.model.triage import Triage
from cudascope.model.version import __version__
from cudascope.render.caps import cap_for, capped, repeated_edits
from cudascope.render.jsontext import SCHEMA_VERSION, dumps

Json: TypeAlias = dict[str, Any]

#: Enough that a ledger of many small rows still adds up.
_DIGITS = 6


def render(assessment: Assessment) -> str:
    return dumps(document(assessment))


def document(assessment: Assessment) -> Json:
    estimates = assessment.estimates
    finding_cap = cap_for(finding.kernels for finding in assessment.findings)
    cause_cap = cap_for(cause.kernels for cause in assessment.causes)
    fixes = assessment.fixes
    repeats = repeated_edits([fix for cause in assessment.causes for fix in fixes.of(cause.id)])
    return {
        "schema_version": SCHEMA_VERSION,
        "version": __version__,
        "name": assessment.name,
        "summary": to_builtins(assessment.summary),
        "kernels": kernels_json(assessment.kernels, estimates),
        "findings": [_finding(finding, finding_cap) for finding in assessment.findings],
        "causes": [_cause(cause, cause_cap, fixes, repeats) for cause in assessment.causes],
        "targets": {target: _estimate(estimate) for target, estimate in estimates.items()},
        "libraries": [_library(library) for library in assessment.libraries],
        "ports": [
            {
                "target": port.target,
                "kind": port.kind,
                "reason": port.reason,
                "coverage": port.coverage,
                "lacks": [
                    k.id
                    for k in assessment.kernels
                    if k.id not in port.kernels and port.kind != "hipified"
                ],
                "locations": [_place(location) for location in port.locations],
            }
            for port in assessment.ports
        ],
        "other_kernels": [
            {"language": other.language, "name": other.name, **_place(other.location)}
            for other in assessment.other_kernels
        ],
        "coverage": {**to_builtins(assessment.coverage), "sizes": to_builtins(assessment.sizes)},
        **_triage(assessment.triage, new=len(assessment.findings)),
    }


def kernels_json(kernels: Sequence[Kernel], estimates: Mapping[str, Estimate]) -> list[Json]:
    cap = cap_for(kernel.copies for kernel in kernels)
    return [_kernel(kernel, estimates, cap) for kernel in kernels]


def _kernel(kernel: Kernel, estimates: Mapping[str, Estimate], cap: int) -> Json:
    priced = {t: e.kernels[kernel.id] for t, e in estimates.items() if kernel.id in e.kernels}
    return {
        "id": kernel.id,
        "name": kernel.name,
        **_place(kernel.location),
        "lines": kernel.lines,
        "definition": kernel.definition,
        "language": kernel.language,
        "template": kernel.template,
        "condition": kernel.condition,
        "option": kernel.option,
        "warp_intrinsics": kernel.warp_intrinsics,
        "hardcoded_warp_size": kernel.hardcoded_warp_size,
        "shared_memory": kernel.shared_memory,
        "hand_tuned_shared": kernel.hand_tuned_shared,
        "transfer": kernel.transfer,
        "memory_model_bound": kernel.memory_model_bound,
        "launches": [_place(launch) for launch in kernel.launches],
        "copies": [
            {
                **_place(copy.location),
                "buffer": copy.buffer,
                "direction": "to-device" if copy.to_device else "to-host",
                "scalar": copy.scalar,
            }
            for copy in kernel.copies[:cap]
        ],
        "copies_cut": max(len(kernel.copies) - cap, 0),
        "shares_buffers_with": kernel.neighbours,
        "risk": {target: one.risk for target, one in priced.items()},
        "weeks": {target: round(one.weeks, _DIGITS) for target, one in priced.items()},
        "verdict": {target: one.verdict for target, one in priced.items()},
        "ported": {target: one.ported for target, one in priced.items()},
        "notes": {target: one.notes for target, one in priced.items() if one.notes},
    }


def _place(location: Location) -> Json:
    return {"file": location.file, "line": location.line}


def _finding(finding: Finding, cap: int) -> Json:
    verdicts = finding.verdicts.items()
    return {
        "rule": finding.rule,
        "category": finding.category,
        **_place(finding.location),
        "column": finding.location.column,
        "message": finding.message,
        "confidence": finding.confidence,
        "effects": finding.effects,
        "fixes": {target: verdict.fix for target, verdict in verdicts if verdict.fix},
        "unverified": [target for target, verdict in verdicts if not verdict.verified],
        "related": [{**_place(step.location), "label": step.label} for step in finding.related],
        **capped("kernels", finding.kernels, cap),
        "symbol": finding.symbol,
        "condition": finding.condition,
        "option": finding.option,
        "cause": finding.cause,
        "fingerprint": finding.fingerprint,
    }


def _cause(
    cause: RootCause, cap: int, fixes: Fixes, repeats: Mapping[tuple[str, str], str]
) -> Json:
    return {
        "id": cause.id,
        "rule": cause.rule,
        "category": cause.category,
        "subject": cause.subject,
        "confidence": cause.confidence,
        "effects": dict(cause.effects),
        "finding_count": len(cause.findings),
        **capped("kernels", cause.kernels, cap),
        "fixes": {
            fix.target: _fix(fix, fixes, repeats.get((cause.id, fix.target)))
            for fix in fixes.of(cause.id)
        },
    }


def _fix(fix: Fix, fixes: Fixes, edits_in: str | None) -> Json:
    edits = [
        {**to_builtins(edit.location), "text": edit.text, "creates": edit.creates}
        for edit in (() if edits_in else fixes.placed(fix))
    ]
    return {
        "title": fix.title,
        "safe": not fix.review,
        "review": fix.review,
        "edits": edits,
        "edits_in": edits_in,
    }


def _estimate(estimate: Estimate) -> Json:
    cap = cap_for(row.kernels for row in estimate.ledger)
    return {
        "title": estimate.title,
        "risk": estimate.risk,
        "changed_lines": round(estimate.changed_lines, _DIGITS),
        "weeks": {
            "correct": _range(estimate.correct),
            "tuned": _range(estimate.tuned),
            "memory_model_bound": _range(estimate.memory_model_bound),
        },
        "from_scratch": {
            "correct": _range(estimate.from_scratch.correct),
            "tuned": _range(estimate.from_scratch.tuned),
        },
        "uncertainty": _rounded(estimate.uncertainty),
        "gpu_lines": estimate.gpu_lines,
        "nearest_ports": to_builtins(estimate.nearest),
        "folders": [_rounded(folder) for folder in estimate.folders],
        "ledger": [_ledger_row(row, cap) for row in estimate.ledger],
        "rates": to_builtins(estimate.rates),
        "plan": [_rounded(step) for step in estimate.plan],
        "trial_kernel": estimate.trial_kernel,
        "notes": estimate.notes,
        "assumptions": [
            {"assumption": assumption, "overturned_by": overturned_by}
            for assumption, overturned_by in estimate.assumptions
        ],
    }


def _rounded(figures: object) -> Json:
    items = to_builtins(figures).items()
    return {
        k: round(v, _DIGITS) if isinstance(v, float) else v for k, v in items if k != "quantities"
    }


def _range(span: Range) -> Json:
    return {bound: round(weeks, _DIGITS) for bound, weeks in to_builtins(span).items()}


def _ledger_row(row: LedgerRow, cap: int) -> Json:
    return {
        "item": row.item,
        "stage": row.stage,
        "count": row.count,
        "weeks": round(row.weeks, _DIGITS),
        "basis": row.basis,
        "rate": row.rate,
        "quantity": round(row.quantity, _DIGITS),
        "cause": row.cause,
        "option": row.option,
        "locations": [_place(location) for location in row.locations],
        **capped("kernels", row.kernels, cap),
    }


def _library(library: Library) -> Json:
    return {
        "id": library.id,
        "title": library.title,
        "option": library.option,
        "replacements": to_builtins(dict(library.replacements)),
        "names": [
            {
                "name": use.name,
                "count": use.count,
                **_place(use.location),
                "replacements": to_builtins(dict(use.replacements)),
            }
            for use in library.names
        ],
    }


def _triage(triage: Triage, new: int) -> Json:
    baseline = None
    if changes := triage.changes:
        fixed = [
            {"rule": entry.rule, "file": entry.file, "symbol": entry.symbol, "code": entry.code}
            for entry in changes.fixed
        ]
        baseline = {
            "new": new,
            "known": changes.known,
            "fixed": fixed,
            "unseen": changes.unseen,
            "targets": changes.targets,
            "weeks_before": dict(changes.weeks_before),
            "causes_before": changes.causes_before,
            "causes_left": changes.causes_left,
        }
    problems = [
        {**_place(bad.location), "kind": bad.kind, "message": bad.message}
        for bad in triage.bad_suppressions
    ]
    return {
        "suppressions": {"suppressed": triage.suppressed, "problems": problems},
        "baseline": baseline,
    }
