"""The rules for C++ that CUDA allows on the device and other targets don't."""

from cudascope.model.hazard import Confidence, Example, Rule

RECURSION = Rule(
    id="device-recursion",
    category="device-language",
    title="Recursion in device code",
    explanation=(
        "SYCL and the shader languages give a thread no call stack, so a function can't call "
        "itself, directly or through others. A call of another overload, or a template that "
        "counts down while compiling, is not recursion."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__device__ int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }\n"),),
    quiet=(
        Example(
            "template <int N> __device__ float power(float x) {\n"
            "  if constexpr (N == 0) return 1.f; else return x * power<N - 1>(x);\n"
            "}\n"
        ),
    ),
)
FUNCTION_POINTER = Rule(
    id="device-function-pointer",
    category="device-language",
    title="Call through a function pointer in device code",
    explanation=(
        "Most targets must know every callee when they compile a kernel. A function that is passed "
        "as a template argument is known then, and is not reported."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "typedef float (*Activation)(float);\n"
            "__global__ void apply(Activation f, float *v) { v[0] = f(v[0]); }\n"
        ),
    ),
    quiet=(
        Example(
            "typedef float (*Activation)(float);\n"
            "template <Activation f> __global__ void apply(float *v) { v[0] = f(v[0]); }\n"
        ),
    ),
)
VIRTUAL = Rule(
    id="device-virtual",
    category="device-language",
    title="Virtual function in device code",
    explanation=(
        "A virtual call goes through a table of device function pointers, which SYCL 2020, Metal "
        "and the shader languages don't have. The class hierarchy becomes a tag and a switch."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "struct Shape { __device__ virtual float area() const = 0; };\n"
            "__global__ void measure(Shape **all, float *out) { *out = all[0]->area(); }\n"
        ),
    ),
    quiet=(Example("struct Layer { virtual void forward() = 0; };\n"),),
)
HEAP = Rule(
    id="device-heap",
    category="device-language",
    title="Allocation in device code",
    explanation=(
        "CUDA and HIP keep a heap on the device for `malloc` and `new`. Elsewhere a kernel can "
        "only use memory that the host reserved for it. Placement `new` allocates nothing."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void grow(int **rows, int n) { rows[0] = new int[n]; }\n"),),
    quiet=(Example("__global__ void reset(int *slot) { new (slot) int(0); }\n"),),
)
PRINTF = Rule(
    id="device-printf",
    category="device-language",
    title="`printf` in device code",
    explanation=(
        "Printing from a kernel is an extension, a logging facility or missing, depending on the "
        "target. One macro can stand in for it throughout."
    ),
    confidence=Confidence.HIGH,
    fires=(Example('__global__ void show(const int *v) { printf("%d\\n", v[0]); }\n'),),
    quiet=(Example('void show(const int *v) { printf("%d\\n", v[0]); }\n'),),
)
RULES = (RECURSION, FUNCTION_POINTER, VIRTUAL, HEAP, PRINTF)
