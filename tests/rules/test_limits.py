"""Shared memory, blocks and grids against the targets' limits."""

import pytest
from marked import of_rules, only, related_lines, wanted

DYNAMIC = "__global__ void k(float *v) { extern __shared__ float s[]; v[0] = s[0]; }\n"
STAGE = "template <class T, int N> struct Stage { T a[N][100], b[N * 100]; };\n"
LIMIT = "cudaFuncAttributeMaxDynamicSharedMemorySize"


@pytest.mark.parametrize(
    ("code", "total"),
    [
        ("__global__ void k() { __shared__ float a[5000], b[50][100]; }", 40_000),
        ("typedef double R; enum { N = 5000 }; __global__ void k() { __shared__ R a[N]; }", 40_000),
        ("struct P { float x[9], y; }; __global__ void k() { __shared__ P a[1000]; }", 40_000),
        (
            "__device__ void f() { __shared__ int a[5000]; }"
            "__global__ void k() { __shared__ int b[5000]; f(); f(); }",
            40_000,
        ),
        (
            "template <class T, int N> __global__ void k() { __shared__ T a[N]; }"
            "void run() { k<double, 5000><<<1, 1>>>(); k<char, 9000><<<1, 1>>>(); }",
            40_000,
        ),
        (
            "template <int N> __device__ void f() { __shared__ int a[N]; }"
            "__global__ void k() { f<10000>(); } __global__ void small() { f<8>(); }",
            40_000,
        ),
        (
            "__global__ void k() { __shared__ int a[5000]; extern __shared__ int b[]; }"
            "void run() { size_t n = 5000 * sizeof(int); k<<<1, 1, n>>>(); }",
            40_000,
        ),
        (
            DYNAMIC + "void run(void **a) { cudaLaunchKernel((void *)k, 1, 1, a, 40 << 10, 0); }",
            40_960,
        ),
        (
            STAGE + "__global__ void k() { __shared__ Stage<float, 50> s; }"
            "__global__ void small() { __shared__ Stage<char, 2> s; }",
            40_000,
        ),
        (
            STAGE + "template <int N> struct Both { Stage<int, N> one; Stage<short, N> two; };"
            "template <int N> __global__ void k() { __shared__ Both<N> s; }"
            "void run() { k<30><<<1, 1>>>(); }",
            36_000,
        ),
        (DYNAMIC + "void go(int n) { k<<<1, 1, n * 4>>>(0); } void run() { go(9000); }", 36_000),
        (DYNAMIC + f"void run() {{ cudaFuncSetAttribute(k, {LIMIT}, 96 * 1024); }}", 98_304),
    ],
)
def test_the_sum(scan, code, total):
    finding = only(scan(code), "shared-capacity")
    assert (finding.facts["bytes"], finding.kernels) == (total, ("main.cu::k",))
    assert finding.effects == ({"hip": "blocked"} if total > 65_536 else {}) | {"metal": "blocked"}


@pytest.mark.parametrize(
    "code",
    [
        "__global__ void k() { __shared__ float a[8192]; }",
        "__global__ void j() { __shared__ int a[5000]; }"
        "__global__ void k() { __shared__ int a[5000]; }",
        "__global__ void k() {\n#if BIG\n__shared__ int a[8000];\n#else\n"
        "__shared__ int a[4000];\n#endif\n}",
        DYNAMIC + "void run() { k<<<1, 1, 1024>>>(0); }",
        DYNAMIC + "void run(int n) { k<<<1, n, 2 * n * sizeof(float)>>>(0); }",
        DYNAMIC + "template <class T> void run(dim3 b) { k<<<1, b, (b.x + 1) * sizeof(T)>>>(0); }",
        "__global__ void k() {} void run(int n) { k<<<1, 1, n>>>(); }",
    ],
)
def test_what_fits(scan, code):
    assert not of_rules(scan(code), {"shared-capacity", "shared-opt-in"})


def test_a_size_for_each_target(scan):
    sizes = "#ifdef USE_ROCM\n#define KB 64\n#else\n#define KB 96\n#endif\n"
    result = scan(sizes + DYNAMIC + "void run() { k<<<1, 1, KB * 1024>>>(0); }")
    assert only(result, "shared-capacity").effects == {"metal": "blocked"}


def test_a_size_that_is_not_constant_is_shown(scan):
    result = scan(
        DYNAMIC + "void run(int n) {\nint b = (n + 1) * sizeof(float);\nk<<<1, 1, b>>>(0); }"
    )
    finding = only(result, "shared-capacity")
    assert "`(n + 1) * sizeof(float)`" in finding.message
    assert (finding.confidence, finding.effects) == ("low", {"metal": "manual"})
    assert set(related_lines(finding)) == {3}


@pytest.mark.parametrize("size", ["n * 512", "65536"])
@pytest.mark.parametrize(
    "opt_in",
    [
        f"void run(int n) {{ cudaFuncSetAttribute((const void *)k, {LIMIT}, SIZE); }}",
        f"void run(int n) {{ auto f = &k; auto a = {LIMIT}; cudaFuncSetAttribute(f, a, SIZE); }}",
        f"#define RAISE(f, b) cudaFuncSetAttribute(f, {LIMIT}, b)\n"
        "void run(int n) { RAISE(k, SIZE); }",
        f"#define SET cudaFuncSetAttribute\nvoid run(int n) {{ SET(k, {LIMIT}, SIZE); }}",
        f"template <class F> void raise(F f, int b) {{ cudaFuncSetAttribute(f, {LIMIT}, b); }}\n"
        "#define RAISE(f, b) raise(f, b)\nvoid run(int n) { RAISE(k, SIZE); }",
    ],
)
def test_an_opt_in_makes_its_kernel_hand_tuned(scan, opt_in, size):
    code = "__global__ void k() {}\n__global__ void other() {}\n" + opt_in.replace("SIZE", size)
    result = scan(code)
    assert [kernel.name for kernel in result.kernels if kernel.hand_tuned_shared] == ["k"]
    rule = "shared-capacity" if size.isdigit() else "shared-opt-in"
    assert of_rules(result, {"shared-capacity", "shared-opt-in"}) == {(code.count("\n") + 1, rule)}
    assert only(result, rule).kernels == ("main.cu::k",)


@pytest.mark.parametrize(("size", "rule"), [("n", "shared-opt-in"), ("99000", "shared-capacity")])
def test_an_opt_in_that_a_port_leaves_out(scan, size, rule):
    macro = f"#ifndef USE_ROCM\n#define RAISE(f, b) cudaFuncSetAttribute(f, {LIMIT}, b)\n#endif\n"
    finding = only(scan(macro + DYNAMIC + f"void run(int n) {{ RAISE(k, {size}); }}"), rule)
    assert ("hip" in finding.effects, finding.effects["metal"]) == (False, "blocked")


CASES = {
    "launch bounds": """
#define BOUNDS __launch_bounds__(256, 2) // launch-bounds-occupancy
#define FIT(...) __launch_bounds__(__VA_ARGS__) // launch-bounds-occupancy
#define MOST(...) __launch_bounds__(__VA_ARGS__)
#define KERNEL(n) __global__ void __launch_bounds__(128, n) // launch-bounds-occupancy
__global__ void BOUNDS a() {}
__global__ void FIT(128, 4) b() {}
__global__ void MOST(128) c() {}
KERNEL(3) d() {}
template <int N> __launch_bounds__(64, N) __global__ void e() {} // launch-bounds-occupancy
__global__ void __launch_bounds__(128, 1) f() {}
__global__ __launch_bounds__(max(64, 128)) void g() {}
""",
    "launch bounds that a port has tuned": """
#ifdef __HIP_PLATFORM_AMD__
#define RESIDENT 2
#else
#define RESIDENT 8
#endif
__global__ void __launch_bounds__(128, RESIDENT) a() {}
""",
    "blocks": """
__global__ void k() {}
const int kSide = 32;
void a() { dim3 block(kSide, kSide); k<<<1, block>>>(); } // block-size
void b() { dim3 block; block.x = 64; block.y = 16; k<<<1, block>>>(); } // block-size
void c(dim3 block) { k<<<1, block>>>(); } // block-size
void d() { c({8, 8, 16}); }
void e() { dim3 block(32, 32); block.y = 4; k<<<1, block>>>(); }
void f(int n) { k<<<1, dim3(32, n)>>>(); k<<<1, n>>>(); }
void g(bool wide) { k<<<1, dim3(wide ? 128 : 8, wide ? 2 : 32)>>>(); }
""",
    "grids": """
__global__ void k() {}
#define CEIL(a, b) (((a) + (b) - 1) / (b))
void a() { size_t n = 5ull << 30; k<<<CEIL(n, 256), 256>>>(); } // grid-size
void b() { dim3 grid(1u << 24); k<<<grid, dim3(256)>>>(); } // grid-size
void c(int n) { k<<<1 << 20, 256>>>(); k<<<CEIL(n, 256), 256>>>(); }
""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    rules = {"launch-bounds-occupancy", "block-size", "grid-size"}
    assert of_rules(scan(code), rules) == wanted(code)


def test_a_block_counted_in_warps_outgrows_the_limit_on_64_lanes(scan):
    result = scan("""#ifdef USE_ROCM
#define WARP 64
#else
#define WARP 32
#endif
__global__ void k() {}
void run() { k<<<1, dim3(WARP, 32)>>>(); }""")
    found = {(f.confidence, *f.effects.items()) for f in result.findings if f.rule == "block-size"}
    assert found == {("high", ("hip", "blocked")), ("low", ("metal", "manual"))}


def test_a_specialised_class_template_has_no_known_size(scan):
    code = STAGE + (
        "template <int N> struct Stage<float, N> { float a; };\n"
        "__global__ void k() { __shared__ Stage<float, 50> s; }\n"
    )
    assert not of_rules(scan(code), {"shared-capacity"})
