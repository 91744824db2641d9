"""The built-in variables: a thread's position, the sizes of its launch, and the warp's width."""

import re

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.bounds import MOST_THREADS
from cudascope.analysis.dataflow.domains.uniformity import (
    BY_BLOCK,
    LEVELS,
    SHAPE,
    THREAD_X,
    THREAD_Y,
    THREAD_Z,
)
from cudascope.analysis.dataflow.domains.values import (
    INT,
    UNSIGNED,
    Record,
    Site,
    Source,
    Value,
    constant,
)
from cudascope.analysis.dataflow.objects import types
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.gpu.warp_names import is_named
from cudascope.model import ir
from cudascope.program.source_text import text_of

AXES = ("x", "y", "z")
VECTORS = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim"})
#: HIP's older spellings, such as `hipThreadIdx_x`.
ALIASES = {f"hip{v[0].upper()}{v[1:]}_{axis}": (v, axis) for v in VECTORS for axis in AXES}
#: Matches `x = properties.warpSize;` and `&x, cudaDevAttrWarpSize`.
_WIDTH_STORE = re.compile(
    r"\b(\w++)\s*+(?:=[^=;]{0,80}?[.>]warpSize\s*+;)|\b(\w++)\s*+,\s*+cudaDevAttrWarpSize"
)
_MOST_BLOCKS = (1 << 31) - 1


def any_block(m: Machine) -> tuple[Value, ...]:
    """The extents of a block whose launch isn't known."""
    return tuple(_built_in(m, f"blockDim.{axis}", SHAPE, 1, MOST_THREADS) for axis in AXES)


def _built_in(m: Machine, name: str, flags: int, low: int, high: float, *of: Value) -> Value:
    return Value(UNSIGNED, {m.math.term(name, of, flags): 1}, 0, low, high, flags)


def coordinate(m: Machine, vector: str, axis: str) -> Value:
    position, name = AXES.index(axis), f"{vector}.{axis}"
    extent = m.block[position]
    if vector == "blockDim":
        return extent
    if vector == "threadIdx":
        flags = (THREAD_X, THREAD_Y, THREAD_Z)[position] | (LEVELS if extent.high > 1 else 0)
        return _built_in(m, name, flags, 0, extent.high - 1, extent)
    if vector == "blockIdx":
        return _built_in(m, name, BY_BLOCK, 0, _MOST_BLOCKS - 1)
    return _built_in(m, name, SHAPE, 1, _MOST_BLOCKS)


def vector(m: Machine, name: str) -> Value:
    type = types.built_in("dim3")
    assert type
    return Value(type, None, content=Record({axis: coordinate(m, name, axis) for axis in AXES}))


def rank(m: Machine) -> Value:
    """A thread's number in its block."""
    found = coordinate(m, "threadIdx", "x")
    # With no launch in sight, a block is taken to be flat.
    is_known = m.block[1].term is None or m.block[1].term.op != "blockDim.y"
    size = m.block[0]
    for position in (1, 2) if is_known else ():
        if m.block[position].high > 1:
            index = m.math.binary("*", coordinate(m, "threadIdx", AXES[position]), size)
            found = m.math.binary("+", found, index)
            size = m.math.binary("*", size, m.block[position])
    return found


def block_size(m: Machine) -> Value:
    x, y, z = m.block
    return m.math.binary("*", m.math.binary("*", x, y), z)


def width(m: Machine, site: Site, name: str) -> Value:
    """The hardware's warp width."""
    lanes = 64 if m.holds(m.wide) else 32
    return replace(constant(lanes, INT), sources=frozenset({Source("width", site, name, lanes)}))


def named_width(m: Machine, node: ir.Node, value: Value) -> Value:
    """In host code that provides for 64, an unknown is the width if it is named or set so."""
    while type(node) is ir.Block and len(node.items) == 1:
        node = node.items[0]
    name = getattr(node, "id", "") or getattr(node, "field", "") or getattr(node, "name", "")
    if (
        not m.is_host
        or value.constant is not None
        or "64" not in m.scope.symbol.definition.mentions.split()
    ):
        return value
    field = value.term.op[1:] if value.term and value.term.op[0] == "." else ""
    is_width = is_named(name, "width") or is_named(field, "width") or _may_be_queried(value)
    return width(m, m.site(node), name) if is_width or _is_cache(m, field) else value


def _may_be_queried(value: Value) -> bool:
    """As a `static` that only the first call fills."""
    joined = value.term.operands if value.term and value.term.op == "join" else ()
    return any(
        s.kind == "width" for each in joined if each.constant in (32, 64) for s in each.sources
    )


def _is_cache(m: Machine, name: str) -> bool:
    """Whether it is a field or a global that some function stores the device's width in."""
    if not name:
        return False
    if "caches of the width" not in m.facts:
        users = m.program.mentions.of(["warpSize", "cudaDevAttrWarpSize"])
        stores = (_WIDTH_STORE.finditer(text_of(each)) for each in users)
        m.facts["caches of the width"] = {e[1] or e[2] for found in stores for e in found}
    return name in m.facts["caches of the width"]
