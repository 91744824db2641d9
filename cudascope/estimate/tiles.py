"""How much of a retiling each kernel needs, going by what the target makes of its tiles."""

from collections.abc import Sequence

from cudascope.estimate.fixes import PIPELINES
from cudascope.estimate.work import Cause, Work
from cudascope.model.hazard import Effect

#: The share of a retiling that it takes to try other sizes: for a tile that the target doesn't
#: mind, and for one that works there and is slow.
_WORKING_TILE, SLOW_TILE = 0.25, 0.5


def tile_shares(work: Work, causes: Sequence[Cause]) -> dict[str, float]:
    """For each kernel with tiles of its own. CUB's storage goes with the library."""
    # Many causes share one long tuple of kernels.
    groups: dict[int, tuple[float, tuple[str, ...]]] = {}
    for cause in causes:
        if (share := _share(cause)) > groups.get(id(cause.kernels), (0.0, ()))[0]:
            groups[id(cause.kernels)] = (share, cause.kernels)
    found = {id: _WORKING_TILE for id, kernel in work.kernels.items() if kernel.own_tiles}
    for share, kernels in groups.values():
        found |= {id: share for id in kernels if share > found.get(id, 1.0)}
    return found


def _share(cause: Cause) -> float:
    """The whole is for a tile that is too large, has the wrong layout or feeds a pipeline."""
    first = cause.first
    if first.category in PIPELINES:
        return max(cause.beliefs.values())
    if first.category not in ("shared-memory", "shared-capacity"):
        return 0.0
    is_plain = first.rule == "shared-memory"
    shares = (
        belief * (SLOW_TILE if is_plain and effect is Effect.SLOW else 1.0)
        for effect, belief in cause.beliefs.items()
        if effect is not Effect.MANUAL
    )
    return max(shares, default=0.0)
