"""Shuffles, votes and other operations on a whole warp."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import Symbol
from cudascope.rules.framework.api_hazards import alias_uses
from cudascope.rules.framework.check import check

WARP_INTRINSIC = Rule(
    id="warp-intrinsic",
    category="warp-intrinsic",
    title="Warp-level operation",
    explanation=(
        "Shuffles, votes, matches and warp reductions exchange data between the lanes of one warp. "
        "Other targets have their own forms, over groups whose width may not be 32, and most take "
        "no mask. The warp collectives of CUB and cooperative groups are built on them."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("__device__ int next(int v) { return __shfl_down_sync(__activemask(), v, 1); }\n"),
        Example(
            "namespace cg = cooperative_groups;\n"
            "__global__ void total(int *v) {\n"
            "  auto tile = cg::tiled_partition<8>(cg::this_thread_block());\n"
            "  v[0] = cg::reduce(tile, v[threadIdx.x], cg::plus<int>());\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "__device__ int my__shfl_sync(int v) { return v; }\n"
            "__global__ void copy(int *v) { v[0] = my__shfl_sync(v[1]); }\n"
        ),
    ),
)

_DOES = {
    "shuffle": "reads another lane's register",
    "vote": "combines a predicate over the warp",
    "ballot": "gathers one bit from each lane",
    "match": "finds the lanes that hold the same value",
    "reduce": "reduces over the warp",
    "sync": "synchronises the warp's lanes",
    "activemask": "reads which lanes are active",
    "collective": "is a collective over a warp",
}


@check(WARP_INTRINSIC, over=Context.warp_candidates)
def warp_operations(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    for found in context.warps.of(symbol):
        frame = context.resolver.frame(symbol)
        yield context.hazard(
            WARP_INTRINSIC,
            frame,
            found.node,
            f"`{found.name}` {_DOES[found.op]}.",
            mask=found.native,
            facts={"name": found.name, "op": found.op},
            related=alias_uses(found.node, frame),
        )
