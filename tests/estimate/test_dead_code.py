"""Dead code changes nothing, and what a macro stamps out is priced once."""

import pytest
from commandline import project
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cudascope

SKELETON = """\
#include <cuda_runtime.h>
#define GUARD 0
constexpr bool kTrace = false;
{0}
__device__ float twice(float* p, int n) {{
{1}
  return p[n] * 2.0f;
}}
__global__ void scale(float* p, int n) {{
  p[threadIdx.x] = twice(p, n);
{2}
}}
void run(float* p, float* h) {{
  scale<<<1, 64>>>(p, 1);
{3}
  cudaDeviceSynchronize();
}}
"""
DEVICE = (
    "{ unsigned v = __ballot_sync(0xffffffff, p[0] > 0); p[2] = __popc(v); }",
    "{ __shared__ float tile[64][64]; tile[0][threadIdx.x] = p[0];\n__syncthreads(); }",
    'asm volatile("mov.u32 %0, %%laneid;" : "=r"(n));',
    "{ double d = p[0]; p[3] = d * d; }",
    "while (p[n] > 0) n = p[n];",
)
HOST = (
    "cudaMemcpy(p, h, 4096, cudaMemcpyHostToDevice);",
    "cudaMemcpy(h, p, sizeof(float), cudaMemcpyDeviceToHost);",
    "cublasSscal(0, 64, h, p, 1);",
    "scale<<<2, 64>>>(h, 2);",
)
DEFINITIONS = (
    "__global__ void old(int* p) { p[threadIdx.x / warpSize] = threadIdx.x % 32; }",
    "__device__ int votes(int p) { unsigned v = __ballot_sync(~0u, p); return v; }",
    "void start(cudnnHandle_t* h) { cudnnCreate(h); }",
)
PREPROCESSED = ("#if 0\n{}\n#endif", "#if GUARD > 0\n{}\n#endif", "#if !GUARD\n#else\n{}\n#endif")
BRANCHED = (
    "if (0) {{\n{}\n}}",
    "if (GUARD) {{\n{}\n}}",
    "if constexpr (kTrace) {{\n{}\n}}",
    "if (p && GUARD > 0) {{\n{}\n}}",
)
UNUSED = (
    "#define CHECK_RT(call) do { if ((call) != OPTIX_SUCCESS) optixInit(); } while (0)",
    "#define BLAS(h) cublasCreate(h)\n#define START(h) BLAS(h)",
    "#define STAMP(name) __global__ void name(int* p) { p[0] = __shfl_sync(0xffffffff, 1, 0); }",
)


def ruled_out(codes, ways):
    return st.builds(str.format, st.sampled_from(ways), st.sampled_from(codes))


ADDITIONS = st.one_of(
    st.tuples(st.just(0), ruled_out(DEFINITIONS, PREPROCESSED) | st.sampled_from(UNUSED)),
    st.tuples(st.integers(1, 2), ruled_out(DEVICE, PREPROCESSED + BRANCHED)),
    st.tuples(st.just(3), ruled_out(HOST, PREPROCESSED + BRANCHED)),
)


def figures(scan, additions):
    slots = ["\n".join(code for where, code in additions if where == n) for n in range(4)]
    found = scan(SKELETON.format(*slots), targets=["hip", "sycl", "metal", "triton"], jobs=1)
    totals = {t: (e.changed_lines, e.tuned.likely, e.risk) for t, e in found.estimates.items()}
    return found.summary, totals


@settings(
    max_examples=80,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(ADDITIONS, min_size=1, max_size=3, unique=True))
def test_dead_code_changes_nothing(scan, additions):
    assert figures(scan, additions) == figures(scan, [])


@pytest.mark.parametrize(
    ("where", "code"),
    [
        (3, f"#ifdef MAYBE\n{HOST[0]}\n#endif"),
        (3, f"if (h) {{\n{HOST[0]}\n}}"),
        (3, f"if (!GUARD) {{\n{HOST[0]}\n}}"),
        (3, f"if (GUARD) {{\n}} else {{\n{HOST[0]}\n}}"),
        (3, f"if (GUARD || h) {{\n{HOST[0]}\n}}"),
        (0, f"{UNUSED[1]}\nvoid go(cublasHandle_t* h) {{ START(h); }}"),
    ],
)
def test_code_that_may_run_is_priced(scan, where, code):
    assert figures(scan, [(where, code)])[1]["metal"][1] > figures(scan, [])[1]["metal"][1] + 0.01


def test_a_finding_in_an_unused_macro_is_shown(scan):
    assert "library-call" in {finding.rule for finding in scan(UNUSED[1] + "\n").findings}


STAMP = """\
#define UNARY(T, NAME, EXPR) \\
extern "C" __global__ void NAME(const size_t n, const T* in, T* out) { \\
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x) { \\
        T x = in ? in[i] : out[i]; \\
        __syncthreads(); \\
        out[i] = EXPR; \\
    } \\
}
"""


@pytest.mark.parametrize("target", ["hip", "sycl", "metal"])
def test_a_stamped_kernel_costs_a_use(scan, target):
    def stamped(count):
        uses = "".join(f"UNARY(double, op{n}, x * {n})\n" for n in range(count))
        return scan(STAMP + uses, targets=[target])

    one, many = stamped(1), stamped(40)
    assert (many.summary.kernel_count, many.summary.definition_count) == (40, 1)
    first, all = one.estimates[target], many.estimates[target]
    # A use is a line to restate, and on Metal also a `double` to change.
    assert first.changed_lines < all.changed_lines < first.changed_lines + 3 * 39
    assert first.tuned.likely < all.tuned.likely < 1.5 * first.tuned.likely


def test_kernels_with_a_macro_for_a_head_are_each_a_definition(scan):
    head = "#define KERNEL(name) __global__ void name(int* p)\n"
    found = scan(head + "KERNEL(a) { p[0] = 1; }\nKERNEL(b) { p[1] = 2; }\n")
    assert (found.summary.kernel_count, found.summary.definition_count) == (2, 2)


def test_a_rescan_sees_a_constant_in_a_header_revive_code(tmp_path):
    code = SKELETON.format('#include "flags.h"', "", "", f"if (kCopy) {{\n{HOST[0]}\n}}")
    totals = []
    for header in (
        "constexpr bool kCopy = false;",
        "constexpr bool kCopy = true;",
        "#define kCopy 0",
    ):
        project(tmp_path, {"a.cu": code, "flags.h": header + "\n"})
        again, fresh = (cudascope.scan(tmp_path, cache=cache, jobs=1) for cache in (True, False))
        assert again.estimates == fresh.estimates
        totals.append(again.summary.transfer_heavy.count)
    assert totals == [0, 1, 0]
