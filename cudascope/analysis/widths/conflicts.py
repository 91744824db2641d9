"""Whether the lanes, spans and slots that meet in a kernel instance agree on the warp's width.

Two meet where one store, test or operation depends on both, or where both index one shared array.
"""

from collections.abc import Iterable, Iterator, Sequence

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.paths import Path
from cudascope.analysis.dataflow.domains.thread_facts import (
    chosen_indices,
    first_warp_bounds,
    has_one_lane,
)
from cudascope.analysis.dataflow.domains.uniformity import CAUSES, COUNTER
from cudascope.analysis.dataflow.domains.values import NONE, Region, Site, Source, Value
from cudascope.analysis.dataflow.events import (
    Access,
    Collective,
    Evaluation,
    ExternalCall,
    Operation,
)
from cudascope.analysis.dataflow.facts.half_warps import harmless_widths, trees_over_32_items
from cudascope.analysis.widths.lane_counts import loops_over_row, sources_of_64, wide_rows
from cudascope.analysis.widths.use import Use
from cudascope.analysis.widths.wide_code import is_meant_as_width
from cudascope.model import ir


class Conflicts:
    def __init__(self, context: Context, run: Evaluation, uses: Sequence[Use]) -> None:
        self._context = context
        self._run = run
        self._narrow = {use.makes for use in uses if use.makes}
        if any(each.kind == "exchange" for each in self._narrow):
            self._narrow -= trees_over_32_items(run)
        self._harmless = harmless_widths(run) if uses else set()
        self._wide: dict[Source, Source] = {}
        if self._narrow:
            for meeting in dict.fromkeys(self._meetings()):
                self._meet(meeting)
            self._meet_after_loops()

    def of(self, use: Use) -> Source | None:
        """What spans the hardware's warp, and meets this use of a 32."""
        if use.beyond and self._decides():
            return use.beyond
        direct = _ordered(filter(self._is_wide, use.against))
        return direct[0] if direct else self._wide.get(use.makes) if use.makes else None

    def _meetings(self) -> Iterator[frozenset[Source]]:
        arrays: dict[Site | None, frozenset[Source]] = {}
        for event in self._run.events:
            around = event.path.sources
            if event.path.dead:
                continue
            if isinstance(event, Access):
                steps = (index.sources for index in event.place.indices)
                indices, root = NONE.union(*steps), event.place.root
                if isinstance(root, Region) and root.is_shared:
                    arrays[root.site] = arrays.get(root.site, NONE) | indices
                yield around | indices | event.value.sources
                self._meet_at_leader(event.path, event.value)
            elif isinstance(event, ExternalCall):
                yield around | event.result.sources
                self._meet_at_leader(event.path, event.result)
            elif isinstance(event, Collective) and event.data and not self._run.is_kernel:
                # A helper may hand the result to its caller through a reference.
                body = self._context.program.body(event.site.symbol)
                if not isinstance(body.parents.get(event.site.node), ir.Block):
                    yield event.data.sources | {event.source}
            elif isinstance(event, Operation) and event.result.flags & CAUSES:
                yield event.result.sources
        yield self._run.result.sources
        yield from arrays.values()

    def _meet(self, sources: frozenset[Source]) -> None:
        narrow = self._narrow & sources
        for wide in _ordered(filter(self._is_wide, sources))[:1] if narrow else ():
            self._wide.update({each: wide for each in narrow if each not in self._wide})

    def _meet_at_leader(self, path: Path, value: Value) -> None:
        """A plain 64 may size a tile. It is a width where one lane of 64 stores a sum over 32."""
        trees = [each for each in self._narrow & value.sources if each.kind == "exchange"]
        if trees and self._run.threads > 32 and has_one_lane(path):
            for wide in [*self._plain_lanes(path), *self._wide_rows(path)][:1]:
                self._wide.update({each: wide for each in trees if each not in self._wide})

    def _plain_lanes(self, path: Path) -> list[Source]:
        leaders = _ordered(source for source in path.sources if source.kind == "lane")
        is_plain = not any(source.kind == "width" for source in path.sources)
        return leaders if is_plain and {each.lanes for each in leaders} == {64} else []

    def _wide_rows(self, path: Path) -> Iterator[Source]:
        """Where `threadIdx.x` leads, and is a lane because the block or a test makes it one."""
        is_x = any(each.term and each.term.op == "threadIdx.x" for each in chosen_indices(path))
        if is_x and not self._has_own_lanes():
            yield from _ordered(filter(self._is_wide, wide_rows(self._run)))
            for guard in path.guards():
                for size in first_warp_bounds(Path().under(guard)):
                    yield from _ordered(filter(self._is_wide, sources_of_64(guard.site, size)))

    def _meet_after_loops(self) -> None:
        """A tree over 32 lanes takes in half of what the 64 threads of a row have gathered."""
        rows = _ordered(filter(self._is_wide, wide_rows(self._run)))
        loops = [*loops_over_row(self._run, 64)] if rows and not self._has_own_lanes() else []
        for call in self._run.live(Collective) if loops else ():
            is_after = all(loop.guard not in call.path.guards() for loop, _ in loops)
            if is_after and call.source in self._narrow and call.data and call.data.flags & COUNTER:
                self._wide.setdefault(call.source, rows[0])

    def _has_own_lanes(self) -> bool:
        return any(each.kind in ("lane", "warp") for each in self._narrow)

    def _decides(self) -> bool:
        """The code that a wide target compiles decides, if there is such a target."""
        return not self._context.wide or bool(self._run.configs & self._context.wide)

    def _is_wide(self, source: Source) -> bool:
        """Whether it follows the hardware: as `warpSize` does, a vote, or a port's own 64."""
        if not self._decides():
            return False
        if source.kind == "width" or source in self._harmless:
            return source not in self._harmless
        if source.lanes == 64 and source.literals:
            # Only a warp of 64 lanes can exchange across `64 / 2`.
            if source.kind == "exchange" and any(each.value == 64 for each in source.literals):
                return True
            sites = (each.site for each in source.literals if each.value in (64, 63, 6))
            return any(is_meant_as_width(self._context, site) for site in sites)
        # A vote or a broadcast can't reach past a block that is one warp.
        return source.lanes == 0 and source.kind in _SPANNING and self._run.threads > 32


_SPANNING = frozenset({"shuffle", "vote", "ballot", "match", "reduce", "collective"})


def _ordered(sources: Iterable[Source]) -> list[Source]:
    return sorted(
        sources, key=lambda s: (s.kind != "width", s.site.symbol.id, s.site.node.at, s.kind)
    )
