"""Sizes of shared memory, blocks and grids are judged for each launch, however they are spelled."""

import pytest
from marked import of_rules, only, wanted

DYNAMIC = "__global__ void k(float *v) { extern __shared__ float s[]; v[0] = s[0]; }\n"
LIMIT = "cudaFuncAttributeMaxDynamicSharedMemorySize"
CAPACITY = {"shared-capacity", "shared-opt-in"}
#: Ways to give `n` the value VALUE where USE stands.
SPELLINGS = [
    "void run() { size_t n; n = VALUE; USE; }",
    "void run() { size_t n = VALUE / 4; n *= 4; USE; }",
    "struct C { size_t n; }; void run() { C c; c.n = VALUE; size_t n = c.n; USE; }",
    "void pick(size_t &n) { n = VALUE; } void run() { size_t n = 1; pick(n); USE; }",
    "void pick(size_t *n) { *n = VALUE; } void run() { size_t n; pick(&n); USE; }",
    "size_t pick() {" + " assert(true);\n" * 30 + "return VALUE; }"
    "void run() { auto n = pick(); USE; }",
    "void go(size_t n) { USE; } void run() { go(8); go(VALUE); }",
    "void go(size_t m) { size_t n = m * 4; USE; } void on(size_t m) { go(m); }"
    "void run() { on(VALUE / 4); }",
    "void go(size_t n) { USE; } void on(size_t m) { go(m * 4); } void run() { on(VALUE / 4); }",
    "void run(bool wide) { size_t n = 8; if (wide) n = VALUE; USE; }",
    "void run() { auto go = [&]<size_t n>() { USE; }; go.template operator()<VALUE>(); }",
]  # fmt: skip


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("use", "rule", "fact", "value"),
    [
        ("k<<<1, 1, n>>>(0)", "shared-capacity", "bytes", 40_000),
        (f"cudaFuncSetAttribute(k, {LIMIT}, n)", "shared-capacity", "bytes", 80_000),
        ("k<<<1, n>>>(0)", "block-size", "threads", 1024),
        ("k<<<n, 256>>>(0)", "grid-size", "x", 1 << 25),
    ],
    ids=["launch", "opt-in", "block", "grid"],
)
def test_no_spelling_hides_a_size(scan, spelling, use, rule, fact, value):
    result = scan(DYNAMIC + spelling.replace("USE", use).replace("VALUE", str(value)))
    assert only(result, rule).facts[fact] == value
    assert not of_rules(result, {"shared-opt-in"})


def test_an_array_has_the_size_of_one_instance(scan):
    result = scan(
        "template <int M, int N> __global__ void k() { __shared__ float t[M * N]; }\n"
        "void run() { k<256, 4><<<1, 1>>>(); k<4, 256><<<1, 1>>>(); }"
    )
    assert "1024 elements" in only(result, "shared-memory").message
    assert not of_rules(result, CAPACITY)


BOTH = "template <int N> __global__ void k() { __shared__ char a[N]; extern __shared__ char b[]; }"


@pytest.mark.parametrize(
    "code",
    [
        BOTH + "void run() { k<30000><<<1, 1, 64>>>(); k<64><<<1, 1, 30000>>>(); }",
        BOTH + "template <int N> void go(int n) { k<N><<<1, 1, n>>>(); }"
        "void run() { go<30000>(64); go<64>(30000); }",
        BOTH + f"void run() {{ cudaFuncSetAttribute(k<64>, {LIMIT}, 30000);"
        "k<30000><<<1, 1, 64>>>(); k<64><<<1, 1, 30000>>>(); }",
        DYNAMIC + "void go(int a, int b) { k<<<1, dim3(a, b), a * b * 64>>>(0); }"
        "void run() { go(64, 2); go(2, 64); }",
        DYNAMIC + "void go(int g, int b) { k<<<g, b>>>(0); }"
        "void run() { go(1 << 26, 8); go(8, 256); }",
        "template <bool B> __global__ void k() { if constexpr (B) { __shared__ int a[9000]; } }"
        "void run() { k<false><<<1, 1>>>(); }",
    ],
)
def test_values_of_different_launches_never_meet(scan, code):
    assert not of_rules(scan(code), {*CAPACITY, "block-size", "grid-size"})


def test_a_local_may_be_called_block_dim(scan):
    host = "void run() { dim3 blockDim; blockDim.x = blockDim.y = 32; k<<<1, blockDim>>>(0); }"
    assert only(scan(DYNAMIC + host), "block-size").facts["threads"] == 1024


def test_a_wrapper_that_launches_in_two_ways(scan):
    code = """struct Sizes { int bytes; };
template <class F> void launch(F f, Sizes s, bool late) {
  if (late) { cudaLaunchKernelEx(configured(s), f); return; }
  f<<<1, 1, s.bytes>>>(0);
}
void run(bool late) { launch(k, Sizes{40000}, late); }"""
    found = [f.facts for f in scan(DYNAMIC + code).findings if f.rule == "shared-capacity"]
    assert [each.get("bytes") for each in found] == [40_000]


def test_an_instance_of_unknown_size_may_be_a_tile(scan):
    code = """template <int N> __global__ void k() { __shared__ int s[N]; }
void run() { k<8><<<1, 1>>>(); k<library::kRows><<<1, 1>>>(); }"""
    assert scan(code).kernels[0].hand_tuned_shared


def test_a_wrapper_is_entered_however_long_its_caller_is(scan):
    code = (
        "template <class F> void launch(F f, int n) { f<<<1, n>>>(0); }"
        f"void run() {{ int n = 1024; {'n = n + 1 - 1;' * 1000} launch(k, n); }}"
    )
    assert only(scan(DYNAMIC + code), "block-size").facts["threads"] == 1024


def test_a_finding_stands_where_the_kernel_is_chosen(scan):
    code = """__global__ void k() {}
#define LAUNCH(f, n) f<<<1, n>>>()
template <class F> void launch(F f, int n) { f<<<1, n>>>(); }
#define BOTH(f, n) launch(f, n)
void a() {
  LAUNCH(k, 64);
  LAUNCH(k, 1024); // block-size
}
void b() {
  BOTH(k, 1024); // block-size
  BOTH(k, 64);
}"""
    assert of_rules(scan(code), {"block-size"}) == wanted(code)


@pytest.mark.parametrize(
    ("size", "targets"),
    [
        ("n * 12", set()),
        ("n * (sizeof(int) + 2 * sizeof(glm::vec<3, float>))", {"webgpu"}),
        ("(m < 0 ? 0 : min(m, 100)) * 400", {"webgpu", "metal"}),
        ("m * 4", {"webgpu", "metal", "hip"}),
        ("n * sizeof(typename T::Storage)", {"webgpu", "metal", "hip"}),
    ],
)
def test_a_bounded_opt_in_concerns_the_targets_that_have_less(scan, size, targets):
    host = (
        f"template <class T> void run(int n, int m) {{ int bytes = {size};"
        f"cudaFuncSetAttribute(k, {LIMIT}, bytes); k<<<1, n, bytes>>>(0); }}"
    )
    result = scan(DYNAMIC + host, targets=["hip", "metal", "webgpu"])
    assert {t for f in result.findings if f.rule in CAPACITY for t in f.effects} == targets


def test_an_opt_in_that_a_constant_rules_out(scan):
    host = f"void run() {{ int n = 4096; if (n > 49152) cudaFuncSetAttribute(k, {LIMIT}, n); }}"
    assert not of_rules(scan(DYNAMIC + host), CAPACITY)


LANE_STORES = "int w = threadIdx.x / 32; if (threadIdx.x % 32 == 0) "
PARAMS = "struct P { float pose[16], lens[24]; };"


@pytest.mark.parametrize(
    ("body", "launch", "is_tuned"),
    [
        ("__shared__ float s[256 / 32][21];", "256", False),
        ("constexpr int n = 1024 >> 5; __shared__ float s[3][n];", "1024", False),
        (f"__shared__ float s[8 * 6]; {LANE_STORES} s[w * 6] = 1;", "256", False),
        (f"extern __shared__ float s[]; {LANE_STORES} s[w] = 1;", "n, n / 32 * 4", False),
        (f"extern __shared__ float s[]; {LANE_STORES} s[w * 3] = 1;", "n, n / 32 * 12", False),
        ("__shared__ P s; if (threadIdx.x == 0) s = *p;", "256", False),
        ("__shared__ float s[4][4]; if (threadIdx.x == 0) s[0][0] = 1;", "256", False),
        ("__shared__ float s[256 / 32][32];", "256", True),
        ("__shared__ float s[256 / 32][16]; s[threadIdx.y][threadIdx.x] = 1;", "dim3(16, 8)", True),
        ("extern __shared__ float s[]; s[threadIdx.x] = 1;", "n, n * 4", True),
        (f"extern __shared__ float s[]; {LANE_STORES} s[w] = 1;", "256, n", True),
        ("__shared__ P s; s.lens[threadIdx.x] = 1;", "24", True),
        ("__shared__ float s[4096]; if (threadIdx.x == 0) s[0] = 1;", "256", True),
    ],
)
def test_scratch_and_staged_parameters_are_not_hand_tuned(scan, body, launch, is_tuned):
    host = f"void run(int n) {{ k<<<1, {launch}>>>(0); }}"
    code = f"{PARAMS} __global__ void k(P *p) {{ {body} }} {host}"
    (kernel,) = scan(code).kernels
    assert (kernel.shared_memory, kernel.hand_tuned_shared) == (True, is_tuned)


@pytest.mark.parametrize(
    ("row", "form"),
    [("N + 1", "padding"), ("kRow", "padding"), ("N", "line"), ("N + 3", None)],
)
def test_bank_layouts_with_several_instances(scan, row, form):
    result = scan(
        "template <int N> __global__ void k() {"
        f"constexpr int kPad = 4, kRow = N + kPad; __shared__ float t[8][{row}]; }}"
        "void run() { k<32><<<1, 1>>>(); k<8><<<1, 1>>>(); }"
    )
    found = [f.facts["form"] for f in result.findings if f.rule == "shared-bank-layout"]
    assert found == ([form] if form else [])
