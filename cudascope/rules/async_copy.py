"""Asynchronous copies into shared memory, and clusters. PTX forms are found with the other PTX."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.attributes import attributes
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.api_hazards import at_use, calls_first, macro_uses
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

ASYNC_COPY = Rule(
    id="async-copy",
    category="async-copy",
    title="Asynchronous copy into shared memory",
    explanation=(
        "`cp.async`, `memcpy_async` and the pipelines and barriers around them load the next tile "
        "while this one is computed, without going through registers. Elsewhere the loads become "
        "ordinary ones, and the overlap has to be rebuilt by hand."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void stage(const float *in) {\n"
            "  __shared__ float tile[128];\n"
            "  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], sizeof(float));\n"
            "  __pipeline_commit();\n"
            "  __pipeline_wait_prior(0);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "void upload(float *to, const float *from, cudaStream_t s) {\n"
            "  cudaMemcpyAsync(to, from, 512, cudaMemcpyHostToDevice, s);\n"
            "}\n"
        ),
    ),
)
TENSOR_MEMORY = Rule(
    id="tensor-memory-accelerator",
    category="async-copy",
    title="Tensor memory accelerator",
    explanation=(
        "From Hopper on, a tensor map lets one thread ask for a whole tile, and the hardware does "
        "the indexing, the bounds checks and the swizzle. On other targets the kernel has to do "
        "all of those itself."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "void move(CUtensorMap *map, void *data) { cuTensorMapReplaceAddress(map, data); }\n"
        ),
    ),
    quiet=(Example("struct TensorMap { int rank; };\nint rank(TensorMap m) { return m.rank; }\n"),),
)
CLUSTER = Rule(
    id="thread-block-cluster",
    category="async-copy",
    title="Thread block cluster",
    explanation=(
        "The blocks of a cluster run at the same time, wait for each other and read each other's "
        "shared memory. No other target promises any of that between blocks."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("__global__ void __cluster_dims__(2, 1, 1) pair(int *v) { v[blockIdx.x] = 0; }\n"),
        Example("__global__ void meet() { cooperative_groups::this_cluster().sync(); }\n"),
    ),
    quiet=(Example("__global__ void assign(int *cluster, int k) { cluster[threadIdx.x] = k; }\n"),),
)

#: By topic, which is also the rule's id.
_DOES = {
    ASYNC_COPY.id: (ASYNC_COPY, "belongs to NVIDIA's asynchronous copies and barriers"),
    TENSOR_MEMORY.id: (TENSOR_MEMORY, "is for the tensor memory accelerator"),
    CLUSTER.id: (CLUSTER, "needs thread block clusters"),
}


@check(ASYNC_COPY, TENSOR_MEMORY, CLUSTER)
def async_copies(context: Context) -> Iterator[Hazard]:
    return fold(context, (*_cluster_shapes(context), *_uses(context)))


def _uses(context: Context) -> Iterator[Hazard]:
    uses = context.apis.where(lambda api: api.topic in _DOES)
    for use in calls_first(uses, "memcpy_async", "cp_async", "Encode"):
        rule, does = _DOES[use.api.topic]
        yield at_use(context, rule, use, f"`{use.api.name}` {does}.")


def _cluster_shapes(context: Context) -> Iterator[Hazard]:
    for call, frame in attributes(context, "__cluster_dims__"):
        yield context.hazard(
            CLUSTER,
            frame,
            call,
            "`__cluster_dims__` groups the kernel's blocks into clusters.",
            facts={"name": call.name},
            related=macro_uses(context, frame.symbol),
        )
