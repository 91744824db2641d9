"""NVIDIA's own code is no obstacle where the project has a portable branch beside it."""

import pytest
from marked import only, related_lines

PTX = 'asm("prmt.b32 %0, %1, %1, 3;" : "=r"(r) : "r"(n));'
PLAIN = "r = n >> 24;"


def guarded(first, second):
    return f"#if __CUDA_ARCH__ >= 800\n{first}\n#else\n{second}\n#endif\n"


def function(body, name="top"):
    return f"__device__ int {name}(int n) {{\nint r = 0;\n{body}\nreturn r;\n}}"


HELPER = guarded(function(PTX, "fast"), "")


@pytest.mark.parametrize(
    ("code", "effect"),
    [
        (function(guarded(PTX, PLAIN)), "manual"),
        (guarded(function(PTX), function(PLAIN)), "manual"),
        (HELPER + function(guarded("r = fast(n);", PLAIN)), "manual"),
        (HELPER + function("r = fast(n);"), "blocked"),
        (guarded(function(PTX), function("")), "blocked"),
        (function(guarded(PTX, "")), "blocked"),
        (function(guarded(PTX, "assert(false);")), "blocked"),
        (function(guarded(PTX, "__trap();")), "blocked"),
        (function(guarded(PTX, '#pragma message("too old")')), "blocked"),
        (function(guarded(PTX, "r = __builtin_amdgcn_perm(n, n, 3);")), "blocked"),
    ],
)
def test_ptx_blocks_a_rewrite_only_without_a_fallback(scan, code, effect):
    assert only(scan(code), "inline-ptx").effects["metal"] == effect


def test_ptx_that_hip_still_compiles_stays_blocked(scan):
    code = function(f"#ifdef PLAIN\n{PLAIN}\n#else\n{PTX}\n#endif")
    assert only(scan(code), "inline-ptx").effects["hip"] == "blocked"


ADD = "__global__ void k(half2 *v, half2 x) { atomicAdd(v, x); }\n"
OWN_ADD = "__device__ void atomicAdd(__half2 *v, __half2 x) { *v = x; }\n"


def test_an_overload_for_old_gpus_and_for_hip_takes_the_call_on_hip(scan):
    code = f"#if __CUDA_ARCH__ < 600 || defined(USE_ROCM)\n{OWN_ADD}#endif\n{ADD}"
    assert "hip" not in only(scan(code), "atomic-operation").effects
    assert only(scan(ADD), "atomic-operation").effects["hip"] == "blocked"


def test_a_missing_atomic_points_at_the_test_that_has_a_fallback(scan):
    test = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700"
    code = f"__device__ void add(half *v, half x) {{\n{test}\nloop(v, x);\n#else\n"
    assert related_lines(only(scan(code + "atomicAdd(v, x);\n#endif\n}"), "atomic-operation")) == [
        2
    ]


def test_a_lost_stand_in_for_an_intrinsic_gives_way_to_the_targets(scan):
    own = "__device__ int __shfl_up(int v, int d) { return __shfl_up_sync(~0u, v, d); }"
    result = scan(guarded(own, "") + "__global__ void k(int *v) { *v = __shfl_up(*v, 1); }")
    assert only(result, "cuda-arch-guard").effects["hip"] == "slow"


def test_matrix_instructions_with_no_other_branch_are_lost_work(scan):
    load = 'asm("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(r) : "r"(n));'
    code = f"__global__ void k(int *v, int n) {{\nint r;\n{guarded(load, '')}*v = r;\n}}"
    assert only(scan(code), "cuda-arch-guard").effects["hip"] == "wrong"
