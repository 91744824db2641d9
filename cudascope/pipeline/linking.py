"""What the main process and each helper derive alike from the settings."""

from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.model.settings import Settings
from cudascope.targets import Target, load_targets


def for_analysis(settings: Settings) -> Settings:
    """Without those that have no part in which hazards are found."""
    return replace(
        settings, select=(), ignore=(), cost_model=None, baseline=None, jobs=None, cache_dir=None
    )


def configurations(targets: Sequence[Target]) -> list[Target]:
    """Whether a 32 is harmless is judged on 64 lanes, so that a rule's id holds for any targets."""
    if any(target.limits.simd_width > 32 for target in targets):
        return list(targets)
    (wide,) = load_targets(["hip"])
    return [*targets, wide.renamed("wide")]
