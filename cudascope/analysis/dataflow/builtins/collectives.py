"""Models the operations on a whole warp, and the groups of cooperative groups."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.builtins import half_waves, threads
from cudascope.analysis.dataflow.domains import lane_masks, lattice
from cudascope.analysis.dataflow.domains.uniformity import (
    BY_BLOCK,
    BY_LANE,
    BY_WARP,
    DATA,
    INPUT,
    LEVELS,
)
from cudascope.analysis.dataflow.domains.values import (
    INT,
    NONE,
    UNSIGNED,
    UNSIGNED_LONG,
    VOID,
    Function,
    Site,
    Source,
    Type,
    Value,
    constant,
    unknown,
)
from cudascope.analysis.dataflow.events import Collective, Operation, Sync
from cudascope.analysis.dataflow.objects import types
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.dataflow.syntax import operators
from cudascope.analysis.gpu import warp_names
from cudascope.model.grammars import grammar

_DATA = grammar("warp")
_MATRIX = frozenset(_DATA["hardware"]["matrix"])
_BLOCKS = {"this_thread_block": "thread_block", "this_grid": "grid_group"}
_TILE = "thread_block_tile"
#: The events before a shuffle that are searched for the sum that gave its lane.
_RECENT = 8
_RELATIVE = re.compile(r"up|down|xor|bfly", re.IGNORECASE)


def function(m: Machine, called: Function, values: Sequence[Value], site: Site) -> Value | None:
    """The result of a call, or None if it has nothing to do with warps or groups."""
    name = called.name.rpartition("::")[2]
    if op := warp_names.INTRINSICS.get(name) or warp_names.WRAPPERS.get(name):
        has_mask = name.endswith("_sync") or name == "__syncwarp"
        given: list[Value | None] = [*([] if has_mask else [None]), *values, *[None] * 4]
        mask, data, lane, width = given[:4]
        is_shuffle = op == "shuffle"
        parts = (mask, data, lane, width) if is_shuffle else (mask, data)
        return report(m, site, name, op, "intrinsic", *parts)
    if op := warp_names.CUB_FUNCTIONS.get(name):
        return report(m, site, f"cub::{name}", op, "cub", None, *values[:2], *called.arguments[:1])
    if name in _MATRIX:
        return report(m, site, name, "matrix", "matrix")
    if name in _BLOCKS:
        return unknown(types.library(_BLOCKS[name]), BY_BLOCK)
    if name == "tiled_partition":
        size = called.arguments[:1] or tuple(values[1:2])
        if values[1:]:
            report(m, site, name, "sync", "tile", width=values[1])
        return unknown(types.library(_TILE, size), BY_BLOCK)
    if name in warp_names.TILES:
        return unknown(types.library("coalesced_group"), BY_BLOCK)
    if values and (name == "sync" or name in warp_names.COLLECTIVES) and values[0].type.of_class:
        return method(m, values[0].type, name, values[1:], site)
    return None


def method(m: Machine, type: Type, name: str, values: Sequence[Value], site: Site) -> Value | None:
    """As `function`, for a method of a library's class."""
    arguments = type.of_class.arguments if type.of_class else ()
    if type.name in _BLOCKS.values():
        return _of_block(m, type, name, site)
    if type.name in warp_names.CUB_CLASSES:
        width = arguments[warp_names.CUB_CLASSES[type.name] :][:1]
        data = lattice.depending_on(values)
        if "Segmented" in name and not width and values[1:] and _repeats_every_32(values[1]):
            # Lane 32 starts a segment as lane 0 does, so none spans more than 32 lanes.
            width = (constant(32),)
        return report(m, site, f"cub::{type.name}", "collective", "cub", None, data, None, *width)
    is_tile = type.name in warp_names.TILES or type.name == "thread_group"
    size = arguments[0] if type.name == _TILE and arguments else None
    op = warp_names.TILE_METHODS.get(name, "")
    if is_tile and not op:
        op = "sync" if name == "sync" else "collective" if name in warp_names.COLLECTIVES else ""
    if op and (is_tile or op != "vote"):
        given: list[Value | None] = [*values, None, None]
        # The threads that run together may be all of a wider warp's, so such a ballot is as wide.
        is_whole = op == "ballot" and type.name == "coalesced_group"
        family = "intrinsic" if is_whole else "tile"
        return report(m, site, f"tile.{name}", op, family, None, given[0], given[1], size)
    if size is None:
        return _of_block(m, type, name, site) if name == "thread_rank" else None
    if name in ("size", "num_threads"):
        return size
    if name == "meta_group_size":
        return m.math.binary("/", threads.block_size(m), size)
    split = {"thread_rank": "%", "meta_group_rank": "/"}.get(name)
    return operators.apply(m, split, threads.rank(m), size, site) if split else None


def _of_block(m: Machine, type: Type, name: str, site: Site) -> Value | None:
    if name == "sync":
        m.events.append(Sync(site, m.path, "block"))
        return VOID
    if name == "thread_rank" and type.name == "grid_group":
        before = m.math.binary("*", threads.coordinate(m, "blockIdx", "x"), m.block[0])
        return m.math.binary("+", before, threads.rank(m))
    if name == "thread_rank":
        return threads.rank(m)
    if name in ("size", "num_threads") and type.name == "thread_block":
        return threads.block_size(m)
    vectors = {"thread_index": "threadIdx", "group_index": "blockIdx", "group_dim": "blockDim"}
    return threads.vector(m, vectors[name]) if name in vectors else None


def report(
    m: Machine,
    site: Site,
    name: str,
    op: str,
    family: str,
    mask: Value | None = None,
    data: Value | None = None,
    lane: Value | None = None,
    width: Value | None = None,
) -> Value:
    """Reports a collective, and gives its result."""
    width = constant(32) if half_waves.is_half(mask) else width
    is_relative = op == "shuffle" and bool(_RELATIVE.search(name))
    if op == "shuffle" and not is_relative and lane and (distance := _distance(m, lane)):
        is_relative, lane = True, distance
    if is_relative and lane and lane.constant in (16, 32) and not lane.literals:
        # A template that counts the steps of a tree has its last one in a test, as in `I < 5`.
        tests = (g.test for g in m.path.guards() if g.test.truth is not None and g.test.literals)
        lane = replace(lane, literals=next(tests, lane).literals)
    source = _source(site, name, "exchange" if is_relative else op, family, lane, width)
    m.events.append(Collective(site, m.path, source, family, mask, data, lane, width))
    m.events.append(Sync(site, m.path, "warp"))
    given = lattice.depending_on([each for each in (data, lane) if each])
    if source.kind == "shuffle" and data and not data.flags & BY_WARP and not _is_loaded(data):
        # Every thread has the same value already.
        return data
    sources = given.sources | {source}
    if op == "shuffle" and data:
        is_whole = not width or width.low >= 32
        is_broadcast = not is_relative and is_whole and not (lane and lane.flags & BY_LANE)
        if is_broadcast and not data.flags & BY_LANE:
            return replace(data, sources=sources)
        return unknown(data.type, given.flags & ~BY_LANE if is_broadcast else given.flags, sources)
    flags = (LEVELS & ~BY_LANE if family == "intrinsic" else LEVELS) | INPUT
    if op not in lane_masks.KINDS:
        return unknown(data.type if data and op != "vote" else INT, flags, sources)
    result = unknown(UNSIGNED_LONG if family == "intrinsic" else UNSIGNED, flags, sources, op)
    if result.term and family == "intrinsic":
        result.term.source = source
    return result


def _distance(m: Machine, lane: Value) -> Value | None:
    """The `d` of a shuffle from lane `own ^ d` or `own + d`: an exchange by another name."""
    operands = lane.term.operands if lane.term and lane.term.op == "^" else ()
    pairs = [operands, operands[::-1]] if operands else []
    # A sum's form has lost the range of its parts, which the operation that made it still has.
    for each in m.events[-_RECENT:]:
        if type(each) is Operation and each.op in ("+", "-") and each.result.form == lane.form:
            orders = [(each.left, each.right), (each.right, each.left)][: 1 + (each.op == "+")]
            pairs += (pair for pair in orders if pair[1].low >= 0)
    return next((d for own, d in pairs if _is_own_lane(own) and not d.flags & BY_WARP), None)


def _is_own_lane(value: Value) -> bool:
    term = value.term
    if term and term.op == "%" and any(each.kind == "width" for each in value.sources):
        term = term.operands[0].term
    return term is not None and term.op == "threadIdx.x"


def _is_loaded(value: Value) -> bool:
    """Threads that read one address may still get different values, if another writes to it."""
    return value.terms is None or any(term.op == "unknown" for term in value.terms)


def _source(
    site: Site, name: str, kind: str, family: str, lane: Value | None, width: Value | None
) -> Source:
    """The lanes that a collective spans: 0 for the hardware's, and -1 where that isn't known."""
    is_bounded = kind == "exchange" and lane is not None and lane.high < 64
    if is_bounded and lane and (not width or (lane.literals and lane.high < width.high)):
        # An exchange spans the next power of two above its distance: 32 lanes for 16.
        return Source(kind, site, name, 1 << int(max(lane.high, 0)).bit_length(), lane.literals)
    if width:
        is_known = width.high <= 64
        return Source(kind, site, name, int(width.high) if is_known else -1, width.literals)
    spans_hardware = kind != "exchange" and family in ("intrinsic", "cub")
    return Source(kind, site, name, 0 if spans_hardware else -1, NONE)


def _repeats_every_32(flag: Value) -> bool:
    lanes = {source.lanes for source in flag.sources if source.kind == "lane"}
    return 32 in lanes and 64 not in lanes and not flag.flags & DATA
