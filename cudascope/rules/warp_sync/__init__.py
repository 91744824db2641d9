"""Code that relies on the way NVIDIA schedules the threads of a warp or a block."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard
from cudascope.rules.framework.steps import as_one_job
from cudascope.rules.warp_sync.divergence import DivergentBarriers
from cudascope.rules.warp_sync.exchanges import Exchanges
from cudascope.rules.warp_sync.locks import spin_locks
from cudascope.rules.warp_sync.rules import RULES

__all__ = ["RULES", "STEPS", "check"]

STEPS = (DivergentBarriers, Exchanges, spin_locks)


def check(context: Context) -> Iterator[Hazard]:
    yield from Exchanges.hazards(context)
    yield from as_one_job(context, spin_locks)
    yield from DivergentBarriers.hazards(context)
