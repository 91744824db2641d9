"""The rules of the warp-mask category."""

from cudascope.model.hazard import Confidence, Example, Rule

_ACTIVE = Example("__device__ int first(int v) { return __shfl_sync(__activemask(), v, 0); }\n")

NARROW_MASK = Rule(
    id="mask-32-bit",
    category="warp-mask",
    title="A 32-bit mask is given to a `_sync` function",
    explanation=(
        "The first argument of a `_sync` function has a bit for each lane that takes part. HIP "
        "wants 64 bits there on every GPU, and refuses a narrower type at compile time."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "#define FULL_MASK 0xffffffff\n"
            "__device__ int first(int v) { return __shfl_sync(FULL_MASK, v, 0); }\n"
        ),
    ),
    quiet=(_ACTIVE,),
)
HALF_WAVE = Rule(
    id="mask-half-wave",
    category="warp-mask",
    title="A 64-bit mask names only 32 lanes",
    explanation=(
        "Widening `0xffffffff` with a suffix or a cast satisfies the compiler, but sets no more "
        "bits. On 64 lanes the upper half then calls the function without being in its mask."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__device__ int first(int v) { return __shfl_sync(0xffffffffULL, v, 0); }\n"),),
    quiet=(_ACTIVE, Example("__device__ int first(int v) { return __shfl_sync(~0ull, v, 0); }\n")),
)
TRUNCATED = Rule(
    id="ballot-truncated",
    category="warp-mask",
    title="A ballot is kept or counted in 32 bits",
    explanation=(
        "A ballot, a match and the active mask have one bit for each lane. Stored in an "
        "`unsigned`, or given to `__popc`, `__ffs`, `__clz` or `__brev`, they silently lose "
        "every lane from 32 on."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__device__ int count(bool p) { return __popc(__ballot_sync(~0ull, p)); }\n"),),
    quiet=(
        Example("__device__ int count(bool p) { return __popcll(__ballot_sync(~0ull, p)); }\n"),
    ),
)
NARROW_SHIFT = Rule(
    id="mask-shift-32-bit",
    category="warp-mask",
    title="A 32-bit value is shifted by a lane number",
    explanation=(
        "`1 << lane` is computed in 32 bits, whatever it is then stored in. For lanes from 32 on "
        "the shift is undefined, and in practice gives the bit of another lane."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__device__ int rank(bool p) {\n"
            "  const int lane = threadIdx.x % warpSize;\n"
            "  return __popcll(__ballot_sync(~0ull, p) & ((1u << lane) - 1));\n"
            "}\n"
        ),
    ),
    quiet=(
        Example("__device__ void mark(unsigned *bits, int i) { bits[i / 32] |= 1u << i % 32; }\n"),
    ),
)
RULES = (NARROW_MASK, HALF_WAVE, TRUNCATED, NARROW_SHIFT)
