"""The rules of the warp-size category."""

from cudascope.model.hazard import Confidence, Example, Rule

_BITSET = Example(
    "__global__ void test(const unsigned *bits, int *out) {\n"
    "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  out[i] = (bits[i >> 5] >> (i & 31)) & 1;\n"
    "}\n"
)
_CONSISTENT = Example(
    "__global__ void total(const float *in, float *out) {\n"
    "  float v = in[threadIdx.x];\n"
    "  for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(__activemask(), v, d, 32);\n"
    "  if (threadIdx.x % 32 == 0) atomicAdd(out, v);\n"
    "}\n"
)
_PORTABLE = Example(
    "__global__ void total(const float *in, float *out) {\n"
    "  float v = in[threadIdx.x];\n"
    "  for (int d = warpSize / 2; d > 0; d /= 2) v += __shfl_xor_sync(__activemask(), v, d);\n"
    "  if (threadIdx.x % warpSize == 0) atomicAdd(out, v);\n"
    "}\n"
)

MIXED = Rule(
    id="warp-size-mixed",
    category="warp-size",
    title="A fixed 32 is mixed with the hardware's warp width",
    explanation=(
        "Part of the code takes a warp to be 32 lanes, while another part follows the hardware: "
        "`warpSize`, a vote, or a shuffle from a numbered lane with no width. On NVIDIA the two "
        "agree. On 64 lanes they don't, so the code builds and then sums, counts or broadcasts "
        "over the wrong threads."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void total(const float *in, float *out) {\n"
            "  float v = in[threadIdx.x];\n"
            "  for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(__activemask(), v, d);\n"
            "  if (threadIdx.x % warpSize == 0) atomicAdd(out, v);\n"
            "}\n"
        ),
        Example(
            "constexpr int kCrew = 32;\n"
            "__global__ void take(int *next, int *out) {\n"
            "  int job = threadIdx.x % kCrew == 0 ? atomicAdd(next, 1) : 0;\n"
            "  out[threadIdx.x] = __shfl_sync(__activemask(), job, 0);\n"
            "}\n"
        ),
    ),
    quiet=(_CONSISTENT, _PORTABLE, _BITSET),
)
FIXED = Rule(
    id="warp-size-fixed",
    category="warp-size",
    title="The warp width is fixed at 32",
    explanation=(
        "A 32, or a 31, 16 or shift by 5 that comes from it, stands for the warp's width. Nothing "
        "near it follows the hardware's width, so on 64 lanes it most likely stays correct, as two "
        "half-warps, and loses speed. It turns wrong as soon as a port widens only part of it."
    ),
    confidence=Confidence.HIGH,
    fires=(
        _CONSISTENT,
        Example(
            "#define WARP_SIZE 32\n"
            "__global__ void rows(int *out) { out[threadIdx.x] = threadIdx.x / WARP_SIZE; }\n"
        ),
    ),
    quiet=(
        _PORTABLE,
        _BITSET,
        Example("__global__ void tiles(int *out) { out[blockIdx.x * 32 + threadIdx.x] = 0; }\n"),
    ),
)
CONSTEXPR = Rule(
    id="warp-size-constexpr",
    category="warp-size",
    title="`warpSize` is used as a compile-time constant",
    explanation=(
        "Older ROCm releases made `warpSize` a constant, and code came to size arrays and fill "
        "template arguments with it. From ROCm 7 it is known only at run time, so that code stops "
        "building."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void f(int *v) { __shared__ int slot[1024 / warpSize]; v[0] = slot[0]; }\n"
        ),
    ),
    quiet=(_PORTABLE,),
)
HOST_DEVICE = Rule(
    id="warp-size-host-device",
    category="warp-size",
    title="The warp width differs between host and device code",
    explanation=(
        "The width is chosen by a macro that only the device pass defines, such as `__GFX9__`. "
        "Host code that uses it sees the other value, and sizes launches and buffers for a warp "
        "that the kernel doesn't have."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "#ifdef __GFX9__\n#define LANES 64\n#else\n#define LANES 32\n#endif\n"
            "__global__ void rows(int *out) { out[threadIdx.x / LANES] = 0; }\n"
            "void run(int *out) { rows<<<1, 4 * LANES>>>(out); }\n"
        ),
    ),
    quiet=(
        Example(
            "#ifdef __HIP_PLATFORM_AMD__\n#define LANES 64\n#else\n#define LANES 32\n#endif\n"
            "__global__ void rows(int *out) { out[threadIdx.x / LANES] = 0; }\n"
            "void run(int *out) { rows<<<1, 4 * LANES>>>(out); }\n"
        ),
    ),
)
CUB_DEFAULT = Rule(
    id="cub-default-width",
    category="warp-size",
    title="A CUB warp collective takes the hardware's width",
    explanation=(
        "Without a width argument, a CUB warp class spans the hardware's warp. hipCUB then works "
        "on 64 lanes, while the storage, the indices or the block around it were made for 32."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void total(int *v) {\n"
            "  __shared__ cub::WarpReduce<int>::TempStorage storage[4];\n"
            "  v[0] = cub::WarpReduce<int>(storage[threadIdx.x / 32]).Sum(v[threadIdx.x]);\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "__global__ void total(int *v) {\n"
            "  __shared__ cub::WarpReduce<int, 16>::TempStorage storage;\n"
            "  v[0] = cub::WarpReduce<int, 16>(storage).Sum(v[threadIdx.x]);\n"
            "}\n"
        ),
    ),
)
RULES = (MIXED, FIXED, CONSTEXPR, HOST_DEVICE, CUB_DEFAULT)
