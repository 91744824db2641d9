"""A fixed 64 that stands for the warp's width, on hardware with 32 lanes."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.events import Collective, Evaluation
from cudascope.model.hazard import Confidence, Hazard, Rule
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at, in_order, named, related
from cudascope.rules.warp_size.widths import PORTABLE, total

TOO_WIDE = Rule(
    id="warp-size-64",
    category="warp-size",
    title="The warp width is fixed at 64",
    explanation=(
        "A shuffle reaches 32 lanes away, as code for a 64-lane wavefront does. Where a warp has "
        "32 lanes there is no such partner, so a sum counts values twice or leaves them out."
    ),
    confidence=Confidence.MEDIUM,
    fires=(total("32", "", "64"),),
    quiet=(PORTABLE,),
)


@instance_check(TOO_WIDE)
def wide_exchanges(context: Context, run: Evaluation) -> Iterator[Hazard]:
    # The category is reported even with no effect, but this code is right for the usual targets.
    if not run.configs & ~context.wide or not any(context.effects(TOO_WIDE, {})):
        return
    for call in run.live(Collective):
        lane, width = call.lane, call.width
        is_wide = call.source.kind == "exchange" and call.source.lanes == 64
        if is_wide and lane and lane.high == 32 and (not width or width.constant == 64):
            for literal in in_order(each.site for each in lane.literals if each.value in (32, 64)):
                site, name = named(context, literal)
                message = f"{f'`{name}`' if name else 'This number'} makes a shuffle span 64 lanes."
                places = [related(call.site, f"`{call.source.name}` reaches 32 lanes away")]
                yield hazard_at(context, run, TOO_WIDE, site, message, related=places)
