"""The rules of the warp-sync category."""

from cudascope.model.hazard import Confidence, Example, Rule


def _tree(qualifier: str, sync: str) -> Example:
    return Example(
        f"__device__ void fold({qualifier}float *part, int t) {{\n"
        "  for (int d = 16; d > 0; d /= 2) {\n"
        f"    if (t < d) part[t] += part[t + d];\n{sync}"
        "  }\n"
        "}\n"
        "__global__ void total(float *v) {\n"
        "  __shared__ float part[32];\n"
        "  part[threadIdx.x] = v[threadIdx.x];\n"
        "  __syncthreads();\n"
        "  fold(part, threadIdx.x);\n"
        "}\n"
    )


def _broadcast(sync: str) -> Example:
    return Example(
        "__global__ void take(int *next, int *out) {\n"
        "  __shared__ int job;\n"
        f"  if (threadIdx.x == 0) job = atomicAdd(next, 1);\n{sync}"
        "  out[threadIdx.x] = job;\n"
        "}\n"
    )


def _early_return(index: str) -> Example:
    return Example(
        "__global__ void shift(float *v, int n) {\n"
        "  __shared__ float seen[257];\n"
        f"  if ({index} >= n) return;\n"
        "  seen[threadIdx.x + 1] = v[threadIdx.x];\n"
        "  __syncthreads();\n"
        "  v[threadIdx.x] = seen[threadIdx.x];\n"
        "}\n"
    )


WARP_SYNCHRONOUS = Rule(
    id="warp-synchronous",
    category="warp-sync",
    title="Steps that rely on a warp running in lockstep",
    explanation=(
        "Each step reads what a neighbouring lane wrote in the step before, with no sync between "
        "them. That holds only while those lanes run as one, and only `volatile` keeps the "
        "compiler from reordering the steps. A narrower SIMD group gives wrong sums."
    ),
    confidence=Confidence.HIGH,
    fires=(_tree("volatile ", ""), _tree("", "")),
    quiet=(_tree("", "    __syncwarp();\n"),),
)
EXCHANGE = Rule(
    id="unsynced-shared-exchange",
    category="warp-sync",
    title="Shared memory passes between lanes with no sync",
    explanation=(
        "One thread writes to shared memory and another reads it, with no barrier or "
        "`__syncwarp` in between. It often works on NVIDIA by luck. Another compiler may move the "
        "read ahead of the write, or run the readers first."
    ),
    confidence=Confidence.MEDIUM,
    fires=(_broadcast(""),),
    quiet=(_broadcast("  __syncthreads();\n"),),
)
SPIN_LOCK = Rule(
    id="spin-lock",
    category="warp-sync",
    title="Threads of one warp spin on a lock",
    explanation=(
        "Since Volta, the lanes of a warp make progress on their own. Where they run in lockstep, "
        "the lane that takes the lock waits at the end of the loop for the lanes that are still "
        "spinning on it, and the kernel hangs."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void add(int *lock, float *sum) {\n"
            "  while (atomicCAS(lock, 0, 1) != 0) {}\n"
            "  *sum += threadIdx.x;\n"
            "  atomicExch(lock, 0);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "__device__ void multiply(int *value, int by) {\n"
            "  int seen = *value, expected;\n"
            "  do {\n"
            "    expected = seen;\n"
            "    seen = atomicCAS(value, expected, expected * by);\n"
            "  } while (seen != expected);\n"
            "}\n"
        ),
    ),
)
DIVERGENT_BARRIER = Rule(
    id="divergent-barrier",
    category="warp-sync",
    title="Only some threads reach a barrier",
    explanation=(
        "NVIDIA's barrier ignores threads that have exited, so returning early is common. Other "
        "targets want every thread of the block at the same barrier, and may hang without them. "
        "A test that is the same for the whole block is safe."
    ),
    confidence=Confidence.HIGH,
    fires=(_early_return("threadIdx.x"),),
    quiet=(_early_return("blockIdx.x"),),
)
RULES = (WARP_SYNCHRONOUS, EXCHANGE, SPIN_LOCK, DIVERGENT_BARRIER)
