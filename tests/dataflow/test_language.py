"""The interpreter reads C++ as a compiler does, in the forms that carry no single value."""

import pytest
from spellings import rules_in_each

LEADER = """__global__ void k@(int *v%s) {
  int job = 0;
  %s job = atomicAdd(v, 1);
  v[threadIdx.x] = __shfl_sync(~0ull, job, 0);
}
"""
TREE = """__global__ void k@(float2 *v) {
  float2 s = v[threadIdx.x];
  %s
  if (threadIdx.x %% warpSize == 0) v[blockIdx.x] = s;
}
"""
STEP = "s.x += __shfl_down_sync(~0ull, s.x, d);"
BY_ARGUMENT = LEADER % (", int w", "if (threadIdx.x % w == 0)")
BY_TEMPLATE = "template <int W> " + LEADER % ("", "if (threadIdx.x % W == 0)")
SWAPPED = """struct Pair@ {
  int w, other;
  __device__ Pair@(int x) : w(x) {}
  __device__ Pair@(int x, int y) : w(y), other(x) {}
};
__device__ int lane@(Pair@ p) { return threadIdx.x % p.w; }"""
STRIDE = "#define EACH@(i, n) for (int i = threadIdx.x; i < (n); i += blockDim.x)\n"
BARRIER = "__global__ void k@(int *v, int n) { %s }\n"


def leader(head, before=""):
    return f"{before}\n{LEADER % ('', head)}"


MIXED = {
    "operators as words": leader("if (not (threadIdx.x bitand 31) and v)"),
    "digits": leader("if (threadIdx.x % std::numeric_limits<unsigned>::digits == 0)"),
    "power by a loop": leader(
        "if (threadIdx.x % power@(5) == 0)",
        "constexpr int power@(int n) { int r = 1; while (n--) r *= 2; return r; }",
    ),
    "length of an array": leader(
        "char lanes[32]; if (lane@(lanes) == 0)",
        "template <int N> __device__ int lane@(char (&)[N]) { return threadIdx.x % N; }",
    ),
    "macro for a branch": leader("IF_LANE@(0)", "#define IF_LANE@(i) if (threadIdx.x % 32 == i)"),
    "CUDA's maker beside an overload": leader(
        "if (make_int2(threadIdx.x).y == 0)",
        "__device__ int2 make_int2(int i) { return make_int2(i / 32, i % 32); }",
    ),
    "enumerator after a hexadecimal one": leader(
        "if (threadIdx.x % W@ == 0)", "enum { M@ = 0x1f, W@ };"
    ),
    "clamp": leader("if (threadIdx.x % std::clamp(256, 1, 32) == 0)"),
    "method outside its template": leader(
        "if (Rank@<32>().lane() == 0)",
        "template <int W> struct Rank@ { __device__ int lane(); };\n"
        "template <int N> __device__ int Rank@<N>::lane() { return threadIdx.x % N; }",
    ),
    "number to a constructor": leader("if (lane@(32) == 0)", SWAPPED),
    "list to a constructor": leader("if (lane@({warpSize, 32}) == 0)", SWAPPED),
    "fields of a vector": TREE % f"for (int d = 16; d; d /= 2) {STEP}",
    "macro for a loop": "#define STEPS@(i) for (int i = 16; i; i /= 2)\n"
    + TREE % f"STEPS@(d) {{ {STEP} }}",
    "choice on the host": BY_ARGUMENT
    + "void run@(int *v, bool big) { k@<<<1, 256>>>(v, big ? 32 : 16); }",
}
NOT_MIXED = {
    "choice by vendor": BY_ARGUMENT
    + "void run@(int *v, bool amd) { k@<<<1, 256>>>(v, amd ? 64 : 32); }",
    "dispatch on the width": BY_TEMPLATE
    + """void run@(int *v, const Device &d) {
      if (d.warp_size == 64) k@<64><<<1, 256>>>(v); else k@<32><<<1, 256>>>(v);
    }""",
    "list to a constructor, swapped": leader("if (lane@({32, warpSize}) == 0)", SWAPPED),
    "reference to unseen code": leader(
        "int w = 32; set@(w); if (threadIdx.x % w == 0)", "__device__ void set@(int &w);"
    ),
    "static that is written": leader("static int w = 32; w = warpSize; if (threadIdx.x % w == 0)"),
}
DIVERGENT = {
    "braces": STRIDE + BARRIER % "EACH@(i, n) { __syncthreads(); }",
    "no braces": STRIDE + BARRIER % "EACH@(i, n) __syncthreads();",
    "through a second macro": f"{STRIDE}#define ALL@(i) EACH@(i, n)\n"
    + BARRIER % "ALL@(i) { __syncthreads(); }",
    "inside itself": STRIDE
    + BARRIER % "EACH@(i, n) { EACH@(j, n) { v[j] = i; } __syncthreads(); }",
}
NOT_DIVERGENT = {
    "after the body": STRIDE + BARRIER % "EACH@(i, n) { v[i] = 0; } __syncthreads();",
    "after a semicolon": STRIDE + BARRIER % "EACH@(i, n); __syncthreads();",
    "after a whole statement": "#define CLEAR@(i) if (threadIdx.x < i) v[i] = 0;\n"
    + BARRIER % "CLEAR@(n)\n __syncthreads();",
}


@pytest.mark.parametrize(
    ("rule", "faults", "twins"),
    [("warp-size-mixed", MIXED, NOT_MIXED), ("divergent-barrier", DIVERGENT, NOT_DIVERGENT)],
    ids=["widths", "barriers"],
)
def test_only_the_faults_are_found(scan, rule, faults, twins):
    found = rules_in_each(scan, faults | twins)
    assert {name for name, rules in found.items() if rule in rules} == set(faults)


def test_a_loop_from_a_macro_is_reported_at_each_use(scan):
    kernels = (BARRIER.replace("@", n) % "EACH(i, n) { __syncthreads(); }" for n in "12")
    result = scan(STRIDE.replace("@", "") + "".join(kernels))
    found = [each for each in result.findings if each.rule == "divergent-barrier"]
    assert [each.location.line for each in found] == [2, 3]


@pytest.mark.parametrize(
    ("helper", "use"),
    [
        ("template <class T> struct Shared { __device__ operator T *() { %s } };", "Shared<T>()"),
        (
            "template <class T> struct Shared;\n"
            "template <> struct Shared<float> { __device__ float *get() { %s } };\n"
            "template <> struct Shared<int> { __device__ int *get() { %s } };",
            "Shared<T>().get()",
        ),
    ],
)
def test_shared_memory_comes_through_a_class(scan, helper, use):
    code = helper.replace("%s", "extern __shared__ float raw[]; return raw;")
    result = scan(f"""{code}
    template <class T> __global__ void k(T *v) {{
      T *s = {use};
      s[threadIdx.x] = v[threadIdx.x];
      v[threadIdx.x] = s[threadIdx.x + 1];
    }}""")
    assert "unsynced-shared-exchange" in {each.rule for each in result.findings}


@pytest.mark.parametrize("head", ["for (; d >= 32;)", "while (d >= 32)"])
def test_a_barrier_orders_each_turn_of_a_loop_with_no_step(scan, head):
    result = scan(f"""__global__ void k(int *v) {{
      extern __shared__ int s[];
      int t = threadIdx.x, d = blockDim.x / 2;
      {head} {{ __syncthreads(); if (t < d) s[t] += s[t + d]; d /= 2; }}
    }}""")
    assert "warp-synchronous" not in {each.rule for each in result.findings}


@pytest.mark.parametrize(
    ("before", "declared"),
    [
        ("typedef float Row[128];", "Row s[80]"),
        ("template <int N> using Tile = float[N][128];", "Tile<80> s"),
        ("struct A { float a[10000]; }; struct B : A { float b[240]; };", "B s"),
    ],
)
def test_the_size_of_shared_memory_comes_from_its_whole_type(scan, before, declared):
    result = scan(f"{before}\n__global__ void k(void **p) {{ __shared__ {declared}; *p = &s; }}")
    (found,) = (each for each in result.findings if each.rule == "shared-capacity")
    assert "40,960 bytes" in found.message


def test_a_store_in_ptx_uses_its_value(scan):
    result = scan("""__device__ void put(unsigned *to, unsigned bits) {
      asm volatile("st.global.u32 [%0], %1;" :: "l"(to), "r"(bits));
    }
    __global__ void pack(unsigned *words, float *x) {
      unsigned bits = __ballot_sync(~0u, x[threadIdx.x] > 0);
      if (threadIdx.x % warpSize == 0) put(words + threadIdx.x / warpSize, bits);
    }""")
    assert "ballot-truncated" in [each.rule for each in result.findings]
