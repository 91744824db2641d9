"""The root causes that a kernel reaches, in the order that matters to each target."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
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


def evidence(
    assessment: Assessment,
    kernel: Kernel,
    findings: Sequence[Finding],
    views: Sequence[View],
    most: int,
    required: Container[str],
) -> KernelEvidence:
    """Each view has its `most` worst causes, and those of the `required` that have an effect."""
    causes: dict[str, list[int]] = defaultdict(list)
    for position, finding in enumerate(findings):
        causes[finding.cause].append(position)
    wanted = [group for cause, group in causes.items() if most or cause in required]
    shown: dict[_Lead, list[int]] = defaultdict(list)
    omitted = []
    for number, view in enumerate(views):
        leads = sorted(min(_lead(findings[at], at, view) for at in group) for group in wanted)
        kept = leads[:most]
        kept += [x for x in leads[most:] if x.effect and findings[x.position].cause in required]
        for lead in kept:
            shown[lead].append(number)
        omitted.append(len(causes) - len(kept))
    ways = {at: _way(assessment, kernel, findings[at]) for at in {lead.position for lead in shown}}
    entries = []
    for (_, position, effect), numbers in sorted(shown.items()):
        finding = findings[position]
        effects = worst_effects(findings[at] for at in causes[finding.cause])
        entries.append(Entry(finding, effect, effects, ways[position], numbers))
    return KernelEvidence(entries, omitted)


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
