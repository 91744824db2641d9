"""Tensor cores. The PTX forms are found with the other inline PTX."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.api_hazards import at_use, calls_first
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

WMMA = Rule(
    id="wmma",
    category="tensor-core",
    title="Warp matrix functions",
    explanation=(
        "A WMMA fragment is spread over the 32 lanes of a warp, in shapes and types that NVIDIA's "
        "tensor cores fix. Other matrix units take other shapes, types and numbers of lanes, so "
        "the tile loop has to be checked even where a library has the same functions."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "using namespace nvcuda;\n"
            "__global__ void clear(float *c) {\n"
            "  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;\n"
            "  wmma::fill_fragment(sum, 0.f);\n"
            "  wmma::store_matrix_sync(c, sum, 16, wmma::mem_row_major);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "__device__ void fill_fragment(float *part) { part[0] = 0.f; }\n"
            "__global__ void clear(float *c) { fill_fragment(c); }\n"
        ),
    ),
)
MMA_PTX = Rule(
    id="mma-ptx",
    category="tensor-core",
    title="Matrix instruction in PTX",
    explanation=(
        "`mma`, `wgmma`, `ldmatrix` and their relatives fix which lane holds which element. The "
        "loads, swizzles and epilogue around them follow that layout, so the whole tile loop is "
        "rewritten, not just the statement."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__device__ void load(unsigned &r, unsigned from) {\n"
            '  asm("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(r) : "r"(from));\n'
            "}\n"
        ),
    ),
    quiet=(Example('__device__ void twice(int &v) { asm("add.s32 %0, %0, %0;" : "+r"(v)); }\n'),),
)


@check(WMMA)
def wmma_calls(context: Context) -> Iterator[Hazard]:
    uses = calls_first(context.apis.where(lambda api: api.topic == "wmma"), "mma_sync")
    hazards = (
        at_use(context, WMMA, use, f"`{use.api.name}` works on NVIDIA's tensor cores.")
        for use in uses
        if use.call or use.name.args
    )
    return fold(context, hazards)
