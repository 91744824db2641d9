"""The root causes that a kernel reaches, in the order that matters to each target."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import islice
from typing import NamedTuple

from cudascope.model.assessment import Assessment, Finding, Kernel, worst_effects
from cudascope.model.hazard import Confidence, Effect
from cudascope.model.location import RelatedLocation
from cudascope.render.ci.alerts import prominence

#: The targets that a reader sees at once: one in the HTML, and all of them in the Markdown.
View = Sequence[str]


class Entry(NamedTuple):
    """A root cause at its worst finding. `way` names the helpers between the kernel and that.

    `effect` holds in each of the `views`, which are numbered. `effects` covers every target.
    """

    finding: Finding
    effect: Effect | None
    effects: Mapping[str, Effect]
    way: Sequence[RelatedLocation]
    views: list[int]


class KernelEvidence(NamedTuple):
    """`entries` is worst first in every view. `omitted` counts the other causes, view by view."""

    entries: list[Entry]
    omitted: list[int]

    @property
    def clear(self) -> list[bool]:
        """Whether no cause has an effect, view by view."""
        views = ((self.of(view), omitted) for view, omitted in enumerate(self.omitted))
        return [not entries[0].effect if entries else not omitted for entries, omitted in views]

    def of(self, view: int) -> list[Entry]:
        return [entry for entry in self.entries if view in entry.views]


class _Lead(NamedTuple):
    """The worst finding of a root cause in one view. Tuples of these sort worst first."""

    rank: tuple[int, ...]
    position: int
    effect: Effect | None


class _Group:
    """Findings that reach the same kernels, ranked once for all of them.

    Findings go by their positions. `leads` has, view by view, each cause's lead, worst first.
    """

    def __init__(self, findings: Mapping[int, Finding], views: Sequence[View]) -> None:
        causes: dict[str, dict[int, Finding]] = defaultdict(dict)
        for at, finding in findings.items():
            causes[finding.cause][at] = finding
        self.causes = {cause: _one_per_effect(own.items()) for cause, own in causes.items()}
        self.sure = _one_per_effect(
            (at, f) for at, f in findings.items() if f.confidence is not Confidence.LOW
        )
        self.leads: list[dict[str, _Lead]] = []
        for view in views:
            leads = (min(_lead(f, at, view) for at, f in own.items()) for own in causes.values())
            self.leads.append({findings[lead.position].cause: lead for lead in sorted(leads)})


class ReachedFindings:
    """The findings that each kernel reaches."""

    def __init__(self, assessment: Assessment, views: Sequence[View]) -> None:
        self._assessment = assessment
        self._views = range(len(views))
        # Suppressed findings still shape the profile and the weeks, so they are evidence too.
        self._findings = (*assessment.findings, *assessment.hidden)
        # Findings that reach the same kernels share one tuple of them.
        alike: dict[int, dict[int, Finding]] = defaultdict(dict)
        for at, finding in enumerate(self._findings):
            alike[id(finding.kernels)][at] = finding
        self._groups: dict[str, list[_Group]] = defaultdict(list)
        for findings in alike.values():
            group = _Group(findings, views)
            for kernel_id in self._findings[min(findings)].kernels:
                self._groups[kernel_id].append(group)

    def sure_effects(self, kernel: Kernel) -> dict[str, Effect]:
        return self._worst(at for group in self._groups[kernel.id] for at in group.sure)

    def evidence(self, kernel: Kernel, most: int, required: Set[str]) -> KernelEvidence:
        """Each view has its `most` worst causes, and the `required` ones that have an effect."""
        groups, findings = self._groups[kernel.id], self._findings
        kept = [self._kept(groups, view, most, required) for view in self._views]
        shown: dict[_Lead, list[int]] = defaultdict(list)
        for view, leads in enumerate(kept):
            for lead in leads:
                shown[lead].append(view)
        positions = {lead.position for lead in shown}
        ways = {at: _way(self._assessment, kernel, findings[at]) for at in positions}
        members: dict[str, list[int]] = {findings[at].cause: [] for at in positions}
        for group in groups:
            for cause in group.causes.keys() & members.keys():
                members[cause] += group.causes[cause]
        entries = [
            Entry(findings[at], effect, self._worst(members[findings[at].cause]), ways[at], views)
            for (_, at, effect), views in sorted(shown.items())
        ]
        total = _count_causes(groups)
        return KernelEvidence(entries, [total - len(leads) for leads in kept])

    def _kept(self, groups: list[_Group], view: int, most: int, required: Set[str]) -> list[_Lead]:
        candidates: list[_Lead] = []
        for leads in (group.leads[view] for group in groups):
            candidates += islice(leads.values(), most)
            candidates += (leads[cause] for cause in leads.keys() & required)
        worst: dict[str, _Lead] = {}
        for lead in sorted(candidates):
            worst.setdefault(self._findings[lead.position].cause, lead)
        ranked = enumerate(worst.items())
        return [x for n, (cause, x) in ranked if n < most or (x.effect and cause in required)]

    def _worst(self, positions: Iterable[int]) -> dict[str, Effect]:
        return worst_effects(self._findings[at] for at in sorted(positions))


def _one_per_effect(findings: Iterable[tuple[int, Finding]]) -> set[int]:
    """The first finding with each effect on each target. The rest can't change the worst ones."""
    first: dict[tuple[str, Effect], int] = {}
    for at, finding in findings:
        for pair in finding.effects.items():
            first.setdefault(pair, at)
    return set(first.values())


def _count_causes(groups: Sequence[_Group]) -> int:
    """Without a walk through the largest group, which thousands of kernels may share."""
    largest = max((group.causes for group in groups), key=len, default={})
    others = {cause for group in groups if group.causes is not largest for cause in group.causes}
    return len(largest) + sum(cause not in largest for cause in others)


def _lead(finding: Finding, position: int, view: View) -> _Lead:
    effects = (v.effect for target in view if (v := finding.verdicts.get(target)) and v.effect)
    effect = min(effects, key=lambda each: each.rank, default=None)
    is_doubtful = finding.confidence is Confidence.LOW
    rank = (not effect, is_doubtful, effect.rank if effect else 0, *prominence(finding))
    return _Lead(rank, position, effect)


def _way(assessment: Assessment, kernel: Kernel, finding: Finding) -> list[RelatedLocation]:
    """Labels such as `calls helper` become bare names."""
    between = assessment.evidence.chain(kernel.id, finding)[1:-1]
    return [RelatedLocation(step.location, step.label.split(" ", 1)[-1]) for step in between]
