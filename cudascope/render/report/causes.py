"""Root causes as some targets see them, worst effect first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cudascope.model.assessment import Assessment, Finding, Kernel, RootCause, worst_effects
from cudascope.model.estimate import LedgerRow
from cudascope.model.fix import Fix
from cudascope.model.hazard import Confidence, Effect
from cudascope.model.location import Location
from cudascope.render import words
from cudascope.render.ci.alerts import prominence
from cudascope.render.report.diffs import Diff, diff_of, fix_command
from cudascope.render.report.excerpt import Line, excerpt
from cudascope.render.report.figures import Figure, of_rows

#: Causes of one rule and effect that stay in view. The rest are folded.
_UNFOLDED = 3


class Cause(Struct, frozen=True, kw_only=True):
    """`lead` is its worst finding, with the verdicts of the chosen targets alone."""

    id: str
    title: str
    headline: str
    effect: Effect
    effects: Mapping[str, Effect]
    lead: Finding
    elsewhere: tuple[Location, ...]
    kernels: tuple[Kernel, ...]
    option: str
    weeks: Mapping[str, Figure]
    excerpt: Sequence[Line] = ()
    #: For the first of the targets that has a fix.
    diff: Diff | None = None


class Group(NamedTuple):
    """The causes of one rule and effect. `omitted` counts those past the report's size limit."""

    shown: list[Cause]
    folded: list[Cause]
    omitted: int


class Causes(NamedTuple):
    """`doubtful` has the groups of low confidence, which `tally` leaves out."""

    sure: list[Group]
    doubtful: list[Group]
    tally: Counter[Effect]
    listed: dict[str, Cause]
    harmless: int
    #: A sentence for each target on which `cudascope fix` removes some of them.
    fixable: str

    def among(self, ids: Iterable[str]) -> list[Cause]:
        """Those that are listed, worst first."""
        return sorted((self.listed[key] for key in ids if key in self.listed), key=_badness)

    def worst(self, most: int) -> list[Cause]:
        """The first cause of each of the worst groups, so that one rule doesn't fill the list."""
        return [group.shown[0] for group in self.sure[:most]]

    @property
    def omitted(self) -> int:
        return sum(group.omitted for group in (*self.sure, *self.doubtful))

    @property
    def doubtful_count(self) -> int:
        return sum(len(g.shown) + len(g.folded) + g.omitted for g in self.doubtful)


def root_causes(assessment: Assessment, targets: Sequence[str], most: int) -> Causes:
    kernels = {kernel.id: kernel for kernel in assessment.kernels}
    weeks = _weeks(assessment, targets)
    # Causes that reach the same kernels share one tuple of them.
    lists: dict[tuple[int, ...], tuple[Kernel, ...]] = {}

    def reached(findings: Sequence[Finding]) -> tuple[Kernel, ...]:
        distinct = {id(finding.kernels): finding.kernels for finding in findings}
        if (key := tuple(distinct)) not in lists:
            lists[key] = tuple({k: kernels[k] for ids in distinct.values() for k in ids}.values())
        return lists[key]

    found = [
        _cause(assessment, cause, findings, reached(findings), weeks.get(cause.id, {}))
        for cause in assessment.causes
        if (findings := _felt(cause.findings, targets))
    ]
    found.sort(key=_badness)
    grouped: dict[tuple[bool, Effect, str], list[Cause]] = defaultdict(list)
    for cause in found:
        grouped[_is_doubtful(cause), cause.effect, cause.lead.rule].append(cause)
    offered = [f for cause in found for f in assessment.fixes.of(cause.id) if f.target in targets]
    fixes = {fix.cause: fix for fix in reversed(offered)}
    listed = {
        cause.id: replace(
            cause,
            excerpt=excerpt(assessment.evidence, cause.lead.location),
            diff=diff_of(assessment, fixes[cause.id]) if cause.id in fixes else None,
        )
        for cause in _within(list(grouped.values()), most)
    }
    groups: dict[bool, list[Group]] = {False: [], True: []}
    for (is_doubtful, _, _), members in grouped.items():
        kept = [listed[cause.id] for cause in members if cause.id in listed]
        # Folding a single cause would save no room.
        cut = len(kept) if len(kept) <= _UNFOLDED + 1 else _UNFOLDED
        groups[is_doubtful].append(Group(kept[:cut], kept[cut:], len(members) - len(kept)))
    tally = Counter(cause.effect for cause in found if not _is_doubtful(cause))
    fixable = " ".join(_fixable(offered, targets))
    return Causes(
        groups[False], groups[True], tally, listed, len(assessment.causes) - len(found), fixable
    )


def _fixable(fixes: Sequence[Fix], targets: Sequence[str]) -> Iterator[str]:
    counts = Counter((fix.target, bool(fix.review)) for fix in fixes)
    for target in targets:
        command, safe, unsafe = fix_command(target), counts[target, False], counts[target, True]
        if safe:
            more = f", and `--unsafe` {unsafe:,} more for you to review" * bool(unsafe)
            yield f"`{command}` fixes {words.count(safe, 'root cause')} by itself{more}."
        elif unsafe:
            fixed = words.count(unsafe, "root cause")
            yield f"`{command} --unsafe` fixes {fixed}, for you to review."


def _severity(finding: Finding) -> tuple[bool, int, int, int]:
    """A doubtful finding never outranks a sure one."""
    worst = finding.worst
    is_minor = worst is None or finding.confidence is Confidence.LOW
    return is_minor, worst.rank if worst else len(Effect), *prominence(finding)


def _within(groups: list[list[Cause]], most: int) -> list[Cause]:
    """Every group keeps its first causes, and the worst groups get the room that is left."""
    heads = [g[turn] for turn in range(_UNFOLDED) for g in groups if turn < len(g)]
    tails = [cause for group in groups for cause in group[_UNFOLDED:]]
    return (heads + tails)[: max(most, len(groups))]


def _badness(cause: Cause) -> tuple[bool, int, int, int]:
    return _is_doubtful(cause), cause.effect.rank, -len(cause.kernels), -len(cause.elsewhere)


def _is_doubtful(cause: Cause) -> bool:
    return cause.lead.confidence is Confidence.LOW


def _felt(findings: Iterable[Finding], targets: Sequence[str]) -> list[Finding]:
    """Those with an effect on the targets, worst first."""
    narrowed = (
        replace(finding, verdicts={t: v for t, v in finding.verdicts.items() if t in targets})
        for finding in findings
    )
    return sorted((finding for finding in narrowed if finding.effects), key=_severity)


def _weeks(assessment: Assessment, targets: Sequence[str]) -> dict[str, dict[str, Figure]]:
    rows: dict[str, dict[str, list[LedgerRow]]] = defaultdict(lambda: defaultdict(list))
    for target in targets:
        for row in assessment.estimates[target].ledger:
            rows[row.cause][target].append(row)
    return {cause: {t: of_rows(own) for t, own in found.items()} for cause, found in rows.items()}


def _cause(
    assessment: Assessment,
    cause: RootCause,
    findings: list[Finding],
    reached: tuple[Kernel, ...],
    weeks: Mapping[str, Figure],
) -> Cause:
    lead = findings[0]
    assert lead.worst
    places = {str(finding.location): finding.location for finding in findings}
    del places[str(lead.location)]
    alike = (finding for finding in findings if _severity(finding)[0] == _severity(lead)[0])
    return Cause(
        id=cause.id,
        title=assessment.rules[cause.rule].title,
        headline=_headline(cause, reached),
        effect=lead.worst,
        effects=worst_effects(alike),
        lead=lead,
        elsewhere=tuple(places.values()),
        kernels=reached,
        option=lead.option if all(finding.option for finding in findings) else "",
        weeks=weeks,
    )


def _headline(cause: RootCause, kernels: Sequence[Kernel]) -> str:
    subject = cause.subject or cause.findings[0].location.file
    if cause.category == "library":
        return f"Replace {subject}" + (f" in {len(kernels):,} kernels" if len(kernels) > 1 else "")
    is_name = " " not in subject and cause.category != "build"
    is_place = any(finding.symbol.endswith(subject) for finding in cause.findings)
    fix = f"One fix {'in' if is_place else 'for'} {f'`{subject}`' if is_name else subject}"
    if len(kernels) > 1:
        return f"{fix} clears {len(kernels):,} kernels"
    if kernels and kernels[0].name != subject:
        return f"{fix} clears `{kernels[0].name}`"
    return fix
