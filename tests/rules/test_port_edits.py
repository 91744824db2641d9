"""Kinds of line that real HIP ports changed by hand."""

import pytest
from marked import only, related_lines

LOAD = "template <class T> __global__ void k(const T *in, T *out) { *out = __ldg(in + 1); }\n"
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
    result = scan(f"{code}void f(cudaFuncAttribute a) {{ cudaFuncSetAttribute(k, a, 1); }}\n")
    assert any(f.rule == "missing-overload" for f in result.findings) == (not shim)


@pytest.mark.parametrize("port", ["", "#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#endif\n"])
def test_a_port_with_its_own_headers_leaves_its_host_files_alone(scan, port):
    files = {
        "util/cuda.h": "inline int best_device() { return 0; }\n",
        "main.cc": '#include "util/cuda.h"\nint main() { return best_device(); }\n',
        "k.cu": f"{port}__global__ void k() {{}}\n",
    }
    assert any(f.rule == "replaced-header" for f in scan(files).findings) == (not port)
