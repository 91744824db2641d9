"""Turns hazards into findings, by asking each target, and groups them by root cause."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.model.assessment import Finding, RootCause, worst_effects
from cudascope.model.bitsets import KernelSet
from cudascope.model.hazard import HEADLINE_CATEGORIES, Effect, Hazard, Rule, Verdict
from cudascope.model.settings import Settings
from cudascope.program.scc import bits
from cudascope.rules.registry import RULES
from cudascope.targets import Target

_NO_EFFECT_RANK = len(Effect)
_LOST = Verdict(Effect.SLOW)


def merge_hazards(hazards: Iterable[Hazard]) -> list[Hazard]:
    """One hazard per rule, place and message. Code in macros and twins is seen repeatedly."""
    merged: dict[object, Hazard] = {}
    for hazard in hazards:
        key = (hazard.location, hazard.rule, hazard.message)
        if first := merged.get(key):
            holders = tuple(dict.fromkeys(first.holders + hazard.holders))
            targets, members = first.targets | hazard.targets, first.members + hazard.members
            span = first.span if hazard.span.is_literal else hazard.span
            hazard = replace(first, holders=holders, targets=targets, members=members, span=span)
        merged[key] = hazard
    return sorted(merged.values(), key=lambda h: (h.location, h.rule, h.message))


def kernel_mask(context: Context, hazard: Hazard) -> KernelSet:
    return context.reach.mask_of_ids(hazard.holders)


def judge(
    context: Context, hazards: Sequence[Hazard], targets: Sequence[Target], *, lost: bool = False
) -> list[Finding]:
    """With `lost`, a fast path is `slow` on the targets that an `#if` keeps it from."""
    program = context.program
    ids: dict[int, tuple[str, ...]] = {}
    masks: dict[int, int] = {}
    findings = []
    for hazard in hazards:
        rule = RULES[hazard.rule]
        verdicts = {
            t.name: t.judge(rule.id, hazard.facts) for t in targets if t.name in hazard.targets
        }
        if lost and _is_fast_path(hazard):
            verdicts = {t.name: verdicts.get(t.name, _LOST) for t in targets}
        matters = any(verdict.effect for verdict in verdicts.values())
        if not verdicts or not (matters or rule.category in HEADLINE_CATEGORIES):
            continue
        if id(hazard.holders) not in masks:  # hazards may share one long tuple of holders
            masks[id(hazard.holders)] = kernel_mask(context, hazard)
        mask = masks[id(hazard.holders)]
        if mask not in ids:
            ids[mask] = tuple(program.kernels[number].id for number in bits(mask))
        findings.append(
            Finding(
                rule=rule.id,
                category=rule.category,
                location=hazard.location,
                message=hazard.message,
                confidence=hazard.confidence or rule.confidence,
                verdicts=verdicts,
                related=hazard.related,
                kernels=ids[mask],
                cause=f"{rule.id}:{hazard.cause}",
                subject=hazard.subject,
                symbol=hazard.symbol,
                facts=hazard.facts,
                condition=hazard.condition,
                option=hazard.option,
                holders=hazard.holders,
            )
        )
    return findings


def unfolded(
    context: Context, hazards: Sequence[Hazard], judged: list[Finding], targets: Sequence[Target]
) -> tuple[Finding, ...]:
    """The findings to price: neither folding them nor losing a fast path makes a port cheaper."""
    folded = {
        (hazard.location, hazard.rule, hazard.message): hazard.members or (hazard,)
        for hazard in hazards
        if hazard.members or _is_fast_path(hazard)
    }
    members = merge_hazards(member for group in folded.values() for member in group)
    single = (f for f in judged if (f.location, f.rule, f.message) not in folded)
    return (*single, *judge(context, members, targets, lost=True))


def _is_fast_path(hazard: Hazard) -> bool:
    category = RULES[hazard.rule].category
    return category in ("tensor-core", "async-copy") and "cuda" in hazard.targets


def selected(findings: Iterable[Finding], settings: Settings) -> list[Finding]:
    return [finding for finding in findings if is_reported(RULES[finding.rule], settings)]


def is_reported(rule: Rule, settings: Settings) -> bool:
    names = {rule.id, rule.category}
    is_selected = not settings.select or not names.isdisjoint(settings.select)
    return is_selected and names.isdisjoint(settings.ignore)


def root_causes(findings: Iterable[Finding]) -> tuple[RootCause, ...]:
    """Groups findings by cause: worst effect first, then the surest, then the most reached."""
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.cause].append(finding)
    return tuple(sorted((_cause(key, group) for key, group in groups.items()), key=_badness))


def _cause(key: str, group: list[Finding]) -> RootCause:
    first = group[0]
    reached = {id(finding.kernels): finding.kernels for finding in group}
    merged = (kernel for kernels in reached.values() for kernel in kernels)
    return RootCause(
        id=key,
        rule=first.rule,
        category=first.category,
        subject=first.subject,
        findings=tuple(group),
        kernels=first.kernels if len(reached) == 1 else tuple(dict.fromkeys(merged)),
        effects=worst_effects(group),
        confidence=min((finding.confidence for finding in group), key=lambda c: c.rank),
    )


def _badness(cause: RootCause) -> tuple[bool, int, int, int, int, str]:
    worst = min((effect.rank for effect in cause.effects.values()), default=_NO_EFFECT_RANK)
    # A doubtful cause, or one with no effect, never outranks a sure one.
    is_minor = cause.confidence.rank == 2 or not cause.effects
    return (
        is_minor,
        worst,
        cause.confidence.rank,
        -len(cause.kernels),
        -len(cause.findings),
        cause.id,
    )
