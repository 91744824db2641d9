"""The rules of the precision category."""

from cudascope.model.hazard import Confidence, Example, Rule

_FLOAT = Example("__global__ void scale(float *v) { v[threadIdx.x] *= 0.1f; }\n")
_HOST = Example("double seconds(long ticks) { return ticks * 1e-9; }\n")

DOUBLE_ARITHMETIC = Rule(
    id="double-arithmetic",
    category="precision",
    title="Device code computes in double",
    explanation=(
        "Metal and WebGPU have no `double`, and some Intel GPUs refuse a kernel that holds one. "
        "Going to float changes the results, so someone has to decide where the precision "
        "matters. A typedef or a field is reported once, with its uses in device code."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("typedef double real;\n__global__ void twice(real *v) { v[threadIdx.x] *= 2; }\n"),
    ),
    quiet=(_FLOAT, _HOST),
)
DOUBLE_LITERAL = Rule(
    id="double-literal",
    category="precision",
    title="A double literal widens float arithmetic",
    explanation=(
        "A literal without an `f`, or a constant such as `M_PI`, is a double, and so is any "
        "arithmetic on it. That is rarely meant, and a suffix fixes it. One that is converted "
        "at compile time, as in `float half = 0.5`, costs nothing."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void scale(float *v) { v[threadIdx.x] *= 0.1; }\n"),),
    quiet=(_FLOAT, _HOST, Example("__global__ void clear(float *v) { v[threadIdx.x] = 0.0; }\n")),
)
FP8 = Rule(
    id="fp8-encoding",
    category="precision",
    title="FP8 values in NVIDIA's encoding",
    explanation=(
        "There are two FP8 encodings. NVIDIA's E4M3 reaches 448, while the FNUZ form on AMD's "
        "CDNA3 has another bias and ends at 240. Scales that assume one overflow in the other, "
        "and stored bytes are read as other numbers. Code that shows neither the limit nor the "
        "bytes writes and reads in one encoding, and only needs its range checked."
    ),
    confidence=Confidence.MEDIUM,
    fires=(
        Example("__global__ void pack(__nv_fp8_e4m3 *q, float v) { *q = __nv_fp8_e4m3(v); }\n"),
    ),
    quiet=(_FLOAT,),
)
BFLOAT16 = Rule(
    id="bfloat16",
    category="precision",
    title="The bfloat16 type",
    explanation=(
        "Targets spell bfloat16 in their own ways, and some lack it or can't shuffle it. Each "
        "file is reported once for each spelling."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void copy(__nv_bfloat16 *v) { v[0] = v[1]; }\n"),),
    quiet=(_FLOAT,),
)
FAST_MATH = Rule(
    id="fast-math",
    category="precision",
    title="A function that fast math breaks",
    explanation=(
        "Metal compiles with fast math unless told otherwise. Its `tanh` then gives NaN for "
        "large arguments, and tests for NaN or infinity may be optimised away. It only bites "
        "where such values occur."
    ),
    confidence=Confidence.LOW,
    fires=(Example("__global__ void squash(float *v) { v[0] = tanhf(v[0]); }\n"),),
    quiet=(
        Example("__global__ void squash(float *v) { v[0] = tanhf(fminf(v[0], 9.f)); }\n"),
        Example("float squash(float v) { return tanhf(v); }\n"),
    ),
)
RULES = (DOUBLE_ARITHMETIC, DOUBLE_LITERAL, FP8, BFLOAT16, FAST_MATH)
