"""A kernel's profile is taken through all that it reaches, and nothing else."""

import pytest

SWAP = "__device__ int swap_lanes(int v) { return __shfl_xor_sync(~0u, v, 1); }\n"
REACHES = {
    "call": "__device__ int f(int v) { return swap_lanes(v); }\nKERNEL { v[0] = f(1); }",
    "macro": "#define SWAP(v) swap_lanes(v)\nKERNEL { v[0] = SWAP(1); }",
    "template argument": (
        "template <int (*F)(int)> __device__ int apply(int v) { return F(v); }\n"
        "KERNEL { v[0] = apply<swap_lanes>(1); }"
    ),
    "method": (
        "struct W { __device__ int go(int v) { return swap_lanes(v); } };\n"
        "KERNEL { W w; v[0] = w.go(1); }"
    ),
    "method defined outside": (
        "struct W { __device__ int go(int v); };\n"
        "__device__ int W::go(int v) { return swap_lanes(v); }\nKERNEL { W w; v[0] = w.go(1); }"
    ),
    "free operator": (
        "struct W { int v; };\n__device__ int operator+(W a, W b) { return swap_lanes(a.v); }\n"
        "KERNEL { W w; v[0] = w + w; }"
    ),
    "base class": (
        "struct B { __device__ int go(int v) { return swap_lanes(v); } };\nstruct D : B {};\n"
        "KERNEL { v[0] = D().go(1); }"
    ),
    "alias of the same name": (
        "template <class T> struct W { __device__ T go(T v) { return swap_lanes(v); } };\n"
        "struct Outer { using W = W<int>; __device__ int run() { W w; return w.go(1); } };\n"
        "KERNEL { v[0] = Outer().run(); }"
    ),
    "functor from the launch": (
        "struct Op { __device__ int operator()(int v) { return swap_lanes(v); } };\n"
        "template <class F> __global__ void k(int *v, F f) { v[0] = f(1); }\n"
        "void run(int *v) { k<<<1, 1>>>(v, Op()); }"
    ),
    "traits from the launch": (
        "struct W { static __device__ int go(int v) { return swap_lanes(v); } };\n"
        "struct Traits { using Worker = W; };\n"
        "template <class T> __global__ void k(int *v) { v[0] = T::Worker::go(1); }\n"
        "void run(int *v) { using Chosen = Traits; k<Chosen><<<1, 1>>>(v); }"
    ),
}
STAYS_APART = {
    "unused helper": "KERNEL { v[0] = 1; }",
    "local of the same name": "KERNEL { int swap_lanes = 2; v[0] = swap_lanes; }",
    "object of the same name": "KERNEL { Counter swap_lanes(v, 1); swap_lanes(2); }",
    "template parameter of the same name": (
        "template <int swap_lanes> struct W { __device__ int get() { return swap_lanes(); } };\n"
        "KERNEL { W<1> w; v[0] = w.get(); }"
    ),
    "unused method": (
        "struct W { __device__ int go(int v) { return swap_lanes(v); }\n"
        "  __device__ int one() { return 1; } };\nKERNEL { W w; v[0] = w.one(); }"
    ),
    "another class's method": (
        "struct A { __device__ int go() { return swap_lanes(1); } };\n"
        "struct B { __device__ int go() { return 1; } };\nKERNEL { B b; v[0] = b.go(); }"
    ),
    "another namespace": (
        "namespace a { __device__ int f() { return swap_lanes(1); } }\n"
        "namespace b { __device__ int f() { return 1; } }\nKERNEL { v[0] = b::f(); }"
    ),
}


def profile(scan, code):
    (kernel,) = scan(SWAP + code.replace("KERNEL", "__global__ void k(int *v)")).kernels
    return kernel


@pytest.mark.parametrize("way", REACHES)
def test_reaches(scan, way):
    assert profile(scan, REACHES[way]).warp_intrinsics


@pytest.mark.parametrize("way", STAYS_APART)
def test_stays_apart(scan, way):
    assert not profile(scan, STAYS_APART[way]).warp_intrinsics


def test_unreached_device_code_is_still_flagged(scan):
    (finding,) = [f for f in scan(SWAP).findings if f.rule == "warp-intrinsic"]
    assert finding.kernels == ()


def test_a_call_through_an_unknown_type_is_a_blind_spot(scan):
    result = scan("template <class Op> __global__ void k(Op op) { op(); }\n")
    assert [spot.kind for spot in result.coverage.blind_spots] == ["template-call"]


def test_vendored_code_is_judged_only_where_it_is_reached(scan):
    result = scan({
        "third_party/lib.cuh": SWAP + "__device__ void idle() { __syncwarp(); }\n",
        "main.cu": '#include "lib.cuh"\n__global__ void k(int *v) { v[0] = swap_lanes(1); }\n',
    })  # fmt: skip
    assert {f.location.line for f in result.findings if f.rule == "warp-intrinsic"} == {1}


@pytest.mark.parametrize(
    ("declaration", "is_tuned"),
    [
        ("__shared__ int s;", False),
        ("__shared__ int s[32];", False),
        ("__shared__ int s[THREADS / warpSize];", False),
        ("__shared__ int s[33];", True),
        ("__shared__ int s[2][2];", True),
        ("extern __shared__ __align__(16) char s[];", True),
        ("SHARED float s[64];", True),
        ("__shared__ typename cub::BlockReduce<int, 128>::TempStorage s;", True),
    ],
)
def test_hand_tuned_shared_memory(scan, declaration, is_tuned):
    (kernel,) = scan(f"#define SHARED __shared__\n__global__ void k() {{ {declaration} }}").kernels
    assert (kernel.shared_memory, kernel.hand_tuned_shared) == (True, is_tuned)


def test_a_header_does_not_reach_its_includers_namesake_of_a_local(scan):
    result = scan({
        "lib.cuh": "template <class T> __device__ T add(T v) { Sum<T> reduce; return reduce(v); }\n"
                   "__global__ void k(int *v) { v[0] = add(1); }\n",
        "app.cu": '#include "lib.cuh"\n'
                  "__device__ int reduce(int v) { return __shfl_xor_sync(~0u, v, 1); }\n",
    })  # fmt: skip
    assert not result.kernels[0].warp_intrinsics
