"""A finding is `wrong` only where the code shows the harm. Each pair differs in that alone."""

import pytest

INDEX = "blockIdx.x * blockDim.x + threadIdx.x"
SYNC = "__syncthreads();"


def is_wrong(result, rule):
    found = (each for each in result.findings if each.rule == rule and each.confidence != "low")
    return any("wrong" in each.effects.values() for each in found)


@pytest.mark.parametrize(
    ("launch", "wanted"),
    [
        ("k<<<4, 256>>>(1000);", True),
        ("k<<<4, 256>>>(1024);", False),
        ("k<<<3, 256>>>(1000);", False),
        ("k<<<4, 256>>>(1024); k<<<4, 256>>>(1000);", True),
        ("k<<<(n + 255) / 256, 256>>>(n);", True),
        ("k<<<(n * 512 + 255) / 256, 256>>>(n * 512);", False),
        ("k<<<blocks_for(n), 256>>>(n);", True),
        ("k<<<c->blocks, c->threads>>>(c->blocks * c->threads);", False),
        ("k<<<c->blocks, c->threads>>>(c->size);", True),
        ("k<<<1, std::min(n, 1024)>>>(n);", False),
        ("if (n % 256 == 0) k<<<(n + 255) / 256, 256>>>(n);", False),
        ("if (n % 4 == 0) k<<<(n + 255) / 256, 256>>>(n);", True),
        ("assert(n % 256 == 0); k<<<(n + 255) / 256, 256>>>(n);", False),
        ('TORCH_CHECK(n > 0 && n % 512 == 0, "n"); k<<<(n + 255) / 256, 256>>>(n);', False),
        ("assert(n % 4 == 0); k<<<(n + 255) / 256, 256>>>(n);", True),
        ("if (c) assert(n % 256 == 0); k<<<(n + 255) / 256, 256>>>(n);", True),
        ("if (n == 64) k<<<1, n>>>(64);", False),
        ("if (n == 64) k<<<1, n>>>(48);", True),
    ],
)
def test_a_launch_shows_whether_a_block_has_threads_to_spare(scan, launch, wanted):
    code = f"__global__ void k(int n) {{ if ({INDEX} >= n) return; {SYNC} }}\n"
    code += "struct Config { int blocks, threads, size; };\n"
    code += f"void run(Config *c, int n) {{ {launch} }}\n"
    assert is_wrong(scan(code), "divergent-barrier") == wanted


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (f"float x = v[threadIdx.x] * 2; if (x < 1) return; {SYNC}", True),
        (f"{SYNC} if (v[threadIdx.x] < 1) return; {SYNC}", True),
        (f"int end = ends[threadIdx.x]; for (int i = 0; i < end; ++i) {SYNC}", True),
        (f"float x = v[threadIdx.x]; {SYNC} x = x * *v; if (x < 1) return; {SYNC}", False),
    ],
)
def test_data_is_a_threads_own_until_a_barrier(scan, body, wanted):
    result = scan(f"__global__ void k(float *v, int *ends) {{ {body} }}\n")
    assert is_wrong(result, "divergent-barrier") == wanted
    assert "divergent-barrier" in {each.rule for each in result.findings}


@pytest.mark.parametrize(("test", "wanted"), [("1", True), ("__CUDA_ARCH__ >= 750", False)])
def test_lost_work_needs_a_caller_on_the_target(scan, test, wanted):
    code = "__device__ void fast(int *v) {\n#if __CUDA_ARCH__ >= 750\n  *v = 1;\n#endif\n}\n"
    code += "__device__ void step(int *v) { fast(v); }\n"
    code += f"__global__ void k(int *v) {{\n#if {test}\n  step(v);\n#else\n  *v = 1;\n#endif\n}}\n"
    assert is_wrong(scan(code), "cuda-arch-guard") == wanted


@pytest.mark.parametrize(
    ("branches", "wanted"),
    [
        ('*v = 1;\n#else\nif (!threadIdx.x) { printf("old"); }', True),
        ('*v = 1;\n#else\nif (!threadIdx.x) { printf("old"); assert(false); }', False),
        (f"{SYNC} *v = 1; cudaTriggerProgrammaticLaunchCompletion();", True),
        (f"{SYNC} cudaTriggerProgrammaticLaunchCompletion();", False),
    ],
)
def test_lost_work_must_be_silent_and_real(scan, branches, wanted):
    code = f"__global__ void k(int *v) {{\n#if CUDART_VERSION >= 11000\n{branches}\n#endif\n}}\n"
    assert is_wrong(scan(code), "toolkit-version-guard") == wanted


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("if (threadIdx.x < 64) *v = __popc(__ballot(v[threadIdx.x]));", True),
        ("if (threadIdx.x < 32) *v = __popc(__ballot(v[threadIdx.x]));", False),
        ("*v = __popc(__ballot(threadIdx.x < 64 && v[threadIdx.x]));", True),
        ("*v = __popc(__ballot(threadIdx.x < 8 && v[threadIdx.x]));", False),
        ("int n = __popc(__activemask()) / 5; if (n < 3) *v = n;", True),
        ("int n = __popc(__activemask()) / 5; if (n < 3) *v = 1;", False),
    ],
)
def test_a_ballot_must_lose_votes_that_matter(scan, body, wanted):
    assert is_wrong(scan(f"__global__ void k(int *v) {{ {body} }}\n"), "ballot-truncated") == wanted


@pytest.mark.parametrize(
    ("distance", "wanted"),
    [("lane", True), ("v[lane] & 63", False), ("__popc(__ballot(lane < *v))", False)],
)
def test_data_and_counts_are_no_lanes(scan, distance, wanted):
    body = f"int lane = threadIdx.x % warpSize; v[lane] = 1u << ({distance});"
    assert is_wrong(scan(f"__global__ void k(int *v) {{ {body} }}"), "mask-shift-32-bit") == wanted


@pytest.mark.parametrize(
    ("test", "wanted"),
    [
        ("i < n", True),
        ("i - threadIdx.x % 32 < n", False),
        ("__shfl_sync(~0u, v[i], 0, 16)", True),
        ("__shfl_sync(~0u, v[i], 0, 32)", False),
    ],
)
def test_a_warp_may_share_the_test_around_a_shuffle(scan, test, wanted):
    body = f"int i = {INDEX}; if ({test}) v[i] = __shfl_up_sync(0xffff, v[i], 1);"
    code = f"__global__ void k(int *v, int n) {{ {body} }}"
    assert is_wrong(scan(code), "divergent-shuffle") == wanted


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("int j = t + 4; if (j < 8) { s[j - 4] = 1; *v = s[j - 2]; }", True),
        ("int j = t + 4; if (j < 8) { s[j - 4] = 1; *v = s[j + 1]; }", False),
        (f"for (int d = n; d; d /= 2) {{ s[t] = d; if (d >= 32) {SYNC} *v = s[t ^ 1]; }}", True),
        (f"for (int d = n; d; d /= 2) if (d >= 32) {{ s[t] = d; {SYNC} *v = s[t ^ 1]; }}", False),
        ("int y = threadIdx.y; if (y == 0) s[t] = 1; *v = s[t];", True),
        ("int y = threadIdx.y; if (y == 0) s[y * n + t] = 1; *v = s[y * n + t];", False),
    ],
)
def test_a_read_must_meet_another_threads_write(scan, body, wanted):
    head = "__shared__ int s[64]; int t = threadIdx.x;"
    code = f"__global__ void k(int *v, int n) {{ {head} {body} }}"
    assert is_wrong(scan(code), "unsynced-shared-exchange") == wanted


@pytest.mark.parametrize(
    "take", ["while (atomicCAS(lock, 0, 1)) {}", "if (atomicCAS(lock, 0, 1)) return;"]
)
def test_only_the_fence_that_releases_a_lock_publishes(scan, take):
    code = f"__global__ void k(int *v, int *lock) {{\n  v[1] = 1; {take}\n  __threadfence();\n"
    code += "  *v += 1;\n  __threadfence();\n  atomicExch(lock, 0);\n}\n"
    assert [f.location.line for f in scan(code).findings if f.rule == "publishing-fence"] == [5]


@pytest.mark.parametrize(
    ("then", "wanted"),
    [("cudaMemcpy(&h, d, 4, cudaMemcpyDeviceToHost)", True), ("cudaMemset(d, 0, 4)", False)],
)
def test_a_warm_up_may_add_to_fresh_memory(scan, then, wanted):
    code = "__global__ void k(int *d) { atomicAdd(d, 1); }\n"
    code += f"void run() {{ int h, *d; cudaMalloc(&d, 4); k<<<1, 1>>>(d); {then}; }}\n"
    assert is_wrong(scan(code), "uncleared-allocation") == wanted


@pytest.mark.parametrize(("pointer", "wanted"), [("points", True), ("points + n", False)])
def test_the_end_of_an_array_of_vectors_may_start_another_array(scan, pointer, wanted):
    code = f"__global__ void k(float3 *points, int n) {{ ((int *)({pointer}))[n] = 0; }}\n"
    assert is_wrong(scan(code), "vector3-layout") == wanted


@pytest.mark.parametrize(("test", "wanted"), [("n == 0", True), ("IS_LEADER", False)])
def test_a_test_that_cannot_be_read_may_pick_the_lane_that_takes_a_lock(scan, test, wanted):
    body = f"if ({test}) while (atomicCAS(lock, 0, 1)) {{}}"
    assert (
        is_wrong(scan(f"__global__ void k(int *lock, int n) {{ {body} }}"), "spin-lock") == wanted
    )


def test_the_host_may_have_a_member_called_grid_dim(scan):
    code = f"__global__ void k(int n) {{ if ({INDEX} + gridDim.x >= n) return; {SYNC} }}\n"
    code += "struct Job { dim3 gridDim; void run(int n) { k<<<gridDim.x, 64>>>(n); } };\n"
    assert is_wrong(scan(code), "divergent-barrier")


@pytest.mark.parametrize(("bound", "wanted"), [("BLOCK", True), ("BLOCK / warpSize", False)])
def test_a_count_of_warps_keeps_a_lane_within_32_slots(scan, bound, wanted):
    code = "template <int BLOCK> __global__ void k(float *v) {\n  __shared__ float s[32];\n"
    code += f"  if (threadIdx.x < {bound}) *v = s[threadIdx.x % warpSize];\n}}\n"
    assert is_wrong(scan(code), "warp-size-mixed") == wanted
