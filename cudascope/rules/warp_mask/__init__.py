"""Lane masks that have room for only 32 lanes."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard
from cudascope.rules.framework.check import check
from cudascope.rules.warp_mask.arguments import mask_arguments
from cudascope.rules.warp_mask.ballots import Ballots
from cudascope.rules.warp_mask.rules import RULES
from cudascope.rules.warp_mask.shifts import narrow_shifts


@check(*RULES)
def warp_masks(context: Context) -> Iterator[Hazard]:
    ballots = Ballots(context)
    yield from mask_arguments(context)
    yield from ballots.truncations()
    yield from narrow_shifts(context, ballots.places)
