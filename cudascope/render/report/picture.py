"""A kernel's dependency graph, pruned to what fits in one picture.

It is two trees that meet at the kernel: launchers, copies and buffers lead to it, and helpers lead
from it to hazards.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from cudascope.model.assessment import Assessment, Kernel
from cudascope.model.hazard import Confidence, Effect
from cudascope.model.location import Location, RelatedLocation
from cudascope.render import words
from cudascope.render.report.evidence import Entry, KernelEvidence
from cudascope.render.report.markup import short_place

if TYPE_CHECKING:
    import networkx as nx

_LAUNCHERS = 3
_COPIES = 4
_HAZARDS = 6
#: Helpers that lead to no hazard are drawn only while the kernel has fewer branches than this.
_BRANCHES = 4


class Hazard(NamedTuple):
    """An entry of the evidence, with its number there, and its effect in each of some views."""

    number: int
    entry: Entry
    effects: dict[int, Effect]


@dataclass(eq=False)
class Node:
    """`skipped` counts the helpers left out on the way to it. `inward` leads to the kernel."""

    kind: str
    label: str
    note: str
    place: str
    hazard: Hazard | None = None
    skipped: int = 0
    inward: bool = False
    children: list[Node] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


class Picture(NamedTuple):
    host: list[Node]
    kernel: Node
    left_out: str
    views: list[int]

    @property
    def nodes(self) -> list[Node]:
        return [*self.host, *self.kernel.walk()]


def pictures(assessment: Assessment, kernel: Kernel, found: KernelEvidence) -> list[Picture]:
    """Each view has its worst sure causes that have an effect. Views that agree share one."""
    shared: dict[tuple[int, ...], tuple[list[Hazard], list[int]]] = {}
    for view in range(len(found.omitted)):
        sure = [e for e in found.of(view) if e.finding.confidence is not Confidence.LOW]
        felt = [(entry, entry.effect) for entry in sure[:_HAZARDS] if entry.effect]
        fresh = [Hazard(number, entry, {}) for number, (entry, _) in enumerate(felt, 1)]
        hazards, views = shared.setdefault(tuple(id(e.finding) for e, _ in felt), (fresh, []))
        views.append(view)
        for hazard, (_, effect) in zip(hazards, felt, strict=True):
            hazard.effects[view] = effect
    graph, reached = assessment.evidence.near(kernel.id)
    launches = assessment.evidence.launches(kernel.id)
    return [_draw(kernel, graph, reached, launches, *each) for each in shared.values()]


def _draw(
    kernel: Kernel,
    graph: nx.DiGraph[str],
    reached: int,
    launches: Sequence[RelatedLocation],
    hazards: Sequence[Hazard],
    views: list[int],
) -> Picture:
    """`reached` counts the symbols that the kernel reaches."""
    root = Node("kernel", kernel.name, "kernel", str(kernel.location))
    for hazard in hazards:
        # A copy is drawn on the host's side.
        if hazard.entry.finding.category != "transfer":
            _add_hazard(root, hazard)
    _add_plain_helpers(root, kernel, graph)
    launchers, copies = _launchers(launches), _copies(kernel)
    drawn = {(node.label, node.place) for node in root.walk() if node.kind == "helper"}
    omitted = (
        (len(launchers) - _LAUNCHERS, "launch", "launches"),
        (len(copies) - _COPIES, "copy", "copies"),
        (reached - len(drawn), "other symbol that it reaches", "other symbols that it reaches"),
    )
    left_out = ", ".join(words.count(*part) for part in omitted if part[0] > 0)
    return Picture(launchers[:_LAUNCHERS] + copies[:_COPIES], root, left_out, views)


def _add_hazard(root: Node, hazard: Hazard) -> None:
    """Of a long way, only the first helper and the last are drawn."""
    way, parent = hazard.entry.way, root
    ends = [(step, 0) for step in way] if len(way) <= 2 else [(way[0], 0), (way[-1], len(way) - 2)]
    for step, skipped in ends:
        parent = _helper(parent, step.label, step.location, skipped)
    finding = hazard.entry.finding
    # A constant or a macro that is the hazard itself has no node of its own.
    subject = "" if finding.subject == parent.label else finding.subject
    parent.children.append(Node("hazard", finding.rule, subject, str(finding.location), hazard))


def _helper(parent: Node, name: str, at: Location, skipped: int = 0) -> Node:
    for child in parent.children:
        if (child.kind, child.label, child.place) == ("helper", name, str(at)):
            return child
    parent.children.append(Node("helper", name, short_place(at), str(at), skipped=skipped))
    return parent.children[-1]


def _add_plain_helpers(root: Node, kernel: Kernel, graph: nx.DiGraph[str]) -> None:
    drawn = {node.label for node in root.walk()}
    for key in sorted(graph.successors(kernel.id)):
        data = graph.nodes[key]
        is_new = data["kind"] == "function" and data["label"] not in drawn
        if is_new and len(root.children) < _BRANCHES:
            drawn.add(data["label"])
            _helper(root, data["label"], Location(data["file"], data["line"]))


def _launchers(launches: Sequence[RelatedLocation]) -> list[Node]:
    return [
        Node(
            "launcher",
            at.label,
            f"launch · {short_place(at.location)}",
            str(at.location),
            inward=True,
        )
        for at in launches
    ]


def _copies(kernel: Kernel) -> list[Node]:
    distinct = {(not c.to_device, c.buffer, c.scalar): c for c in reversed(kernel.copies)}
    return [
        Node(
            "copy",
            copy.buffer,
            f"{'scalar' if copy.scalar else 'copied'} to {'device' if copy.to_device else 'host'}",
            str(copy.location),
            inward=copy.to_device,
        )
        for _, copy in sorted(distinct.items())
    ]
