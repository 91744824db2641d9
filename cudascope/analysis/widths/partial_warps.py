"""Finds code that follows the hardware's width, where only 32 threads run it.

On 64 lanes such a shuffle reads lanes that have no thread. AMD gives zero for those, which leaves a
sum right, and spoils a minimum, a maximum, a product or a broadcast.
"""

import re
from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.thread_facts import comparisons
from cudascope.analysis.dataflow.domains.uniformity import THREAD
from cudascope.analysis.dataflow.domains.values import Source, Value
from cudascope.analysis.dataflow.events import Collective, Evaluation, Operation
from cudascope.analysis.widths.lane_counts import loops_over_row
from cudascope.analysis.widths.use import Use, width_literals
from cudascope.model import ir

_EXTREME = re.compile(r"f?(?:min|max)f?|__h(?:min|max)2?")


def partial_warp_uses(context: Context, run: Evaluation) -> Iterator[Use]:
    if not run.widths:
        return
    beyond = [*_empty_counts(run), *_skipping_strides(run)] if run.threads == 32 else []
    for call in (each for each in run.live(Collective) if _reads_upper_half(context, each)):
        widths = _widths(call.lane)
        beyond += widths
        for op, left, right, outcome in comparisons(call.path):
            index, bound = (left, right) if outcome else (right, left)
            is_x = index.term is not None and index.term.op == "threadIdx.x"
            is_first = op == "<" and is_x and bound.constant == 31 + outcome
            # Several short rows of a block can fill one wavefront.
            if is_first and run.block[0].high > 32:
                role = "the threads that take part in a shuffle"
                yield Use(call.site, role, width_literals(bound), beyond=widths[0])
    for launch, _ in run.launches if beyond and run.threads == 32 else ():
        role = f"the block width of `{run.root.name}`"
        yield Use(launch.site, role, width_literals(launch.block[0]), beyond=beyond[0])


def _widths(value: Value | None) -> list[Source]:
    found = (each for each in (value.sources if value else ()) if each.kind == "width")
    return sorted(found, key=lambda each: (each.site.symbol.id, each.site.node.at))


def _empty_counts(run: Evaluation) -> Iterator[Source]:
    """`blockDim.x / warpSize` counts no warp at all in a block of 32 threads."""
    for each in run.live(Operation):
        match each.site.node:
            case ir.Binary(
                op="/", left=ir.Member(base=ir.Name(id="blockDim"), field="x"), right=ir.Name()
            ):
                yield from _widths(each.right)


def _skipping_strides(run: Evaluation) -> Iterator[Source]:
    """A loop from `threadIdx.x` by `warpSize` leaves out the items of the absent lanes."""
    for _, step in loops_over_row(run, 64):
        yield from _widths(step)


def _reads_upper_half(context: Context, call: Collective) -> bool:
    lane, source = call.lane, call.source
    if call.family != "intrinsic" or "_up" in source.name or (call.width and call.width.high <= 32):
        return False
    if lane is None or lane.flags & THREAD or lane.high < 32 or not _widths(lane):
        return False
    if source.kind == "shuffle":
        return lane.low >= 31
    parent = context.program.body(call.site.symbol).parents.get(call.site.node)
    if isinstance(parent, ir.Call):
        return bool(_EXTREME.fullmatch(parent.name))
    return isinstance(parent, ir.Binary | ir.Assign) and parent.op in ("*", "*=", "&", "&=")
