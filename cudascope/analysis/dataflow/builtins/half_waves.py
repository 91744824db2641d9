"""Models the compatibility header's macros that run a 64-lane wavefront as two warps of 32."""

from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lane_masks, lattice
from cudascope.analysis.dataflow.domains.uniformity import BY_BLOCK, BY_HALF, BY_WARP
from cudascope.analysis.dataflow.domains.values import (
    UNSIGNED,
    UNSIGNED_LONG,
    Site,
    Source,
    Value,
    unknown,
)
from cudascope.program.files import Symbol

_MASK, _BITS = MACROS = ("COMPAT_WARP32_MASK", "COMPAT_WARP32_BITS")
_HALF = "half-wave"


def is_for_amd(macro: Symbol) -> bool:
    """For other platforms the macro gives back its argument."""
    return "__lane_id(" in macro.definition.mentions


def result(name: str, values: Sequence[Value], site: Site) -> Value:
    given = lattice.depending_on(values)
    flags = given.flags | BY_BLOCK | BY_WARP | BY_HALF
    if name == _MASK:
        return unknown(UNSIGNED_LONG, flags, frozenset({Source(_HALF, site)}))
    halved = (replace(s, lanes=32) if s.kind in lane_masks.KINDS else s for s in given.sources)
    return unknown(UNSIGNED, flags, frozenset(halved))


def is_half(mask: Value | None) -> bool:
    """Whether a mask keeps a collective to the 32 lanes around the thread."""
    return mask is not None and any(source.kind == _HALF for source in mask.sources)
