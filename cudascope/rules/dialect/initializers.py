"""Initializations that nvcc lets pass, or that need CUDA's vector types to be plain structs."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.initialization import initializer_of
from cudascope.analysis.dialect.operands import vector_type
from cudascope.analysis.gpu.shared_arrays import shared_in
from cudascope.analysis.semantics.built_in_types import BUILT_IN_INDICES
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol
from cudascope.rules.dialect.common import gpu_definitions
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause

SHARED_CONSTRUCTOR = Rule(
    id="shared-constructor",
    category="dialect",
    title="`__shared__` object with a constructor",
    explanation=(
        "Shared memory is never initialized. nvcc warns that it won't run the constructor or set "
        "the members' default values, and clang refuses the declaration."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("struct Sum { float v = 0; };\n__global__ void add() { __shared__ Sum s[8]; }\n"),
    ),
    quiet=(
        Example(
            "struct Sum { float v; __device__ Sum() {} __device__ Sum(float x) : v(x) {} };\n"
            "__global__ void add() { __shared__ Sum s[8]; }\n"
        ),
    ),
)
INDEX_CONVERSION = Rule(
    id="index-conversion",
    category="dialect",
    title="Conversion between `uint3` and `dim3`",
    explanation=(
        "In CUDA, `uint3` and `dim3` convert to each other, and `threadIdx` and its kin have those "
        "types. In HIP, `uint3` is a vector class that converts to and from none of them."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("__global__ void where(uint3 *out) { *out = threadIdx; }\n"),
        Example("dim3 shape() { dim3 grid = make_uint3(4, 1, 1); return grid; }\n"),
    ),
    quiet=(Example("__global__ void where(dim3 *out, uint3 *all) { *out = threadIdx; }\n"),),
)


@check(SHARED_CONSTRUCTOR, over=gpu_definitions("__shared__"), merge=fold_by_cause)
def shared_constructors(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    for decl, frame, is_dynamic in shared_in(context.resolver, symbol):
        for made in () if is_dynamic else context.types.named(decl.type, frame, True):
            if made.pointers or not (found := initializer_of(context, made)):
                continue
            members = [found] if isinstance(found, Symbol) else []
            yield context.hazard(
                SHARED_CONSTRUCTOR,
                frame,
                decl,
                f"`{decl.name}` is shared, and making a `{made.name}` runs code.",
                mask=made.mask & (context.program.branch_mask(members[0]) if members else -1),
                subject=made.name,
                cause=made.name,
                related=[RelatedLocation(each.location, "this would run") for each in members],
            )


@check(INDEX_CONVERSION, over=gpu_definitions("uint3", "make_uint3"), merge=fold_by_cause)
def index_conversions(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)

    def type_of(node: ir.Node) -> str:
        if isinstance(node, ir.Name) and node.id in BUILT_IN_INDICES:
            return "" if frame.body.binding(node) else "dim3"
        is_extent = {(t.name, t.pointers) for t in context.types.of(node, frame)} == {("dim3", 0)}
        return "dim3" if is_extent else vector_type(context, node, frame)

    stores: list[tuple[ir.Node, ir.Node]] = [
        (d, d.value) for d in frame.body.all(ir.Decl) if d.value
    ]
    stores += [(store.target, store.value) for store in frame.body.all(ir.Assign)]
    for target, value in () if context.program.names.lookup("uint3", symbol) else stores:
        if {type_of(target), type_of(value)} == {"dim3", "uint3"}:
            message = "This converts between `uint3` and `dim3` or a built-in index."
            yield context.hazard(
                INDEX_CONVERSION, frame, value, message, subject="uint3", cause="uint3"
            )
