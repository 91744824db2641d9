"""Tells scratch and staged parameters from tiles, by a shared variable's size and its stores."""

from collections.abc import Sequence
from math import prod

from cudascope.analysis.dataflow.domains.bounds import upper_bound
from cudascope.analysis.dataflow.domains.thread_facts import WARP, has_one_lane, roles
from cudascope.analysis.dataflow.domains.uniformity import BY_LANE, BY_WARP
from cudascope.analysis.dataflow.domains.values import Value
from cudascope.analysis.dataflow.events import Access, Declaration, Evaluation

MOST_WARPS = 32
#: A warp with this many slots has one for each lane, which makes a tile.
_LANES = 32
#: Up to this size, what a single thread stores is taken for parameters.
_PARAMETER_BYTES = 1024
_WORD = 4
#: The bytes that a template's element type is taken to have at most.
WIDEST_ELEMENT = 8


def is_per_warp(run: Evaluation, array: Declaration) -> bool:
    """Whether it is sized by the number of warps, with only a few slots for each."""
    stores = _stores(run, array)
    is_scratch = _by_one_lane(stores) and any(
        WARP in roles(index) for each in stores for index in _indices(each)
    )
    if array.is_dynamic:
        return _has_few_dynamic_slots(run, array, is_scratch)
    counts = [each for each in array.extents if _counts_warps(run, each)]
    rest = [each.constant for each in array.extents if each not in counts[:1]]
    if counts and None not in rest and prod(filter(None, rest)) < _LANES:
        # One row for each warp that all its lanes fill is still a tile.
        return not rest or not any(i.flags & BY_LANE for s in stores for i in _indices(s)[1:])
    slots = prod(each.constant or 1 for each in array.extents)
    return is_scratch and slots < _LANES * max(run.threads // _LANES, 1) and slots < _LANES**2


def is_staged(run: Evaluation, array: Declaration) -> bool:
    """Whether it is small, and one thread fills it for the others to read."""
    if array.is_dynamic or (array.size or 0) > _PARAMETER_BYTES:
        return False
    if array.size is None and array.extents:
        return False
    stores = _stores(run, array)
    is_uniform = not any(index.flags & BY_WARP for each in stores for index in _indices(each))
    return bool(stores) and is_uniform and all(has_one_lane(each.path) for each in stores)


def _has_few_dynamic_slots(run: Evaluation, array: Declaration, is_scratch: bool) -> bool:
    """As for a static array: 32 elements, or more if each warp stores only its own few."""
    element = array.place.type.element
    size = max(element.size if element else 0, _WORD) if element and element.size else 0
    most = MOST_WARPS * (size or WIDEST_ELEMENT) * (_LANES - 1 if is_scratch else 1)
    launches = [launch for launch, _ in run.launches]
    sizes = [upper_bound(each.shared_bytes, each.block, WIDEST_ELEMENT) for each in launches]
    return bool(sizes) and 0 < max(sizes) <= most


def _counts_warps(run: Evaluation, extent: Value) -> bool:
    """Whether an extent is a number of threads that was divided by a warp's width."""
    if extent.constant is None:
        term = extent.term
        return bool(term and term.op == "/" and term.operands[1].constant in (32, 64))
    return extent.constant <= MOST_WARPS and any(
        (each.op, each.right.constant) in (("/", 32), ("/", 64), (">>", 5))
        and each.result.constant == extent.constant
        and each.result.literals == extent.literals
        for each in run.operations_on(32, 64, 5)
    )


def _stores(run: Evaluation, array: Declaration) -> list[Access]:
    return [e for e in run.live(Access) if e.is_write and e.place.root is array.place.root]


def _indices(access: Access) -> list[Value]:
    return [step for step in access.place.path if isinstance(step, Value)]


def _by_one_lane(stores: Sequence[Access]) -> bool:
    return all(
        has_one_lane(each.path) or not any(index.flags & BY_LANE for index in _indices(each))
        for each in stores
    )
