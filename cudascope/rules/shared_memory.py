"""Shared memory, and whether it is laid out by hand."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.events import Declaration, Evaluation
from cudascope.analysis.gpu.shared_arrays import shared_in, shared_words
from cudascope.analysis.gpu.shared_roles import MOST_WARPS, is_per_warp, is_staged
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import Location
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check, instance_check

SHARED_MEMORY = Rule(
    id="shared-memory",
    category="shared-memory",
    title="Shared memory",
    explanation=(
        "Every target has on-chip memory for a block, but its size, its banks and the way it is "
        "declared differ. Scratch with a few slots per warp, or parameters that one thread stages, "
        "move as they are. A tile, any other dynamic array or a library's temporary storage was "
        "sized for NVIDIA's hardware, and binds its kernel to that memory model."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void flip(float *v) {\n"
            "  __shared__ float tile[256];\n"
            "  tile[threadIdx.x] = v[threadIdx.x];\n"
            "  __syncthreads();\n"
            "  v[threadIdx.x] = tile[255 - threadIdx.x];\n"
            "}\n"
        ),
    ),
    quiet=(
        Example("__global__ void fill(float *v) { float shared[4] = {}; v[0] = shared[0]; }\n"),
    ),
)

#: Hints, for a constant or a type whose definition isn't in the repository.
_PER_WARP = re.compile(r"warp|wave", re.IGNORECASE)
_STORAGE = re.compile(r"storage|smem|shared", re.IGNORECASE)
_SMALL = "shared memory of at most a few slots per warp"
_STAGED = "a few parameters that one thread stages in shared memory"
_DYNAMIC = "dynamic shared memory, sized at the launch"
_TILE = "a tile in shared memory"
_TEMPORARY = "temporary storage in shared memory"
#: What a verdict rests on, from the weakest: the declaration's text, an evaluation in which the
#: size isn't known, or one in which it is.
_WRITTEN, _UNSIZED, _SIZED = range(3)


def _best_founded(context: Context, hazards: list[Hazard]) -> Iterator[Hazard]:
    """One for each declaration. It is hand-tuned if it is so in any instance."""
    best: dict[Location, Hazard] = {}
    for each in sorted(hazards, key=_weight):
        best[each.location] = each
    for each in hazards:
        if each.facts["basis"] == _WRITTEN:
            verdict = best[each.location]
            facts = {key: verdict.facts[key] for key in ("dynamic", "tuned", "storage")}
            yield replace(each, message=verdict.message, facts=facts)


def _weight(hazard: Hazard) -> tuple[object, ...]:
    facts = hazard.facts
    return facts["basis"] != _WRITTEN, facts["tuned"], facts["basis"], facts["size"]


def _declarers(context: Context) -> list[Symbol]:
    functors = [s for kernel in context.program.kernels if kernel.functor for s in kernel.symbols]
    return list(dict.fromkeys([*context.symbols(shared_words(context.resolver)), *functors]))


@check(SHARED_MEMORY, over=_declarers, merge=_best_founded)
def shared_declarations(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    """Lists them all, so that none is lost with code that the interpreter doesn't get to."""
    for decl, _, is_dynamic in shared_in(context.resolver, symbol):
        role = _DYNAMIC if is_dynamic else _as_written(decl)
        yield _hazard(context, symbol, decl, role, is_dynamic, _WRITTEN)


@instance_check(SHARED_MEMORY, merge=_best_founded)
def shared_memory(context: Context, run: Evaluation) -> Iterator[Hazard]:
    for array in {each.place.root: each for each in run.all(Declaration)}.values():
        symbol, decl = array.site.symbol, array.site.node
        # Sizes are judged as NVIDIA compiles them, unless only a port has the variable.
        is_ours = context.program.compiled(symbol, decl.at) & context.conditions.cuda
        if isinstance(decl, ir.Decl) and (run.configs & context.conditions.cuda or not is_ours):
            is_sized = array.is_dynamic or all(each.constant for each in array.extents)
            role, basis = _role(run, array, decl), _SIZED if is_sized else _UNSIZED
            yield _hazard(context, symbol, decl, role, array.is_dynamic, basis, array.size or 0)


def _role(run: Evaluation, array: Declaration, decl: ir.Decl) -> str:
    type = array.place.type
    while type.is_array and type.element:
        type = type.element
    is_opaque = not type.size and not type.symbol
    if not array.is_dynamic and is_opaque and _is_storage(decl):
        return _as_written(decl)
    if array.extents and is_per_warp(run, array):
        return _SMALL
    if array.is_dynamic:
        return _DYNAMIC
    count = array.extents[0].constant if array.extents else 1
    if len(array.extents) < 2 and count is not None and count <= MOST_WARPS:
        element = array.size // max(count, 1) if array.size else 0
        may_be_large = _is_storage(decl) or array.holds_array
        if 0 < element <= MOST_WARPS * 4 or not (element or may_be_large):
            return _SMALL
    if is_staged(run, array):
        return _STAGED
    if len(array.extents) > 1 or count is None:
        return _as_written(decl)
    if count > MOST_WARPS:
        return f"an array of {count} elements in shared memory"
    return "a large structure in shared memory"


def _is_storage(decl: ir.Decl) -> bool:
    name = decl.type.name.id
    return not decl.type.pointers and bool(name in ("struct", "union") or _STORAGE.search(name))


def _as_written(decl: ir.Decl) -> str:
    """What a static variable is, going by its text alone."""
    if len(decl.dims) > 1:
        return _TILE
    if _is_storage(decl):
        return _TEMPORARY
    extent = decl.dims[0] if decl.dims else None
    if isinstance(extent, ir.Binary) and extent.op == "/":
        extent = extent.right
    is_few = isinstance(extent, ir.Number) and extent in decl.dims and (extent.value or 0) <= 32
    if extent is None or is_few or (isinstance(extent, ir.Name) and _PER_WARP.search(extent.id)):
        return _SMALL
    return "an array in shared memory"


def _hazard(
    context: Context,
    symbol: Symbol,
    decl: ir.Decl,
    role: str,
    is_dynamic: bool,
    basis: int,
    size: int = 0,
) -> Hazard:
    is_tuned = role not in (_SMALL, _STAGED)
    facts = {"dynamic": is_dynamic, "tuned": is_tuned, "basis": basis, "size": size}
    facts["storage"] = role == _TEMPORARY
    return context.hazard(SHARED_MEMORY, symbol, decl, f"`{decl.name}` is {role}.", facts=facts)
