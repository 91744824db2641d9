"""Shared memory, and whether it is laid out by hand."""

import re
from collections.abc import Iterator, Sequence

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.shared_arrays import SharedArray, shared_in, shared_words
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check

SHARED_MEMORY = Rule(
    id="shared-memory",
    category="shared-memory",
    title="Shared memory",
    explanation=(
        "Every target has on-chip memory for a block, but its size, its banks and the way it is "
        "declared differ. A slot or one value per warp moves as it is. A tile, a dynamic array or "
        "a library's temporary storage was sized for NVIDIA's hardware, and binds its kernel to "
        "that memory model."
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
BANK_LAYOUT = Rule(
    id="shared-bank-layout",
    category="shared-memory",
    title="Tile laid out for 32 banks",
    explanation=(
        "A row that is padded by a few elements avoids conflicts between NVIDIA's 32 banks, and a "
        "row of 128 bytes fills one of its cache lines. The tile stays correct elsewhere, but with "
        "another number of banks or lanes the layout may no longer pay."
    ),
    confidence=Confidence.MEDIUM,
    fires=(
        Example(
            "__global__ void turn(float *v) { __shared__ float t[32][32 + 1]; v[0] = t[0][0]; }\n"
        ),
    ),
    quiet=(
        Example("__global__ void turn(float *v) { __shared__ float t[8][8]; v[0] = t[0][0]; }\n"),
    ),
)

_MAX_WARPS = 32
_BANKS = 32
_LINE_BYTES = 128
_PER_WARP = re.compile(r"warp|wave", re.IGNORECASE)
_STORAGE = re.compile(r"storage|smem|shared", re.IGNORECASE)


def _declarers(context: Context) -> list[Symbol]:
    functors = [s for kernel in context.program.kernels if kernel.functor for s in kernel.symbols]
    return list(dict.fromkeys([*context.symbols(shared_words(context.resolver)), *functors]))


@check(SHARED_MEMORY, BANK_LAYOUT, over=_declarers)
def shared_memory(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    for array in shared_in(context.resolver, symbol):
        reason = _tuning(context, array)
        yield context.hazard(
            SHARED_MEMORY,
            array.frame,
            array.decl,
            f"`{array.decl.name}` is {reason or 'shared memory of at most a slot per warp'}.",
            facts={"dynamic": array.dynamic, "tuned": bool(reason)},
        )
        yield from _layout(context, array)


def _tuning(context: Context, array: SharedArray) -> str:
    """What makes it hand-tuned, or "" if it holds no more than a slot per warp."""
    decl, frame = array.decl, array.frame
    if array.dynamic:
        return "dynamic shared memory, sized at the launch"
    if len(decl.dims) > 1:
        return "a tile in shared memory"
    is_unnamed = decl.type.name.id == "struct"
    if (is_unnamed or _STORAGE.search(decl.type.name.id)) and not decl.type.pointers:
        return "temporary storage in shared memory"
    if not decl.dims:
        sizes = context.types.size_of(decl, frame)
        is_large = any(size and size > _MAX_WARPS * 4 for size in sizes)
        if None in sizes and not decl.type.pointers:
            is_large = _holds_array(context, context.resolver.classes(decl.type.name, frame), 0)
        return "a large structure in shared memory" if is_large else ""
    counts = context.values.on_cuda(decl.dims[0], frame, merge_callers=True)
    if known := [count for count in counts if count is not None]:
        is_large = max(known) > _MAX_WARPS
        return f"an array of {max(known):g} elements in shared memory" if is_large else ""
    return "" if _is_per_warp(context, decl.dims[0], array) else "an array in shared memory"


def _holds_array(context: Context, classes: Sequence[Symbol], depth: int) -> bool:
    names = context.program.names
    fields = [m for kind in classes for m in names.all_members(kind) if m.kind is Kind.VARIABLE]
    declared = (context.program.body(field).declaration for field in fields)
    return any(decl and decl.dims for decl in declared) or (
        depth < 3 and bool(fields) and _holds_array(context, names.classes(fields), depth + 1)
    )


def _is_per_warp(context: Context, size: ir.Node, array: SharedArray) -> bool:
    if isinstance(size, ir.Binary):
        divisor = context.values.exact(size.right, array.frame)
        return (size.op, divisor) in (("/", 32), (">>", 5)) or (
            size.op == "/" and _is_per_warp(context, size.right, array)
        )
    return isinstance(size, ir.Name) and bool(_PER_WARP.search(size.id))


def _layout(context: Context, array: SharedArray) -> Iterator[Hazard]:
    decl, frame = array.decl, array.frame
    if len(decl.dims) < 2:
        return
    last = decl.dims[-1]
    row = context.values.exact(last, frame, merge_callers=True)
    is_sum = isinstance(last, ir.Binary) and last.op == "+"
    padding = (
        context.values.exact(last.right, frame) if is_sum and isinstance(last, ir.Binary) else None
    )
    if isinstance(row, int):
        extra = padding if padding in (1, 4, 8) else 1
        is_padded = row > extra and (row - extra) % (_BANKS // 2 if is_sum else _BANKS) == 0
    else:
        is_padded = padding == 1
    element = context.types.size_of(decl.type, frame)
    if is_padded:
        message = f"The rows of `{decl.name}` are padded to avoid conflicts between 32 banks."
        yield context.hazard(BANK_LAYOUT, frame, decl, message, facts={"form": "padding"})
    elif row and all(size and size * row == _LINE_BYTES for size in element):
        message = f"Each row of `{decl.name}` is one 128-byte line."
        facts = {"form": "line"}
        yield context.hazard(
            BANK_LAYOUT, frame, decl, message, facts=facts, confidence=Confidence.LOW
        )
