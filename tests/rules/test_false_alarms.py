"""Code that looks like a fault and isn't, each beside its nearest real fault."""

import pytest
from marked import only, related_lines

SUM = (
    "__device__ int sum(int v) {\n"
    "  for (int d = 16; d > 0; d /= 2) v += __shfl_xor(v, d);\n"
    "  return v;\n}\n"
)
LANE = "__device__ int lane() { return threadIdx.x & 31; }\n"
FIRST = "__device__ int first(int v) { return __shfl(v, 0); }\n"
LEADER = "int lane = threadIdx.x % 32; int job = n; "
WIDTHS = [
    (SUM, "out[0] = sum(n); out[1] = __any(n);", "fixed"),
    (SUM, "n = sum(n); if (threadIdx.x % warpSize == 0) *out = n;", "mixed"),
    (LANE, "out[lane()] = __ballot(n);", "mixed"),
    (FIRST, LEADER + "out[lane] = first(job);", "fixed"),
    (FIRST, LEADER + "if (lane == 0) job = *out; *out = first(job);", "mixed"),
    (FIRST, LEADER + "out[lane] = first(threadIdx.x);", "mixed"),
    ("", "int w = n + threadIdx.x / warpSize; int lane = w % 32; out[lane] = 1;", "fixed"),
    ("", "int w = threadIdx.x / warpSize; int lane = threadIdx.x % 32; out[lane] = w;", "mixed"),
]
SYNC = "__syncthreads();"
STRIDE = "int w = blockDim.x, end = {}; for (int i = threadIdx.x; i < end; i += w) " + SYNC
GRID_STRIDE = STRIDE.replace("+= w", "+= w * gridDim.x").replace("i = ", "i = blockIdx.x * w + ")
BARRIERS = [
    (STRIDE.format("m"), "n", "manual"),
    (STRIDE.format("100"), "n", "wrong"),
    (STRIDE.format("256"), "n", "manual"),
    (STRIDE.format("m & (w - 1) ? (m & ~(w - 1)) + w : m"), "n", "manual"),
    (STRIDE.format("(m + w - 1) & -w"), "n", "manual"),
    (STRIDE.format("m + w - m % w"), "n", "manual"),
    (GRID_STRIDE.format("*out ? (m + w - 1) / w * w : m"), "n", "manual"),
    (GRID_STRIDE.format("1000"), "64", "wrong"),
    (STRIDE.format("(m + 63) & ~63"), "64", None),
    (STRIDE.format("(m + 15) & ~15"), "64", "manual"),
    (f"if (threadIdx.x < 32) {{\n#ifdef __DEVICE_EMULATION__\n{SYNC}\n#endif\n}}", "64", None),
    (f"if (n) {{ if (threadIdx.x > m) return; *out = 1; return; }} {SYNC}", "64", None),
    (f"if (n) {{ if (threadIdx.x > m) return; *out = 1; }} {SYNC}", "64", "wrong"),
    (f"if (threadIdx.x / 64 + blockIdx.x < m) {SYNC}", "64", None),
    (f"if (threadIdx.x / 64 + blockIdx.x < m) {SYNC}", "128", "wrong"),
    (f"if (threadIdx.y >= n) return; {SYNC}", "dim3(8, n)", None),
    (f"if (threadIdx.y >= m) return; {SYNC}", "dim3(8, n)", "wrong"),
    (f"int rows = m ? m : n; if (threadIdx.y >= rows) return; {SYNC}", "dim3(8, n)", "wrong"),
    (f"if (threadIdx.x < m) {{ *out = 1; {SYNC} }} else {SYNC}", "64", "manual"),
    (f"if (threadIdx.x < m) {{ {SYNC} return; }} {SYNC}", "64", "manual"),
    (f"if (threadIdx.x < m) {{ {SYNC} {SYNC} }} else {SYNC}", "64", "wrong"),
]


def effect(result, rule, target):
    found = [each.effects.get(target) for each in result.findings if each.rule == rule]
    assert len(found) <= 1
    return found[0] if found else None


@pytest.mark.parametrize(("helper", "body", "kind"), WIDTHS)
def test_a_32_is_mixed_only_where_it_meets_the_hardware_width(scan, helper, body, kind):
    result = scan(f"{helper}__global__ void k(int *out, int n) {{ {body} }}\n")
    assert [f.rule for f in result.findings if f.category == "warp-size"] == [f"warp-size-{kind}"]


@pytest.mark.parametrize(("body", "block", "wanted"), BARRIERS)
def test_a_barrier_is_wrong_only_if_threads_can_miss_it(scan, body, block, wanted):
    code = f"__global__ void k(int *out, int n, int m) {{ {body} }}\n"
    code += f"void run(int *out, int n, int m) {{ k<<<4, {block}>>>(out, n, m); }}\n"
    result = scan(code)
    assert [effect(result, "divergent-barrier", t) for t in ("sycl", "metal")] == [wanted] * 2


@pytest.mark.parametrize(
    ("ends", "use", "wanted"),
    [
        ("d, h, 8, cudaMemcpyHostToDevice", "show(h[0]);", None),
        ("d, h, 8, cudaMemcpyHostToDevice", "show(h);", "manual"),
        ("d, h, 8, cudaMemcpyHostToDevice", "h[0] = 1;", "wrong"),
        ("d, h, 8, cudaMemcpyHostToDevice", "h[0]++;", "wrong"),
        ("d, h, 8, cudaMemcpyHostToDevice", "free(h);", "wrong"),
        ("h, d, 8, cudaMemcpyDeviceToHost", "show(h[0]);", "wrong"),
    ],
)
def test_reading_a_buffer_does_not_harm_its_upload(scan, ends, use, wanted):
    code = "void run(int *d) {\n  int *h = (int *)malloc(8);\n"
    code += f"  cudaMemcpyAsync({ends}, 0);\n  {use}\n  cudaDeviceSynchronize();\n}}\n"
    assert effect(scan(code), "async-pageable-copy", "sycl") == wanted


@pytest.mark.parametrize(("kind", "wanted"), [("double", "manual"), ("float", "wrong")])
def test_fast_math_does_not_touch_doubles(scan, kind, wanted):
    result = scan(f"__global__ void k({kind} x, int *out) {{ *out = isnan(x); }}\n")
    assert only(result, "fast-math").effects["metal"] == wanted


@pytest.mark.parametrize(("use", "wanted"), [('printf("%d", X);', None), ("*out = X;", "wrong")])
def test_a_stale_value_in_a_message_changes_no_result(scan, use, wanted):
    code = "__global__ void k(int *out) {\n  __shared__ int s[32];\n  s[threadIdx.x] = 1;\n"
    result = scan(f"{code}  {use.replace('X', 's[threadIdx.x ^ 1]')}\n}}\n")
    assert effect(result, "unsynced-shared-exchange", "sycl") == wanted


@pytest.mark.parametrize(("word", "is_wrong"), [("constexpr", False), ("inline", True)])
def test_zero_is_a_real_value_for_a_setting(scan, word, is_wrong):
    code = f"{word} __device__ int stages(int n) {{\n#if __CUDA_ARCH__ >= 800\n"
    code += "  return best(n);\n#else\n  return 0;\n#endif\n}\n"
    code += "__global__ void k(int *out) { *out = stages(2); }\n"
    assert (only(scan(code), "cuda-arch-guard").effects["sycl"] == "wrong") == is_wrong


@pytest.mark.parametrize(
    ("first", "more", "wanted"),
    [
        ("blockIdx.x", "", None),
        ("threadIdx.x", "", "wrong"),
        ("v[threadIdx.x]", "", "wrong"),
        ("blockIdx.x", "if (v[threadIdx.x]) turn[threadIdx.x] = n;", "wrong"),
        ("blockIdx.x", "turn[0] = n;", "wrong"),
    ],
)
def test_a_slot_for_each_thread_may_hold_the_same_for_all(scan, first, more, wanted):
    code = "__global__ void k(int *v, int n) {\n  __shared__ int turn[256];\n"
    code += f"  turn[threadIdx.x] = {first};\n  {more}\n  while (turn[threadIdx.x] < n) {{\n"
    code += "    __syncthreads();\n    turn[threadIdx.x] += gridDim.x;\n  }\n}\n"
    assert effect(scan(code), "divergent-barrier", "sycl") == wanted


@pytest.mark.parametrize(
    ("bound", "wanted"), [("T::COLS", "manual"), ("N", "manual"), ("n", "wrong")]
)
def test_a_constant_out_of_sight_may_fit_the_block(scan, bound, wanted):
    code = "template <class T, int N> __global__ void k(int n) {\n"
    code += f"  if (threadIdx.x < {bound}) __syncthreads();\n}}\n"
    assert effect(scan(code), "divergent-barrier", "sycl") == wanted


@pytest.mark.parametrize(
    ("test", "wanted"), [("t > i", None), ("t != i", None), ("t >= i", "wrong")]
)
def test_no_thread_writes_the_row_that_its_test_rules_out(scan, test, wanted):
    code = "__global__ void k() {\n  __shared__ float a[16][16];\n  int t = threadIdx.x;\n"
    code += f"  for (int i = 0; i < 15; i++) {{\n    if ({test}) {{\n      a[t][i] -= 1;\n"
    code += "      a[t][i] /= a[i][i];\n    }\n    __syncthreads();\n  }\n}\n"
    assert effect(scan(code), "unsynced-shared-exchange", "sycl") == wanted


@pytest.mark.parametrize(("own", "wanted"), [("threadIdx.x * N", None), ("threadIdx.x", "wrong")])
def test_a_thread_may_own_a_run_of_slots(scan, own, wanted):
    code = f"template <int N> __global__ void k() {{\n  __shared__ int s[512];\n  int t = {own};\n"
    code += "  s[t] += s[t + 2];\n  s[t] += s[t + 1];\n}\n"
    assert effect(scan(code), "warp-synchronous", "sycl") == wanted


def test_a_tree_and_the_read_of_its_result_are_one_finding(scan):
    code = "__device__ void fold(volatile int *s, int t) { s[t] += s[t + 2]; s[t] += s[t + 1]; }\n"
    code += "__global__ void k(int *v) {\n  __shared__ volatile int s[64];\n"
    code += "  fold(s, threadIdx.x);\n  *v = s[0];\n}\n"
    assert 5 in related_lines(only(scan(code), "warp-synchronous"))


@pytest.mark.parametrize(("test", "wanted"), [("is_leader()", "low"), ("n > 0", "high")])
def test_a_call_out_of_sight_may_pick_the_lane_that_takes_a_lock(scan, test, wanted):
    code = (
        f"__global__ void k(int *lock, int n) {{ if ({test}) while (atomicExch(lock, 1)) {{}} }}\n"
    )
    assert only(scan(code), "spin-lock").confidence == wanted


@pytest.mark.parametrize(("head", "wanted"), [("", None), ("#include <cusparse.h>", "blocked")])
def test_a_helper_for_a_library_counts_only_if_that_is_included(scan, head, wanted):
    helper = "#ifdef CUSPARSEAPI\nvoid start(cusparseHandle_t *h) { cusparseCreate(h); }\n#endif\n"
    result = scan({"check.h": helper, "main.cu": f'{head}\n#include "check.h"\n'})
    assert effect(result, "library-call", "metal") == wanted
    assert not any(each.option for each in result.findings)


@pytest.mark.parametrize(("size", "wanted"), [("n > 64 ? 64 : n", None), ("n", "blocked")])
def test_a_clamp_rules_out_the_large_choices_of_a_size(scan, size, wanted):
    code = "__global__ void k() {}\nvoid run(int mode, int given) {\n"
    code += f"  int n = mode ? 4096 : given;\n  k<<<1, {size}>>>();\n}}\n"
    assert effect(scan(code), "block-size", "metal") == wanted


@pytest.mark.parametrize(("step", "wanted"), [("at = up[at];", None), ("", "wrong")])
def test_a_walk_to_a_root_waits_for_no_block(scan, step, wanted):
    code = "__device__ bool is_root(int *up, int at) { return atomicCAS(&up[at], at, at) == at; }\n"
    code += "__device__ int find(int *up, int at) {\n"
    code += f"  while (!is_root(up, at)) {{ {step} }}\n  return at;\n}}\n"
    code += "__global__ void k(int *up, int *v) { v[0] = find(up, v[1]) + find(up, v[2]); }\n"
    assert effect(scan(code), "block-wait", "metal") == wanted


@pytest.mark.parametrize(("test", "wanted"), [("ifdef", "WIDE"), ("ifndef", "")])
def test_an_atomic_on_a_type_that_a_switch_widens_is_optional(scan, test, wanted):
    code = f"#{test} WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif\n"
    result = scan(f"{code}__global__ void k(real *sum, real v) {{ atomicAdd(sum, v); }}\n")
    atomics = (each for each in result.findings if each.rule == "atomic-operation")
    assert [each.option for each in atomics if each.effects["metal"] == "blocked"] == [wanted]


@pytest.mark.parametrize(
    ("test", "wanted"),
    [
        ("CUDART_VERSION < 3000", None),
        ("defined(CUDA_VERSION) && 10000 > CUDA_VERSION", None),
        ("!(__CUDACC_VER_MAJOR__ >= 9)", None),
        ("CUDART_VERSION == 4000", None),
        ("CUDART_VERSION <= 10000", "blocked"),
        ("CUDART_VERSION < 12000", "blocked"),
        ("CUDART_VERSION % 1000 < 30", "blocked"),
        ("CUDART_VERSION >= 3000", "blocked"),
    ],
)
def test_nobody_rewrites_the_branch_for_an_ancient_toolkit(scan, test, wanted):
    code = f"__global__ void k(float *v) {{\n#if {test}\n  double d = *v;\n  *v = d * d;\n"
    result = scan(f"{code}#else\n  *v *= *v;\n#endif\n}}\n")
    assert effect(result, "double-arithmetic", "metal") == wanted


@pytest.mark.parametrize(
    ("head", "alias", "wanted"),
    [
        ("class T", "using Pack = typename Pack<T>::Type;", "wrong"),
        ("class T", "typedef typename Pack<T>::Type Pack;", "wrong"),
        ("class T, class Pack = typename Pack::Type", "", None),
    ],
)
def test_a_type_may_take_the_name_of_its_own_qualifier(scan, head, alias, wanted):
    code = "template <class T> struct Pack { using Type = float3; };\n"
    code += f"template <{head}> __global__ void k(float *v) {{\n  {alias}\n"
    result = scan(f"{code}  ((Pack *)v)[threadIdx.x] = make_float3(0, 0, 0);\n}}\n")
    assert not [spot for spot in result.coverage.blind_spots if spot.kind == "check"]
    assert effect(result, "vector3-layout", "metal") == wanted


@pytest.mark.parametrize(
    ("turn", "wanted"),
    [
        ("int mid = (lo + hi) / 2; if (load(v + mid) < 7) lo = mid + 1; else hi = mid - 1;", None),
        ("lo = load(v) + 1;", "wrong"),
    ],
)
def test_a_search_through_uncached_loads_waits_for_no_block(scan, turn, wanted):
    code = "__device__ int load(int *p) {\n  int x;\n"
    code += '  asm("ld.global.cv.s32 %0, [%1];" : "=r"(x) : "l"(p));\n  return x;\n}\n'
    code += (
        f"__global__ void k(int *v, int lo, int hi) {{ while (lo <= hi) {{ {turn} }} *v = lo; }}\n"
    )
    assert effect(scan(code), "block-wait", "metal") == wanted


@pytest.mark.parametrize(("more", "is_wrong"), [("", False), ("cudaMemset(v, 0, 4);", True)])
def test_a_lost_query_of_a_kernel_changes_no_result(scan, more, is_wrong):
    code = "__global__ void k() {}\nvoid ask(Info *info, int *v) {\n#if CUDART_VERSION >= 6050\n"
    code += "  cudaFuncAttributes found;\n  cudaFuncGetAttributes(&found, (void *)k);\n"
    code += f"  info->registers = found.numRegs;\n  {more}\n#endif\n}}\n"
    assert (effect(scan(code), "toolkit-version-guard", "hip") == "wrong") == is_wrong


@pytest.mark.parametrize(("test", "is_wrong"), [("__CUDA_ARCH__ >= 700", False), ("1", True)])
def test_nothing_is_lost_with_a_field_that_only_nvidia_has(scan, test, is_wrong):
    code = f"struct Barrier {{\n#if {test}\n  unsigned mask;\n#endif\n"
    code += "  __device__ void start(int row) {\n#if __CUDA_ARCH__ >= 700\n"
    code += "    mask = 0xff << row;\n#endif\n  }\n};\n"
    code += "__global__ void k(Barrier *b) { b->start(threadIdx.y); }\n"
    found = [f.effects.get("hip") for f in scan(code).findings if f.rule == "cuda-arch-guard"]
    assert ("wrong" in found) == is_wrong


def test_a_type_may_have_the_name_of_a_shared_array(scan):
    code = "__global__ void k(int n) {\n  __shared__ int tile[4];\n  { tile other; }\n"
    result = scan(f"{code}  if (threadIdx.x > n) return;\n  __syncthreads();\n}}\n")
    assert effect(result, "divergent-barrier", "sycl") == "wrong"


@pytest.mark.parametrize(
    ("test", "runs"),
    [
        ("kind == 'b'", False),
        ("kind != 'b'", True),
        ("kind - ' ' == 65", True),
        (r"'\n' == 10 && '\x41' == 'A' && '\101' == 65 && '\\' == 92 && !'\0'", True),
        (r"'\'' == '\t'", False),
    ],
)
def test_a_character_has_its_own_value(scan, test, runs):
    body = f"const char kind = 'a';\nif ({test}) {{ unsigned m = __ballot(*v); *v = m; }}"
    result = scan(f"__global__ void k(int *v) {{\n{body}\n}}")
    assert any(each.rule == "ballot-truncated" for each in result.findings) is runs


def test_a_space_is_no_warp_width(scan):
    body = "*v = __shfl_xor(*v, 1); if (threadIdx.x % ' ' == 0) v[1] = ' ';"
    result = scan(f"__global__ void k(int *v) {{ {body} }}")
    assert not [each for each in result.findings if each.category == "warp-size"]


NO_FAULTS = {
    "spin-lock": """void wait(Node *node, Thread &thread) {
      cudaDeviceSynchronize();
      while (node->lock.test_and_set()) thread.turns[thread.threadIdx]++;
    }""",
    "divergent-barrier": """__global__ void k(int *v, int n) {
      for (int i = threadIdx.x; i < n; i += blockDim.x) {
        if (i >= n) return;
        v[i] = 0;
      }
      __syncthreads();
    }""",
    "unsynced-shared-exchange": """__global__ void k(int *v, int rows, int row) {
      extern __shared__ int s[];
      for (int j = 0; j < rows; ++j) s[threadIdx.x + j * row] = v[j];
      if (threadIdx.x == 0)
        for (int j = 0; j < rows; ++j) v[j] = s[j * row];
    }""",
    "capability-test": """template <int N> __global__ void k(int *v) { v[N] = 0; }
    void run(int *v, const cudaDeviceProp &p) {
      if (p.major == 8) k<64><<<1, 256>>>(v); else k<128><<<1, 256>>>(v);
    }""",
    "device-heap": """struct Grid { int *data; __host__ __device__ ~Grid() { delete[] data; } };
    __global__ void k(Grid *grid) { grid->data[0] = 1; }""",
}


@pytest.mark.parametrize("rule", NO_FAULTS)
def test_a_look_alike_is_no_confident_fault(scan, rule):
    found = [f for f in scan(NO_FAULTS[rule]).findings if f.rule == rule and f.confidence != "low"]
    assert not {"wrong", "blocked"} & {each for f in found for each in f.effects.values()}


@pytest.mark.parametrize(
    ("body", "is_value"),
    [
        ("#x", False),
        ("std::string(QUOTE(x))", False),
        ("JOIN(version_, x)", False),
        ("(x / 1000)", True),
        ('printf("%s=%d", #x, x)', True),
        ("(name = #x, value = x)", True),
    ],
)
def test_a_macro_s_body_says_whether_a_version_is_used_as_a_value(scan, body, is_value):
    code = f"#define QUOTE(x) #x\n#define JOIN(a, b) a##b\n#define STRIDE(x) {body}\n"
    result = scan(f"{code}void show() {{ use(STRIDE(CUDART_VERSION)); }}\n")
    assert any(each.rule == "toolkit-macro-in-code" for each in result.findings) == is_value


def test_a_version_in_the_name_of_a_namespace_is_no_value(scan):
    code = "#define BEGIN inline namespace NAME(V, __CUDA_ARCH_LIST__) {\n"
    assert scan(f"{code}BEGIN\n__global__ void k() {{}}\n}}\n").findings == ()


def test_a_copy_of_thrust_is_no_user_of_thrust(scan):
    flags = "THRUST_NAMESPACE_BEGIN\ntemplate <class T> void flag(T a) { thrust::sort(a, a); }\n"
    result = scan(
        {
            "lib/thrust/version.h": "#define THRUST_NAMESPACE_BEGIN namespace thrust {\n",
            "lib/thrust/flags.h": f'#include "version.h"\n{flags}',
            "main.cu": "#include <thrust/flags.h>\nvoid run(int *v) { thrust::reduce(v, v); }\n",
        }
    )
    assert {f.location.file for f in result.findings if f.rule == "library-call"} == {"main.cu"}
