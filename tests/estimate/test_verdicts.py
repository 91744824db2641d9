"""Each kernel's verdict, notes and risk."""

import re

import pytest
from commandline import CLEAN, HAZARD
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

KERNELS = """\
__global__ void scale(float* v, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    while (i < n) { v[i] *= 2.0f; i += blockDim.x * gridDim.x; }
}
__global__ void total(float* v) {
    float x = v[threadIdx.x];
    for (int d = warpSize / 2; d > 0; d /= 2) x += __shfl_down_sync(__activemask(), x, d);
    v[0] = x;
}
__global__ void tiled(float* v) {
    __shared__ float tile[16][16];
    tile[threadIdx.y][threadIdx.x] = v[threadIdx.x];
    __syncthreads();
    v[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
__global__ void rows(float* v, const int* starts) {
    int end = starts[threadIdx.x + 1];
    for (int j = starts[threadIdx.x]; j < end; j++) v[j] = 0.0f;
}
__device__ int root(const int* up, int i) { while (up[i] != i) i = up[i]; return i; }
__global__ void chase(int* up) { up[threadIdx.x] = root(up, threadIdx.x); }
__global__ void ranks(int* v) { v[0] = __popcll(__ballot_sync(__activemask(), v[threadIdx.x])); }
"""
COPIES = """\
__global__ void fed(float* v) { v[threadIdx.x] += 1.0f; }
__global__ void read(float* w) { w[threadIdx.x] = 1.0f; }
__global__ void counted(int* n) { *n = 1; }
__global__ void resident(float* x) { x[0] = 1.0f; }
void run(float* v, float* w, int* n, float* x, float* host, int size) {
    cudaMemcpy(v, host, 4096, cudaMemcpyHostToDevice);
    fed<<<1, 64>>>(v);
    read<<<1, 64>>>(w);
    cudaMemcpy(host, w, 4096, cudaMemcpyDeviceToHost);
    counted<<<1, 1>>>(n);
    cudaMemcpy(&size, n, sizeof(int), cudaMemcpyDeviceToHost);
    resident<<<1, 1>>>(x);
}
"""


def by_name(assessment, target):
    return {k.name: assessment.estimates[target].kernels[k.id] for k in assessment.kernels}


@pytest.mark.parametrize(
    ("target", "rewritten"),
    [
        ("hip", set()),
        ("triton", {"rows", "chase", "ranks"}),
        ("openmp", {"tiled", "ranks"}),
        ("openacc", {"tiled", "ranks"}),
    ],
)
def test_a_kernel_whose_shape_does_not_fit_is_a_rewrite(scan, target, rewritten):
    kernels = by_name(scan(KERNELS, targets=[target]), target)
    assert {name for name, each in kernels.items() if each.verdict == "rewrite"} == rewritten
    assert kernels["scale"].verdict == "translate"
    assert kernels["tiled"].verdict != "translate"


def test_a_misfit_names_the_loop(scan):
    assert "main.cu:20" in by_name(scan(KERNELS, targets=["triton"]), "triton")["chase"].notes[0]


def test_a_launch_from_a_kernel_is_a_rewrite(scan):
    found = scan("__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }\n")
    assert by_name(found, "hip")["parent"].verdict == "rewrite"


def test_one_sure_wrong_result_scores_fifty(scan):
    found = scan(HAZARD, targets=["hip:cdna3", "hip:rdna"])
    wide, narrow = (by_name(found, target)["mark_warps"] for target in found.estimates)
    assert (wide.verdict, wide.risk) == ("adapt", 50)
    assert (narrow.verdict, narrow.risk) == ("translate", 0)


def test_metal_says_what_unified_memory_changes(scan):
    found = scan(COPIES)
    notes = {name: " ".join(each.notes) for name, each in by_name(found, "metal").items()}
    assert "The staging of `v` (main.cu:6) can be deleted" in notes["fed"]
    assert "wait for the kernel before the host reads" in notes["read"]
    assert "keeps it from being fast" in notes["counted"]
    assert notes["resident"] == "Unified memory leaves it correct, and fast"
    assert not any(each.notes for each in by_name(found, "hip").values())


def test_the_trial_kernel_is_launched_and_meets_a_difficulty(scan):
    unlaunched = HAZARD.replace("mark_warps", "spare")
    launches = "void go(int* p) { mark_warps<<<1, 64>>>(p); }\n"
    found = scan(COPIES + unlaunched + HAZARD + launches)
    assert found.estimates["hip"].trial_kernel == "main.cu::mark_warps"


def test_a_loop_bound_that_is_computed_from_data_is_a_misfit(scan):
    found = scan("""
        __global__ void blend(const int *spans, float *out) {
          const int span = spans[blockIdx.x];
          const int rounds = (span + 255) / 256;
          for (int i = 0; i < rounds; ++i) out[threadIdx.x] += i;
        }
    """, targets=["triton"])  # fmt: skip
    assert by_name(found, "triton")["blend"].verdict == "rewrite"


STATEMENTS = (
    "{ double d = p[0]; p[3] = d * d; }",
    "p[1] = __shfl_down_sync(0xffffffff, p[0], 1);",
    "p[2] = __popc(__ballot_sync(0xffffffff, p[0] > 0));",
    "p[4] = tex1Dfetch<float>(n, 0);",
    'printf("%d", n);',
    "atomicAdd(p, 1.0f);",
    "{ nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> c; }",
    'asm volatile("mov.u32 %0, %%laneid;" : "=r"(n));',
    "if (threadIdx.x > n) return; __syncthreads();",
    "helper(p);",
    "p[threadIdx.x] = 1.0f;",
)


@settings(
    max_examples=30,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.lists(st.sampled_from(STATEMENTS), max_size=2), min_size=1, max_size=4))
def test_a_kernel_called_correct_or_fitting_reaches_nothing_wrong_or_blocked(scan, bodies):
    code = "__device__ void helper(float* p) { p[0] = sqrt((double)p[1] * p[2]); }\n"
    for n, body in enumerate(bodies):
        code += f"__global__ void k{n}(float* p, int n) {{\n" + "\n".join(body) + "\n}\n"
    found = scan(code, targets=["all"], jobs=1)
    for target, estimate in found.estimates.items():
        bad = (f for f in found.findings if f.effects.get(target) in ("wrong", "blocked"))
        broken = {kernel for finding in bad for kernel in finding.kernels}
        for id in broken:
            assert not estimate.kernels[id].fits
            assert not re.search("correct|^Fits", "\n".join(estimate.kernels[id].notes), re.M)
        said = " ".join(estimate.notes)
        for count in re.findall(r"(\d+)(?: of \d+ kernels?)? stays? correct|blocked: (\d+)", said):
            assert int("".join(count)) <= len(bodies) - len(broken)


def test_a_framework_owns_the_transfers_of_its_own_kernels_alone(scan):
    binding = "#include <torch/extension.h>\nvoid start(int* p);\nvoid op(int* p) { start(p); }\n"
    served = CLEAN + "void start(int* p) { fill<<<1, 1>>>(p); }\n"
    (note,) = scan({"bind.cpp": binding, "a.cu": served}).coverage.notes
    assert note.startswith("PyTorch owns the transfers of an extension's tensors, so")
    (note,) = scan({"bind.cpp": binding, "a.cu": served, "b.cu": COPIES}).coverage.notes
    assert note.startswith("Only 1 of 5 kernels")
    assert not scan({"bind.cpp": binding, "b.cu": COPIES}).coverage.notes


def test_a_kernel_that_is_built_on_cutlass_does_not_fit_triton_as_it_is(scan):
    found = scan("__global__ void k(float* v) { cute::gemm(v, v, v); }\n", targets=["triton"])
    (kernel,) = found.estimates["triton"].kernels.values()
    assert (kernel.fits, kernel.verdict) == (False, "rewrite")
