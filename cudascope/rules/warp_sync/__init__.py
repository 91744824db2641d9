"""Code that relies on the way NVIDIA schedules the threads of a warp or a block."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard
from cudascope.rules.warp_sync.divergence import DivergentBarriers
from cudascope.rules.warp_sync.exchanges import unsynced_exchanges
from cudascope.rules.warp_sync.locks import spin_locks
from cudascope.rules.warp_sync.rules import RULES

__all__ = ["RULES", "STEPS", "check"]

STEPS = (DivergentBarriers,)


def check(context: Context) -> Iterator[Hazard]:
    barriers = context.runner.step(DivergentBarriers).barriers
    yield from unsynced_exchanges(context, barriers)
    yield from spin_locks(context)
    yield from DivergentBarriers.hazards(context)
