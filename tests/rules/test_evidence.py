"""A finding is `wrong` only where the code shows the harm. Where it can't tell, it is `manual`."""

import pytest
from marked import only

UP = "8, cudaMemcpyHostToDevice, 0"
SEND = f"void send(int *d, const std::vector<int> &v) {{ cudaMemcpyAsync(d, v.data(), {UP}); }}\n"


def test_a_predicate_with_no_caller_needs_a_look(scan):
    result = scan("bool is_new(cudaDeviceProp p) { return p.major >= 9 && p.major < 11; }\n")
    effects = only(result, "capability-test").effects
    assert (effects["hip"], effects["sycl"]) == ("manual", "manual")


@pytest.mark.parametrize(
    ("code", "effect"),
    [
        (SEND, "manual"),
        (SEND + "void run(int *d) { std::vector<int> h(2); send(d, h); }", "wrong"),
        (f"int h[2];\nvoid run(int *d) {{ cudaMemcpyAsync(d, h, {UP}); }}", "manual"),
        (f"int h[2];\nvoid run(int *d) {{ cudaMemcpyAsync(d, h, {UP}); h[0] = 1; }}", "wrong"),
        (f"void run(int *d, long n) {{ cudaMemcpyAsync(d, &n, {UP}); }}", "wrong"),
    ],
)
def test_an_upload_is_wrong_where_its_buffer_dies_or_changes(scan, code, effect):
    assert only(scan(code), "async-pageable-copy").effects["sycl"] == effect


def test_a_size_beside_a_pointer_is_no_buffer(scan):
    code = "struct View { int *at; int size; int *data() { return at; } };\n"
    code += f"void put(int *d, View v) {{ cudaMemcpyAsync(d, v.data(), {UP}); }}\n"
    code += "void run(int *d, int *h, int n) { put(d, {h, n}); }\n"
    assert "async-pageable-copy" not in {each.rule for each in scan(code).findings}


@pytest.mark.parametrize(
    ("head", "effect"),
    [
        ("for (int i = threadIdx.x; i < 80; i += 64)", "wrong"),
        ("for (int i = threadIdx.x; i < n; i += m)", "manual"),
        ("int end = roundDown(n, m); for (int i = threadIdx.x; i < end; i += m)", "manual"),
        ("for (int i = threadIdx.x; i < ceil_div(n, m) * m; i += m)", "manual"),
        ("if (library::work(threadIdx.x, n))", "manual"),
        ("if (library::work(threadIdx.x, n) && threadIdx.x < n)", "wrong"),
        ("if (blockIdx.z * blockDim.z + threadIdx.z < n)", "manual"),
    ],
)
def test_a_barrier_that_all_threads_may_agree_on_needs_a_look(scan, head, effect):
    result = scan(f"__global__ void k(int n, int m) {{ {head} {{ __syncthreads(); }} }}\n")
    effects = only(result, "divergent-barrier").effects
    assert (effects["sycl"], effects["metal"]) == (effect, effect)


@pytest.mark.parametrize(("use", "effect"), [("MY_ASSERT", "manual"), ("store", "wrong")])
def test_fast_math_in_an_assertion_changes_no_result(scan, use, effect):
    result = scan(f"__global__ void k(float x) {{ {use}(isfinite(x)); }}\n")
    assert only(result, "fast-math").effects["metal"] == effect


@pytest.mark.parametrize(
    ("count", "effect"),
    [
        ("v[threadIdx.x]", "wrong"),
        ("v[threadIdx.x + 1] - v[threadIdx.x]", "wrong"),
        ("threadIdx.x", "wrong"),
        ("(n - threadIdx.x + m - 1) / m", "manual"),
        ("ceil(1.0 * v[threadIdx.x % m] / n)", "manual"),
    ],
)
def test_a_count_of_passes_may_be_the_whole_blocks(scan, count, effect):
    loop = f"int passes = {count}; for (int i = 0; i < passes; i++) __syncthreads();"
    result = scan(f"__global__ void k(int *v, int n, int m) {{ {loop} }}\n")
    assert only(result, "divergent-barrier").effects["sycl"] == effect


@pytest.mark.parametrize(
    ("block", "body", "effect"),
    [
        ("n * n", "if (threadIdx.x < n * n) __syncthreads();", "manual"),
        ("256", "if (threadIdx.x < n * n) __syncthreads();", "wrong"),
        ("n * n", "if (blockIdx.x * blockDim.x + threadIdx.x < n) __syncthreads();", "wrong"),
        ("n * n", "for (int d = n; d; d /= 2) if (threadIdx.x < d) __syncthreads();", "wrong"),
    ],
)
def test_a_block_that_is_a_product_may_fit_its_bound(scan, block, body, effect):
    code = f"__global__ void k(int n) {{ {body} }}\nvoid run(int n) {{ k<<<8, {block}>>>(n); }}\n"
    assert only(scan(code), "divergent-barrier").effects["sycl"] == effect


@pytest.mark.parametrize(("stride", "is_shared"), [("n", False), ("1", True)])
def test_a_stride_at_run_time_may_keep_threads_apart(scan, stride, is_shared):
    code = "__global__ void k(int n, int skip) {\n  extern __shared__ float all[];\n"
    code += f"  float *own = all + skip + threadIdx.x * {stride};\n"
    code += "  own[1] += 1;\n  own[2] = own[2] * 2;\n}\n"
    assert any(each.category == "warp-sync" for each in scan(code).findings) == is_shared


@pytest.mark.parametrize(
    ("use", "confidence"), [("if (n < 8) return", "low"), ("if (n < 8) atomicAdd(v, n)", "high")]
)
def test_a_count_of_active_lanes_may_only_tune_the_work(scan, use, confidence):
    result = scan(f"__global__ void k(int *v) {{ int n = __popc(__activemask()); {use}; }}\n")
    assert only(result, "ballot-truncated").confidence == confidence


@pytest.mark.parametrize(
    ("call", "effect"),
    [
        ("sort(thrust::host, p, p + 4)", "manual"),
        ("sort(thrust::device, p, p + 4)", "blocked"),
        ("reduce(h.begin(), h.end(), 0)", "manual"),
        ("copy(h.begin(), h.end(), d.begin())", "blocked"),
    ],
)
def test_thrust_on_the_host_blocks_nothing(scan, call, effect):
    result = scan(f"void run(int *p, std::vector<int> &h, Buffer &d) {{ thrust::{call}; }}\n")
    assert only(result, "library-call").effects["metal"] == effect


@pytest.mark.parametrize(("version", "is_compiled"), [(100800, False), (200000, True)])
def test_code_for_an_ancient_thrust_is_compiled_nowhere(scan, version, is_compiled):
    code = f"#if THRUST_VERSION < {version}\n__global__ void k(double *v) {{ *v *= *v; }}\n#endif\n"
    assert (
        any(each.effects.get("metal") == "blocked" for each in scan(code).findings) == is_compiled
    )


def test_a_namesake_of_an_api_in_an_optional_header_is_the_projects(scan):
    own = "namespace own {\nint cublasGetError(int e) { return e; }\n"
    own += "int check(int e) { return cublasGetError(e); }\n}\n"
    main = '#ifdef EXTRA\n#include "own.h"\n#endif\n__global__ void k() {}\n'
    assert not scan({"own.h": own, "main.cu": main}).findings


@pytest.mark.parametrize(("guard", "confidence"), [("__CUDA_FP16_HPP__", "low"), ("OWN", "high")])
def test_a_copy_of_a_toolkit_header_is_not_ported(scan, guard, confidence):
    code = f"#if !defined({guard})\n#define {guard}\n"
    code += '__device__ void stop() { asm("exit;"); }\n#endif\n'
    main = '#include "cuda_fp16.hpp"\n__global__ void k() { stop(); }\n'
    result = scan({"cuda_fp16.hpp": code, "main.cu": main})
    assert only(result, "inline-ptx").confidence == confidence


@pytest.mark.parametrize(
    ("stored", "confidence"), [("1", "high"), ("threadIdx.x", "high"), ("v[threadIdx.x]", "low")]
)
def test_a_slot_that_takes_data_may_be_no_lock(scan, stored, confidence):
    code = (
        f"__global__ void k(int *at, int *v) {{ while (atomicCAS(at, -1, {stored}) != -1) {{}} }}"
    )
    assert only(scan(code), "spin-lock").confidence == confidence


@pytest.mark.parametrize(
    ("head", "grid", "effect"),
    [
        ("for (; i < n; i += gridDim.x * 128)", "64", "manual"),
        ("for (; i < n; i += gridDim.x * 128)", "(n + 127) / 128", "wrong"),
        ("for (; i < n / 8 * m; i += gridDim.x * 128)", "64", "manual"),
        ("for (; i < n; i += gridDim.x * 128)", "std::min(16, n / 128)", "manual"),
        ("if (i < n)", "n / 128", "manual"),
        ("if (i < n)", "n / 128 + 1", "wrong"),
        ("if (i < n)", "(n + 127) / 128", "wrong"),
        ("if (threadIdx.x < m)", "n / 128", "wrong"),
    ],
)
def test_a_range_may_end_with_a_whole_block(scan, head, grid, effect):
    code = "__global__ void k(int n, int m) {\n  int i = blockIdx.x * 128 + threadIdx.x;\n"
    code += f"  {head} __syncthreads();\n}}\n"
    code += f"void run(int n, int m) {{ k<<<{grid}, 128>>>(n, m); }}\n"
    assert only(scan(code), "divergent-barrier").effects["sycl"] == effect


@pytest.mark.parametrize(("name", "effect"), [("MY_ASSERT", "blocked"), ("assert", "wrong")])
def test_an_assertion_of_a_message_alone_refuses_to_run(scan, name, effect):
    branches = f'#if __CUDA_ARCH__ >= 800\n*v = 1;\n#else\n{name}("too old");\n#endif\n'
    result = scan(f"__global__ void k(int *v) {{\n{branches}}}\n")
    assert only(result, "cuda-arch-guard").effects["hip"] == effect
