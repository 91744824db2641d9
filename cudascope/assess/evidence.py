"""Graphs, chains of evidence and source lines, worked out when a renderer asks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from cudascope.analysis.context import Context
from cudascope.assess.graph import GraphBuilder
from cudascope.model.assessment import Finding, Kernel
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.sources.read import UnreadableError

if TYPE_CHECKING:
    import networkx as nx


class ScanEvidence:
    def __init__(
        self,
        context: Context,
        text: Callable[[str], str],
        kernels: Sequence[Kernel],
        findings: Sequence[Finding],
    ) -> None:
        self._context = context
        self._text = text
        self._kernels = kernels
        self._findings = findings
        self._numbers = {kernel.id: number for number, kernel in enumerate(kernels)}
        self._lines = lru_cache(maxsize=256)(self._read)

    def graph(self, kernel: str | None = None) -> nx.DiGraph[str]:
        numbers = list(self._numbers.values()) if kernel is None else [self._numbers[kernel]]
        return self._builder.build(numbers)

    def near(self, kernel: str) -> tuple[nx.DiGraph[str], int]:
        return self._builder.near(self._numbers[kernel])

    @cached_property
    def _builder(self) -> GraphBuilder:
        rules: dict[int, dict[str, None]] = defaultdict(dict)
        for finding in self._findings:
            for holder in finding.holders[: 1 if finding.category == "transfer" else None]:
                rules[holder][finding.rule] = None
        return GraphBuilder(self._context, self._kernels, rules)

    def launches(self, kernel: str) -> list[RelatedLocation]:
        definition = self._context.program.kernels[self._numbers[kernel]]
        launches = self._context.launches.of(definition)
        names = {launch.location: launch.frame.symbol.name for launch in launches}
        return [RelatedLocation(*pair) for pair in sorted(names.items())]

    def chain(self, kernel: str, finding: Finding) -> tuple[RelatedLocation, ...]:
        context = self._context
        number = self._numbers[kernel]
        trail = context.call_graph.trail(number)
        holders = (context.program.symbol(holder) for holder in finding.holders)
        ways = [_way(trail, holder) for holder in holders if holder in trail]
        way = min(ways, key=len, default=[context.program.kernels[number].symbol])
        steps = [RelatedLocation(way[0].location, f"kernel {way[0].name}")]
        for symbol in way[1:]:
            verb = "calls" if symbol.kind is Kind.FUNCTION else "uses"
            if (symbol.location.file, symbol.location.line) != (
                finding.location.file,
                finding.location.line,
            ):
                steps.append(RelatedLocation(symbol.location, f"{verb} {symbol.name}"))
        return (*steps, RelatedLocation(finding.location, finding.message))

    def lines(self, file: str) -> tuple[str, ...]:
        return self._lines(file)

    def text(self, file: str) -> str:
        try:
            return self._text(file)
        except UnreadableError:
            return ""

    def _read(self, file: str) -> tuple[str, ...]:
        return tuple(text.split("\n")) if (text := self.text(file)) else ()


def _way(trail: dict[Symbol, Symbol | None], end: Symbol) -> list[Symbol]:
    way = [end]
    while previous := trail[way[-1]]:
        way.append(previous)
    return way[::-1]
