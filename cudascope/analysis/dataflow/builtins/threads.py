"""The built-in variables: a thread's position, the sizes of its launch, and the warp's width."""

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

AXES = ("x", "y", "z")
VECTORS = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim"})
#: HIP's older spellings, such as `hipThreadIdx_x`.
ALIASES = {f"hip{v[0].upper()}{v[1:]}_{axis}": (v, axis) for v in VECTORS for axis in AXES}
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
