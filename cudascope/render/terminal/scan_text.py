"""`scan` for a person: about one screen, or everything with `verbose`."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from cudascope.model.assessment import Assessment
from cudascope.model.hazard import Effect
from cudascope.model.triage import Changes
from cudascope.render import budget, overview, words
from cudascope.render.ci.alerts import Alert
from cudascope.render.terminal.budget import comparisons, folders
from cudascope.render.terminal.details import details
from cudascope.render.terminal.page import Cell, Page, Screen, Span

_CAUSES = 5
_NEW_CAUSES = 20
_EXAMPLES = 3
_BAR = 20
#: Where a root cause's text starts, after its effect.
_MARGIN = 11
_LEGEND = "Risk runs from 0 to 100 (`cudascope explain risk`). {} and {} count root causes."


def render(
    assessment: Assessment, alerts: Sequence[Alert], screen: Screen, *, verbose: bool = False
) -> str:
    page = Page(screen)
    _headline(page, assessment)
    _targets(page, assessment, alerts, verbose)
    if changes := assessment.triage.changes:
        _changes(page, assessment, changes, alerts, verbose)
    _causes(page, assessment, alerts, verbose)
    _coverage(page, assessment, verbose)
    if not verbose and (alerts or assessment.coverage.blind_spots):
        page.gap()
        hint = "Add -v for every root cause with its fix. `cudascope why KERNEL` shows evidence."
        page.paragraph(Span(hint, "dim"))
    return str(page)


def _headline(page: Page, assessment: Assessment) -> None:
    coverage, summary = assessment.coverage, assessment.summary
    files, lines = words.count(coverage.gpu_files, "file"), words.count(coverage.gpu_lines, "line")
    page.heading(assessment.name, f"{files} with CUDA, {lines} in all; scope: {coverage.scope}")
    page.gap()
    total, bound = summary.kernel_count, summary.memory_model_bound
    page.line(Span(words.count(total, "kernel") + budget.definitions(summary), "accent"), indent=2)
    if total:
        bar = ""
        if page.screen.unicode:
            filled = round(bound.share * _BAR)
            bar = "█" * filled + "░" * (_BAR - filled)
        tied = f"{overview.share(bound)} tied to NVIDIA's memory model"
        page.line(Span(tied, "accent"), Span(bar, "accent"), indent=2)
        page.paragraph(overview.bound_parts(assessment), 4)
    for note in coverage.notes:
        page.paragraph(Span(f"Note: {words.sentence(note)}", "dim"), 2)


def _targets(page: Page, assessment: Assessment, alerts: Sequence[Alert], verbose: bool) -> None:
    if not assessment.estimates:
        return
    page.heading("Engineer-weeks", "likely (80% range); Tuned includes the weeks to run correctly")
    tally = Counter(pair for alert in alerts for pair in alert.effects.items())
    rows: list[list[Cell]] = []
    notes: dict[str, list[str]] = defaultdict(list)
    for target, estimate in assessment.estimates.items():
        causes = (
            Span(f"{number:,}", effect) if (number := tally[target, effect]) else Span("-", "dim")
            for effect in (Effect.WRONG, Effect.BLOCKED)
        )
        rows.append([
            Span(target, "bold"),
            words.week_range(estimate.correct),
            Span(words.week_range(estimate.tuned), "accent"),
            words.tied_weeks(estimate),
            str(estimate.risk),
            *causes,
        ])  # fmt: skip
        for note in estimate.notes if verbose else estimate.notes[:3]:
            notes[note].append(target)
    only_new = assessment.triage.changes is not None
    counted = ("New wrong", "New blocked") if only_new else ("Wrong", "Blocked")
    header = ("Target", "Runs correctly", "Tuned", "For tied kernels", "Risk", *counted)
    page.table(rows, header=header, right=range(3, 7))
    page.paragraph(Span(_LEGEND.format(*counted), "dim"), 2)
    order = list(assessment.estimates)
    # Shared notes come first, so that each target's own stand together.
    for note, targets in sorted(notes.items(), key=lambda n: (-len(n[1]), order.index(n[1][0]))):
        everywhere = len(targets) == len(assessment.estimates)
        label = "Each target" if everywhere and len(targets) > 1 else ", ".join(targets)
        page.paragraph(Span(f"{label}: {words.sentence(note)}", "dim"), 2)
    comparisons(page, assessment, verbose)
    folders(page, assessment, verbose)


def _changes(
    page: Page, assessment: Assessment, changes: Changes, alerts: Sequence[Alert], verbose: bool
) -> None:
    page.heading("Since the baseline")
    new = sum(len(alert.findings) for alert in alerts)
    page.paragraph(overview.change_counts(changes, new, len(assessment.findings) - new), 2)
    if remaining := overview.remaining(assessment, changes):
        page.paragraph(f"Remaining: {remaining}", 2)
    if moves := overview.week_moves(assessment, changes):
        page.paragraph(f"Tuned weeks: {moves}", 2)
    shown = changes.fixed if verbose else changes.fixed[:_EXAMPLES]
    for entry in shown:
        page.line(Span("fixed  ", "good"), entry.file, entry.symbol, entry.rule, indent=2)
    if rest := len(changes.fixed) - len(shown):
        page.line(Span(f"and {rest:,} more", "dim"), indent=_MARGIN)


def _causes(page: Page, assessment: Assessment, alerts: Sequence[Alert], verbose: bool) -> None:
    against_baseline = assessment.triage.changes is not None
    if not alerts:
        if not against_baseline:
            page.heading("Root causes")
            unseen = " in the code that could be read" if assessment.coverage.blind_spots else ""
            page.paragraph(f"None to report for these targets{unseen}.", 2)
        return
    most = _NEW_CAUSES if against_baseline else _CAUSES
    shown = alerts if verbose else _varied(alerts, most)
    tally = Counter(alert.effect for alert in alerts)
    counts = ", ".join(f"{tally[effect]:,} {effect}" for effect in Effect if tally[effect])
    partial = len(shown) < len(alerts)
    title = (
        "New root causes" if against_baseline else "Worst root causes" if partial else "Root causes"
    )
    page.heading(title, f"{len(shown)} of {len(alerts):,}: {counts}" if partial else counts)
    for alert in shown:
        _cause(page, alert, verbose)


def _varied(alerts: Sequence[Alert], most: int) -> list[Alert]:
    """The worst alerts, chosen so that one rule doesn't fill the screen.

    Within an effect, the first alert of every rule comes before the second of any. From its third
    on, the alerts of a `slow` or `manual` rule come after all others.
    """
    seen: Counter[tuple[Effect, str]] = Counter()
    keyed = []
    for position, alert in enumerate(alerts):
        turn = seen[alert.effect, alert.lead.rule]
        gives_way = turn > 1 and alert.effect in (Effect.SLOW, Effect.MANUAL)
        keyed.append((gives_way, alert.effect.rank, turn, position))
        seen[alert.effect, alert.lead.rule] += 1
    return [alerts[position] for position in sorted(key[-1] for key in sorted(keyed)[:most])]


def _cause(page: Page, alert: Alert, verbose: bool) -> None:
    lead, others = alert.lead, alert.findings[1:]
    targets = ", ".join(t for t, effect in alert.effects.items() if effect == alert.effect)
    reach = [f"on {targets}"]
    reach += [words.count(len(alert.kernels), "kernel")] if alert.kernels else []
    if others:
        as_bad = sum(finding.worst == alert.effect for finding in alert.findings)
        part = f"{as_bad:,} of " if as_bad < len(alert.findings) else ""
        reach.append(part + words.count(len(alert.findings), "place"))
    reach += [f"only with {lead.option}"] if all(f.option for f in alert.findings) else []
    page.line(
        Span(f"{alert.effect:<7}", alert.effect),
        Span(str(lead.location), "bold"),
        lead.rule,
        Span("; ".join(reach), "dim"),
        indent=2,
        hang=_MARGIN - 2,
    )
    page.paragraph(words.sentence(lead.message), _MARGIN)
    if not verbose:
        # A fix opens with why the target minds, or with what replaces the code.
        for whose, fix in words.fixes(lead)[:1]:
            label = "" if whose == targets else f"{whose}: "
            page.paragraph(Span(label + words.first_sentence(fix), "dim"), _MARGIN)
    else:
        rows: list[list[Cell]] = [
            [
                Span("Effect", "dim"),
                f"{words.effects(alert.effects)} ({lead.confidence} confidence)",
            ]
        ]
        page.table([*rows, *details(lead, others, most=len(others))], indent=_MARGIN, wrap=True)
        page.gap()


def _coverage(page: Page, assessment: Assessment, verbose: bool) -> None:
    page.gap()
    rows: list[list[Cell]] = []
    if left_out := overview.left_out(assessment):
        rows.append([Span("Left out", "bold"), left_out])
    if suppressed := assessment.triage.suppressed:
        rows.append([Span("Suppressed", "bold"), words.count(suppressed, "finding")])
    rows.append([Span("Blind spots", "bold"), overview.blind_spot_counts(assessment) or "none"])
    spots = overview.blind_spots(assessment)
    if not verbose and len(spots) > _EXAMPLES:
        first_of_kind = {spot.kind: spot for spot in reversed(spots)}
        spots = list(reversed(first_of_kind.values()))[:_EXAMPLES]
    rows += [["", Span(f"{overview.place(spot)}: {spot.reason}", "dim")] for spot in spots]
    page.table(rows, indent=0, wrap=True)
