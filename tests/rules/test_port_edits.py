"""Kinds of line that real HIP ports changed by hand."""

import pytest
from marked import only, related_lines

LOAD = "template <class T> __global__ void k(const T *in, T *out) { *out = __ldg(in + 1); }\n"
TORCH = "#include <torch/extension.h>\n"
LAUNCH = "k<scalar_t><<<1, 64>>>(a, b);"
OWN_CASES = (
    "#define MY_DISPATCH_CASES(...) AT_DISPATCH_CASE(at::ScalarType::Half, __VA_ARGS__)\n"
    '#define MY_DISPATCH(t, ...) AT_DISPATCH_SWITCH(t, "k", MY_DISPATCH_CASES(__VA_ARGS__))\n'
)


@pytest.mark.parametrize(
    ("head", "is_blocked"),
    [
        ('AT_DISPATCH_FLOATING_TYPES_AND_HALF(t, "k"', True),
        ('AT_DISPATCH_ALL_TYPES_AND(at::kHalf, t, "k"', True),
        ("MY_DISPATCH(t", True),
        ('AT_DISPATCH_FLOATING_TYPES(t, "k"', False),
        ('AT_DISPATCH_ALL_TYPES_AND(at::ScalarType::BFloat16, t, "k"', False),
    ],
)
def test_a_read_only_load_of_a_dispatched_half(scan, head, is_blocked):
    result = scan(f"{OWN_CASES}{LOAD}void run(int t) {{ {head}, [&] {{ {LAUNCH} }}); }}\n")
    assert any(f.rule == "missing-overload" for f in result.findings) == is_blocked


def test_an_overload_for_one_type_leaves_the_others_to_the_intrinsic(scan):
    code = (
        "__device__ Pair __shfl_up_sync(unsigned long long mask, Pair v, int d) { return v; }\n"
        "template <class T> __global__ void k(T *v) { *v = __shfl_up_sync(0xffffffff, *v, 1); }\n"
    )
    assert only(scan(code), "mask-32-bit").location.line == 2


def test_each_place_that_spells_a_compute_type_is_named(scan):
    call = "cublasGemmEx(h, a, b, 1, 1, 1, p, p, t, 1, p, t, 1, p, p, t, 1,\n{}, algo);\n}}\n"
    assert related_lines(
        only(scan("void f() {\n" + call.format("CUDA_R_32F")), "missing-overload")
    ) == [3]
    head = "void f(bool wide) {\ncudaDataType_t c = CUDA_R_16F;\nif (wide) c = CUDA_R_32F;\n"
    assert related_lines(only(scan(head + call.format("c")), "missing-overload")) == [2, 3]


@pytest.mark.parametrize(
    ("head", "effect"),
    [
        ("", "blocked"),
        ("#include <torch/extension.h>", "manual"),
        ("#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#endif", "manual"),
    ],
)
def test_thrusts_cuda_policy(scan, head, effect):
    result = scan(f"{head}\nvoid f(int *v) {{ order(thrust::cuda::par.on(0), v); }}\n")
    assert only(result, "library-call").effects["hip"] == effect


def test_c_maths_is_not_thrusts(scan):
    result = scan("using namespace thrust;\nint f(int n) { return pow(2, n); }\n")
    assert not result.findings


def test_the_profiler_calls_fail_on_hip(scan):
    result = scan("void f() { check(cudaProfilerStart()); }\n")
    assert only(result, "unsupported-api").effects["hip"] == "manual"


def test_linear_filtering_needs_image_instructions(scan):
    result = scan("void f(cudaTextureDesc &d) { d.filterMode = cudaFilterModeLinear; }\n")
    assert only(result, "texture").effects["hip"] == "blocked"


@pytest.mark.parametrize("shim", ["", "#define hipFuncSetAttribute(f, a, n) hipSuccess"])
def test_a_port_may_shim_the_name_that_the_translator_writes(scan, shim):
    code = f"#ifdef USE_HIP\n{shim}\n#endif\n__global__ void k() {{}}\n"
    result = scan(f"{TORCH}{code}void f(cudaFuncAttribute a) {{ cudaFuncSetAttribute(k, a, 1); }}")
    assert any(f.rule == "missing-overload" for f in result.findings) == (not shim)


@pytest.mark.parametrize(
    ("head", "kernel", "is_blocked"),
    [
        ("", "k<1>", False),
        ("", "&k<1>", False),
        ("", "f", False),
        ("", "k<1, 2>", True),
        ("", "k<sizeof(int)>", True),
        (TORCH, "k<1>", True),
        (TORCH, "f", True),
        (TORCH, "(const void *)k<1>", False),
    ],
)
def test_only_hipify_casts_a_kernel_and_only_a_plain_one(scan, head, kernel, is_blocked):
    code = f"{head}template <int N, int M = 0> __global__ void k() {{}}\n"
    call = f"cudaFuncSetAttribute({kernel}, a, 1);"
    result = scan(f"{code}void run(cudaFuncAttribute a) {{ auto f = &k<2>; {call} }}\n")
    assert any(f.rule == "missing-overload" for f in result.findings) == is_blocked


@pytest.mark.parametrize("port", ["", "#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#endif\n"])
def test_a_port_with_its_own_headers_leaves_its_host_files_alone(scan, port):
    files = {
        "util/cuda.h": "inline int best_device() { return 0; }\n",
        "main.cc": '#include "util/cuda.h"\nint main() { return best_device(); }\n',
        "k.cu": f"{port}__global__ void k() {{}}\n",
    }
    assert any(f.rule == "replaced-header" for f in scan(files).findings) == (not port)


HALF_GEMM = (
    "void run(cublasHandle_t h, const half *a, half *c, half one) {\n"
    "  cublasHgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, a, 8, a, 8, &one, c, 8);\n"
    "}\n"
)
OWN_GEMM = (
    "#ifdef USE_ROCM\n"
    "namespace shim { inline int hipblasHgemm(hipblasHandle_t h, const half *a) { return 0; } }\n"
    "using shim::hipblasHgemm;\n"
    "#endif\n"
)


def blocked_lines(result, rule):
    found = (f for f in result.findings if f.rule == rule and f.effects.get("hip") == "blocked")
    return [f.location.line for f in found]


def test_halves_for_a_matrix_product_need_a_cast(scan):
    assert blocked_lines(scan(HALF_GEMM), "missing-overload") == [2]


@pytest.mark.parametrize("head", ["#define HIPBLAS_USE_HIP_HALF\n", OWN_GEMM])
def test_a_port_may_give_the_product_cudas_signature(scan, head):
    assert blocked_lines(scan(head + HALF_GEMM), "missing-overload") == []


@pytest.mark.parametrize(
    ("definition", "lines"),
    [
        ("template <class T> __device__ inline T min(T a, T b) { return a; }", [1]),
        ("template <class T> __host__ __device__ T max(const T a, const T b) { return a; }", [1]),
        ("template <class T> T min(T a, T b) { return a; }", []),
        ("template <class T> __device__ T min(const T &a, const T &b) { return a; }", []),
        ("template <class T> __device__ T min(T a, T b, T c) { return a; }", []),
        ("namespace own { template <class T> __device__ T min(T a, T b) { return a; } }", []),
    ],
)
def test_a_generic_minimum_is_defined_twice(scan, definition, lines):
    result = scan(f"{definition}\n__global__ void idle() {{}}\n")
    assert blocked_lines(result, "overload-collision") == lines


@pytest.mark.parametrize(("kind", "lines"), [("double", [2]), ("float16", [])])
def test_a_shuffle_for_another_librarys_type_collides_with_nothing(scan, kind, lines):
    shuffle = f"__device__ {kind} __shfl({kind} v, int lane, int width) {{ return v; }}"
    result = scan(f"#if CUDA_VERSION < 9000\n{shuffle}\n#endif\n__global__ void idle() {{}}\n")
    assert blocked_lines(result, "overload-collision") == lines


SQUARE = "template <class T> SIDES T square(T v) { return v * v; }\n"
BOTH = "__host__ __device__"


@pytest.mark.parametrize(
    ("sides", "use", "is_blocked"),
    [
        (BOTH, "template float square(float v);", True),
        (BOTH, "template __device__ float square<float>(float);", True),
        ("__device__", "extern template float square(float);", True),
        ("__device__", "template <> int square<int>(int v) { return v; }", True),
        (BOTH, "template <> __device__ int square(int v);", True),
        (BOTH, f"template {BOTH} float square(float v);", False),
        ("", "template float square(float v);", False),
        ("constexpr", "template float square(float v);", False),
        ("__device__", "template UNSEEN_MACRO float square(float v);", False),
        ("__device__", "template <> __device__ int square(int v) { return v; }", False),
        ("__device__", "template <> int Box<int>::square(int v) { return v; }", False),
        ("__device__", "template float Box<float>::square(float v);", False),
        (
            "__device__",
            "template <class B> int f(B b) { return b.template square<int>(1); }",
            False,
        ),
    ],
)
def test_explicit_forms_of_a_template_repeat_its_specifiers(scan, sides, use, is_blocked):
    result = scan(f"{SQUARE.replace('SIDES', sides)}{use}\n__global__ void idle() {{}}\n")
    assert blocked_lines(result, "specifier-mismatch") == [2] * is_blocked


@pytest.mark.parametrize(
    ("test", "kind", "is_lost"),
    [
        ("defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700", "__half", True),
        ("defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700", "c10::Half", True),
        ("defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600", "double", False),
        ("__CUDA_ARCH__ < 700", "__half", False),
        ("(defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700) || defined(USE_ROCM)", "__half", False),
        ("!defined(USE_ROCM) && __CUDA_ARCH__ < 700", "__half", False),
    ],
)
def test_hip_needs_the_half_atomic_of_old_gpus(scan, test, kind, is_lost):
    add = f"__device__ void atomicAdd({kind} *to, {kind} v) {{ *to = v; }}"
    result = scan(f"#if {test}\n{add}\n#endif\n__global__ void idle() {{}}\n")
    found = [f.location.line for f in result.findings if f.rule == "missing-overload"]
    assert found == [1] * is_lost


def test_nvccs_traits_of_lambdas(scan):
    code = (
        "#define ON_BOTH(F) static_assert(__nv_is_extended_host_device_lambda_closure_type(F))\n"
        "template <class F> void run(F f) { ON_BOTH(F); }\n"
    )
    assert blocked_lines(scan(code), "nvidia-attribute") == [1]


def test_hip_defines_no_macro_of_cudas_runtime(scan):
    code = (
        "__global__ void k(float *v) {\n#if __CUDART_VERSION >= 9000\n"
        "  *v = __shfl_down_sync(0xffffffff, *v, 1);\n#endif\n}\n"
    )
    assert blocked_lines(scan(code), "mask-32-bit") == []
    assert blocked_lines(scan(code.replace(">=", "<")), "mask-32-bit") == [3]


def test_a_number_is_not_converted_through_the_copy_constructor(scan):
    code = (
        "struct Index { __device__ Index(const Index &other) : at(other.at) {} int at; };\n"
        "__device__ int read(Index i) { return i.at; }\n"
        "__global__ void k(int *x) { *x = __shfl_sync(0xffffffff, read(threadIdx.x), 0); }\n"
    )
    assert blocked_lines(scan(code), "mask-32-bit") == [3]
