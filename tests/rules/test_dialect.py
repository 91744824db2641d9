"""What nvcc builds and HIP's compiler refuses. Each marked line is an error there, and no other."""

import pytest
from marked import only, related_lines, reported, wanted

SYNTAX = """
#define SCRATCH(name) register float name = 0  // register-keyword
__global__ void idle(float *) {}
__global__ void macro(float *x) { SCRATCH(v); *x = v; }
__device__ int parameter(register int a) { return a; }  // register-keyword
__device__ int member(int registered) { printf("register it"); return registered; }
void opening() { idle << <1, 1>>>(0); }  // spaced-chevrons
void closing() { idle<<<1, 1>> >(0); }  // spaced-chevrons
void spaced_inside(int n) { idle <<< n >> 1, 1 >>> (0); }
__global__ void late() { __shared__ alignas(16) float t[4]; }  // alignas-order
__global__ void later() { __shared__ float alignas(16) t[4]; }  // alignas-order
__global__ void early() { alignas(16) __shared__ float t[4]; __shared__ __align__(16) int u[4]; }
__global__ void constant(const __grid_constant__ int n) {}  // nvidia-attribute
__global__ void __maxnreg__(32) lean() {}  // nvidia-attribute
__global__ void __launch_bounds__(64, 1, 2) clustered() {}  // nvidia-attribute
template <int A, int B> struct Sum { static const int value = A + B; };
__global__ void __launch_bounds__((Sum<32, 32>::value), 1) bounded() {}
void CUDART_CB done(void *) {}  // nvidia-attribute
"""
TEMPLATES = """
struct Plain { using Real = float; static __device__ float make(int) { return 0; } };
template <int N> struct Plan {
  using Real = float;
  template <int M> __device__ float scaled(float v) { return M * v; }
  template <int M> static __device__ float fixed(float v) { return M * v; }
  __device__ float own() { return Plan::Real(1) + this->scaled<2>(1); }
};
template <class P> __device__ float a() { return P::Real(1); }  // dependent-name
template <int N> __device__ float b() { return Plan<N>::Real(1); }  // dependent-name
template <int N> __device__ float c() { using P = Plan<N>; return P::Real(1); }  // dependent-name
template <class P> __device__ float d(P p) { return p.scaled<2>(1); }  // dependent-name
template <int N> __device__ float e(Plan<N> *p) { return p->scaled<2>(1); }  // dependent-name
template <class P> __device__ float f() { return P::fixed<2>(1); }  // dependent-name
template <int N> __device__ float g(Plan<N> p, Plan<1> q) {
  float sum = typename Plan<N>::Real(1) + p.template scaled<2>(1);
  return sum + Plain::Real(1) + Plan<1>::Real(1) + q.scaled<2>(1);
}
template <class P> __device__ float h() { return P::make(1); }
__global__ void all(Plan<1> p, float *x) {
  *x = a<Plain>() + b<1>() + c<1>() + d(p) + e(&p) + f<Plan<1>>() + g(p, p) + h<Plain>() + p.own();
}
"""
INITIALIZERS = """
struct Zeroed { int v; __device__ Zeroed() : v(0) {} };
struct Defaulted { int v = 0; };
struct Holder { Defaulted inner; };
struct Derived : Zeroed {};
struct Optional { int v; __device__ Optional(int x = 0) { v = x; } };
struct Empty {
  int v; static const int n = 2;
  __device__ Empty() {} __device__ Empty(int x) : v(x) {}
};
struct Pointing { Zeroed *p; Pointing() = default; };
__global__ void a() { __shared__ Zeroed s[4]; }  // shared-constructor
__global__ void b() { __shared__ Holder s; }  // shared-constructor
__global__ void c() { __shared__ Derived s; }  // shared-constructor
__global__ void d() { __shared__ Optional s; }  // shared-constructor
__global__ void e() { __shared__ dim3 s; }  // shared-constructor
template <class T> __global__ void f() { __shared__ T s[4]; }  // shared-constructor
void run() { f<Defaulted><<<1, 1>>>(); }
__global__ void g() { __shared__ Empty s; __shared__ Pointing p; __shared__ Zeroed *z; }
__global__ void h() { extern __shared__ Zeroed dynamic[]; }
__device__ void i() { float4 v = {0}; }  // braced-initializer
__device__ void j(float x) { float3 v{x, x}; }  // braced-initializer
__device__ void k() { float2 v = {.x = 1, .y = 2}; }  // braced-initializer
__device__ void l() { float2 v[2] = {0}; }  // braced-initializer
__device__ void m(float2 w) { float2 a = {w}, b = {}; float4 c{0}; float2 d[2] = {{1, 2}, {3, 4}}; }
void n(int rows) { dim3 grid{rows, 1}; }  // braced-initializer
void o(size_t n) { const size_t blocks = n / 2; dim3 grid = {blocks}; }  // braced-initializer
void p(int n, unsigned u) { const int c = 4; dim3 a{c, u}; dim3 b{n / u}; dim3 d(n, n); }
__device__ void q() { uint3 at = threadIdx; }  // index-conversion
void r(dim3 grid) { grid = make_uint3(1, 1, 1); }  // index-conversion
__device__ void s(uint3 u) { dim3 at = threadIdx; uint3 copy = u; }
float t(float x) { return rsqrtf(x); }  // host-math
__device__ float u(float x) { return rsqrtf(x); }
"""
COLLISIONS = """
#include <cuda.h>
#include <cuda_fp16.h>
typedef double Real;
__device__ Real atomicMin(Real *at, Real v) { return v; }  // overload-collision
__device__ size_t atomicAdd(size_t *at, size_t v) { return v; }  // overload-collision
__device__ short atomicAdd(short *at, short v) { return v; }
__device__ float atomicMax(float *at, double v) { return v; }
#if __CUDA_ARCH__ < 600 && !defined(__NVCC__)
__device__ double atomicAdd(double *at, double v) { return v; }  // overload-collision
__device__ __half atomicAdd(__half *at, __half v) { return v; }
__device__ double __shfl_down(double v, unsigned n, int w) { return v; }  // overload-collision
#endif
#ifndef __HIP_PLATFORM_AMD__
__device__ float atomicMin(float *at, float v) { return v; }
#endif
void report(cudaError_t status, const char *where) {}
void report(CUresult status, const char *where) {}  // merged-types
void report(CUresult status, int line) {}
template <class T> struct Traits;
template <> struct Traits<cudaError_t> {};
template <> struct Traits<CUresult> {};  // merged-types
"""
CALLS = """
#include <cstdint>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
struct Pair { int a, b; };
__device__ int4 a(const int4 *p) { return __ldcg(p); }  // missing-overload
__device__ __half b(const __half *p, float *f) { __ldg(f); return __ldcs(p); }
__device__ int c(uint64_t bits) { return __ffsll(bits); }  // missing-overload
__device__ int d(uint64_t bits) { return __ffsll((long long)bits) + __popcll(bits); }
__device__ half2 e(half2 v) { return __hmax2(v, v); }  // missing-overload
__device__ void f(long long *p) { atomicOr(p, 1ll); }  // missing-overload
__device__ void g(cg::thread_block_tile<8> t, Pair v) { t.shfl(v, 0); }  // missing-overload
__device__ void h(cg::thread_block_tile<8> t, Pair v) { t.shfl(v.a, 0); }
void i(cudaEvent_t *e) { cudaEventCreate(e, 0); }  // missing-overload
void j(cudaEvent_t *e, void **v, void *h) { cudaEventCreate(e); cudaHostGetDevicePointer(v, h, 0); }
void k(float **p, void *h) { cudaHostGetDevicePointer(p, h, 0); }  // missing-overload
void l(void *p, cudaMemLocation at) { cudaMemPrefetchAsync(p, 4, at, 0); }  // missing-overload
struct Arena { CUdeviceptr base; };
CUdeviceptr m(Arena a, size_t n) { return a.base + n; }  // device-pointer-integer
void n(CUdeviceptr p) { p += 4; }  // device-pointer-integer
void o(CUdeviceptr p) { size_t bits = p; }  // device-pointer-integer
bool p(CUdeviceptr *all) { CUdeviceptr none = 0; size_t bits = (size_t)all[1]; return all + 1; }
"""
MACROS = """
#define ONLY_TESTED (CUDART_VERSION >= 11000)
#if ONLY_TESTED
int tested() { return 1; }
#else
int tested() { return CUDART_VERSION; }  // toolkit-macro-in-code
#endif
#define MAJOR __CUDACC_VER_MAJOR__  // toolkit-macro-in-code
int major() { return MAJOR; }
#ifdef __CUDA_ARCH__
__device__ int arch() { return __CUDA_ARCH__; }
#endif
#ifdef __DRIVER_TYPES_H__  // header-guard-macro
inline bool is_fine(cudaError_t status) { return status == cudaSuccess; }
#endif
#ifdef __CUDA_RUNTIME_H__
inline int devices() { return 2; }
#else
inline int devices() { return 1; }
#endif
#ifdef CURAND_H_
inline int never_used() { return 0; }
#endif
bool all() { return is_fine(cudaSuccess) && devices(); }
"""
LISTS = """
#include <cuda_fp16.h>
__device__ void cleared(half2 *p) { *p = {}; }  // braced-initializer
__device__ void paired(half2 *p, half h) { p[1] = {h, h}; }  // braced-initializer
__device__ half2 made(half2 *p, half h) { half2 a = {h, h}; *p = {a}; return {h, h}; }
__device__ void zeroed(float4 *p) { *p = {0.f}; }  // braced-initializer
__device__ float3 flat(float a) { return {a, a}; }  // braced-initializer
__device__ float4 whole(float4 *p, float a) { p[0] = {}; p[1] = {a, a, a, a}; return {p[2]}; }
dim3 shape(int n) { return {n, 1, 1}; }  // braced-initializer
void sizes(size_t n) { int a[2] = {n, 1}; }  // braced-initializer
void counts(int n) { unsigned long long a[] = {n + 1}; }  // braced-initializer
void ratios(int n) { const float a[2] = {n, 0.5f}; }  // braced-initializer
void widened(int n, unsigned u, float f) { long a[] = {n, u}; double b[] = {f, 1}; }
void unsigned_too(unsigned u) { unsigned int a[] = {u, u + 1}; const int n = 2; float b[] = {n}; }
"""
SIGNATURES = """
template <int N, int M = 0> __global__ void k(float *p) {}
__device__ int count;
void a() { cudaFuncSetCacheConfig(k<1, 2>, cudaFuncCachePreferL1); }  // missing-overload
void b(cudaFuncAttributes *a) { auto f = &k<2>; cudaFuncGetAttributes(a, f); }
void c(cudaFuncAttributes *a) { cudaFuncGetAttributes(a, (const void *)k<2>); }
void d(cudaFuncAttributes *a) { const void *f = (void *)k<2>; cudaFuncGetAttributes(a, f); }
template <class K> void e(K f, void **p) { cudaLaunchKernel(f, 1, 1, p); }
void f(void **p) { e(k<3>, p); cudaLaunchCooperativeKernel(k<3>, 1, 1, p, 0, 0); }
void g(void **p) { cudaLaunchCooperativeKernel(k<3>, 1, 1, p); }  // missing-overload
void h(int *n) { cudaMemcpyToSymbolAsync(count, n, 4); }  // missing-overload
void i(int *n) { cudaMemcpyToSymbolAsync(count, n, 4, 0, cudaMemcpyHostToDevice); }
__device__ void turn(float x) { float s, c; sincos(x, &s, &c); }  // missing-overload
__device__ void wide(float x) { double s, c; sincos(x, &s, &c); }
#if CUDART_VERSION < 3000
struct double3 { double x, y, z; };  // overload-collision
#endif
"""
EXTENSIONS = """
namespace cg = cooperative_groups;
struct Cell { short a; float b; };
struct Span { int *at; unsigned n; };
struct Made { short a, b; __device__ Made(int a, int b) {} };
struct Mine { int num_blocks, memoryType; };
__global__ void field(int n) { Cell c = {n, 1.0f}; }  // braced-initializer
__global__ void later(int *p, int n) { Span s = {p, n}; }  // braced-initializer
__device__ void fits(int *p, unsigned n, short h) { Span s = {p, n}; Cell c = {h, 2}; }
__global__ void built(int n) { Made m = {n, n}; }
__global__ void bytes(int n) { char v[2] = {n, 0}; }  // braced-initializer
__global__ void both() { __device__ __shared__ int s[2]; }  // language-extension
__global__ void kept(int *p) { static __device__ __shared__ int s[2]; *p = s[0]; }
__device__ int turned() { __shared__ __device__ int s[2]; return s[0]; }  // language-extension
void open_length(int n) { int v[n + 1] = {0}; }  // language-extension
void fixed_length(int m) { const int n = 4; int v[n] = {0}, w[m]; }
void glued(int64_t n) { printf("%"PRId64, n); }  // language-extension
void spaced(int64_t n) { printf("PRICE %" PRId64, n); }
#define EACH(i) for (int i = 0; i < 4; i++)
__global__ void unrolled(int *p) {
#pragma unroll  // language-extension
  p[0] = 1;
#pragma unroll 4  // language-extension
  if (*p) for (int i = 0; i < 4; i++) p[i] = 0;
#pragma unroll
  // Each of four.
  for (int i = 0; i < 4; i++) p[i] = 0;
#pragma unroll
  do p[0]--; while (*p);
#pragma unroll
  EACH(i) p[i] = 0;
}
struct cudaGraphicsResource *pixels;  // type-tag
struct View { struct cudaGraphicsResource *own; };  // type-tag
void map(struct cudaGraphicsResource **r);  // type-tag
void untagged() { cudaGraphicsResource *r; struct cudaDeviceProp p; }
__global__ void g1(int *p) { auto g = cg::this_grid(); *p = g.num_blocks(); }  // missing-member
__global__ void g2(int *p) { *p = cg::this_grid().block_rank(); }  // missing-member
__global__ void g3(int *p) { *p = cg::this_grid().num_threads(); }  // missing-member
__global__ void g4(int *p) { *p = cg::this_grid().block_index().x; }  // missing-member
__global__ void g5(int *p) { *p = cg::this_grid().dim_blocks().x; }  // missing-member
__global__ void g6(int *p) { *p = cg::this_grid().dim_threads().x; }  // missing-member
__global__ void g7(int *p) { *p = cg::this_grid().thread_index().x; }  // missing-member
__device__ int g8(cg::thread_block b) { return b.num_threads(); }  // missing-member
__device__ int g9(cg::thread_block b) { return b.dim_threads().x; }  // missing-member
__device__ int h1(cg::thread_block b) { return b.thread_index().x + b.size(); }
__device__ int h2(cg::thread_block_tile<16> t) { return t.num_threads(); }  // missing-member
__device__ int h3() { return cg::coalesced_threads().num_threads(); }  // missing-member
int kind(cudaPointerAttributes a) { return a.memoryType; }  // missing-member
template <class P> __global__ void picked(int *p, P *plans) {
  auto plan = plans[cg::this_grid().thread_rank()];
  *p = plan.num_blocks;
}
int quoted(const char *s) { return printf("%s%s", s, "PRId64"); }
__global__ void apart(int *p) { static volatile __device__ __shared__ int s[2]; *p = s[0]; }
__global__ void after(int *p) { __device__ __shared__ static int s[2]; *p = s[0]; }
struct Limits { static constexpr int most = 4; };
void through_object(Limits limits) { int v[limits.most] = {0}; }
struct Either { union { int i; float f; }; int j; float k; };
struct Nested { struct { int a; int b; } in; float w; };
void elided(int i, float f) { Either e = {i, i, f}; Nested n = {i, i, f}; }
int own(Mine m) { return m.num_blocks + m.memoryType; }
"""
SPECIFIERS = """
struct A { int f(); };
__device__ int A::f() { return 1; }  // specifier-mismatch
struct B { __host__ __device__ int f(int); };
__device__ int B::f(int n) { return n; }  // specifier-mismatch
struct C { __host__ int f(); __device__ int f(int); };
int C::f() { return 1; }
__device__ int C::f(int n) { return n; }
struct D { __host__ __device__ constexpr int f(); };
constexpr int D::f() { return 1; }
template <int N> struct E { E() = default; int f(); };
template <> struct E<1> { __host__ __device__ E() {} __device__ int f() { return 1; } };
int one_side();
__device__ int one_side() { return 1; }
int widened(float);
__host__ __device__ int widened(float x) { return x; }  // specifier-mismatch
__host__ __device__
#ifdef _OPENMP
typedef struct { float x, y; } point;
#endif
int set_apart(float);
__host__ __device__ int set_apart(float x) { return x; }
namespace p { namespace detail { __host__ __device__ int twin(int); } }
namespace q { namespace detail { int twin(int n) { return n; } } }
#ifdef WITH_DEVICE_CODE
__host__ __device__ int either(int);
#else
int either(int n) { return n; }
#endif
int overloaded(float);
__host__ __device__ int overloaded(int x) { return x; }
"""
SOURCES = {
    "specifiers": SPECIFIERS,
    "extensions": EXTENSIONS,
    "lists": LISTS,
    "signatures": SIGNATURES,
    "syntax": SYNTAX,
    "templates": TEMPLATES,
    "initializers": INITIALIZERS,
    "collisions": COLLISIONS,
    "calls": CALLS,
    "macros": MACROS,
}
IDLE = "__global__ void idle() {}\n"


def blocked(result):
    """The lines of the category's findings, with those that were folded into them."""
    found = [f for f in result.priced if f.category == "dialect"]
    return {(f.location.line, f.rule) for f in found if f.effects.get("hip") == "blocked"}


@pytest.mark.parametrize("name", SOURCES)
def test_marked_lines(scan, name):
    assert blocked(scan(SOURCES[name], targets=["hip"])) == wanted(SOURCES[name])


@pytest.mark.parametrize("name", SOURCES)
def test_a_rewrite_removes_them_in_passing(scan, name):
    assert reported(scan(SOURCES[name], targets=["metal", "triton"]), "dialect") == set()


@pytest.mark.parametrize(
    ("header", "after_hipify", "in_an_extension"),
    [
        ("cuda_runtime.h", False, False),
        ("thrust/sort.h", False, False),
        ("cutlass/cutlass.h", False, False),
        ("cuda_bf16.h", True, False),
        ("cub/block/block_reduce.cuh", True, False),
        ("thrust/system/cuda/execution_policy.h", True, False),
        ("math_constants.h", False, True),
        ("cub/warp/warp_reduce.cuh", True, True),
        ("cuda/std/limits", True, True),
        ("builtin_types.h", True, True),
        ("cuda_gl_interop.h", True, True),
        ("device_launch_parameters.h", True, True),
        ("cooperative_groups/scan.h", True, True),
    ],
)
def test_headers_by_translator(scan, header, after_hipify, in_an_extension):
    text = f"#include <{header}>\n{IDLE}"
    assert bool(blocked(scan(text))) is after_hipify
    assert bool(blocked(scan(f"#include <torch/extension.h>\n{text}"))) is in_an_extension


def test_a_header_that_the_project_provides_or_tests_for_is_found(scan):
    main = f"#include <cuda_bf16.h>\n#if __has_include(<mma.h>)\n#include <mma.h>\n#endif\n{IDLE}"
    assert not blocked(scan({"main.cu": main, "compat/cuda_bf16.h": "#include <hip/hip_bf16.h>\n"}))


def test_an_optional_header_names_its_switch(scan):
    result = scan(f"#ifdef PROFILE\n#include <nvToolsExt.h>\n#endif\n{IDLE}")
    assert only(result, "unmapped-header").option == "PROFILE"


@pytest.mark.parametrize(
    ("path", "use", "confidence"),
    [
        ("helper_math.h", "dot(v, v)", "high"),
        ("helper_math.h", "v.x", "low"),
        ("util/cuda.h", "dot(v, v)", "high"),
    ],
)
def test_a_replaced_header_matters_if_it_is_needed(scan, path, use, confidence):
    main = f'#include "{path}"\n__global__ void k(float2 v, float *x) {{ *x = {use}; }}\n'
    result = scan({"main.cu": main, path: "__device__ float dot(float2 a, float2 b) { return 0; }"})
    assert only(result, "replaced-header").confidence == confidence


def test_a_port_with_its_own_headers_runs_no_hipify(scan):
    main = '#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#endif\n#include "helper_math.h"\n'
    assert not blocked(scan({"main.cu": main + IDLE, "helper_math.h": "int lerp();\n"}))


def test_a_port_keeps_nvccs_code_from_hip(scan):
    guarded = f"#ifdef __CUDACC__\n#include <cuda_bf16.h>\n#endif\n{IDLE}"
    assert blocked(scan(guarded))
    assert not blocked(scan(f"#ifdef __HIPCC__\n#include <hip/hip_runtime.h>\n#endif\n{guarded}"))


def test_a_library_generates_its_own_header(scan):
    assert not blocked(scan({"main.cu": f"#include <nccl.h>\n{IDLE}", "src/nccl.h.in": "int a;\n"}))


def test_overloads_for_another_setting_are_not_judged_by_this_ones_types(scan):
    assert not blocked(
        scan(
            "#define RUNS 1\n#if RUNS == 1\ntypedef float field;\n#else\ntypedef float2 field;\n"
            f"__device__ void atomicAdd(field *at, field v) {{}}\n#endif\n{IDLE}"
        )
    )


def test_the_hosts_compiler_keeps_its_files(scan):
    host = "int twice(int v) { register int r = v; return r + r; }\n"
    assert not blocked(scan({"main.cu": IDLE, "host.cpp": host}))


def test_a_macro_may_stand_in_for_an_attribute(scan):
    shim = "#ifdef USE_ROCM\n#define __grid_constant__\n#endif\n"
    assert not blocked(scan(shim + "__global__ void k(const __grid_constant__ int n) {}\n"))


def test_a_block_size_with_clusters_is_blocked_everywhere(scan):
    result = scan("__global__ void __block_size__((32, 1, 1), (2, 1, 1)) k() {}\n")
    assert set(only(result, "nvidia-attribute").effects.values()) == {"blocked"}
    assert len(only(result, "nvidia-attribute").effects) == 3


def test_minima_in_an_extension(scan):
    code = """#include <ATen/ATen.h>
template <int N> struct Tile {
  static constexpr int rows = std::min(N, 4);  // constant-min-max
  static constexpr int columns = std::min<int>(N, 4) + (std::max)(N, 4);
};
template <int N> __global__ void k() { __shared__ int s[std::max(N, 1)]; }  // constant-min-max
template <int N> void run() { k<std::min(N, 2)><<<1, 1>>>(); }  // constant-min-max
int widest(int n) { return std::max({n, 1, 2}); }  // constant-min-max
void plain(int n) { int m = std::min(n, 2); k<1><<<std::min(n, 2), 1>>>(); }
"""
    assert blocked(scan(code)) == wanted(code)


@pytest.mark.parametrize(
    ("head", "use", "confidence"),
    [
        ("void operator+=(float3 &a, const float3 &b)", "p->at += make_float3(1, 1, 1)", "high"),
        ("float3 operator/(float3 a, float3 b)", "p->at = (p->at - p[1].at) / p->at", "high"),
        ("float3 operator*(float3 a, float3 b)", "p->at.x *= 2", "low"),
        ("float3 operator+(float3 a, float3 b)", "p->at = p->at + p->at", None),
        ("float3 operator*(float3 a, float b)", "p->at = p->at * 2.f", None),
    ],
)
def test_vector_operators(scan, head, use, confidence):
    result = scan(
        f"struct Body {{ float3 at; }};\n__host__ __device__ {head} {{}}\n"
        f"__global__ void step(Body *p) {{ {use}; }}\n"
    )
    found = [f for f in result.findings if f.rule == "vector-operator"]
    assert [f.confidence for f in found] == ([confidence] if confidence else [])
    assert all(related_lines(f) == [3] for f in found if confidence == "high")


def test_a_projects_own_overload_takes_the_call(scan):
    load = "template <class T> __device__ T __ldcs(const T *p) { return *p; }"
    shim = f"#ifdef USE_ROCM\n{load}\n#endif\n"
    assert not blocked(scan(shim + "__global__ void k(float *x) { *x = __ldcs(x); }\n"))


@pytest.mark.parametrize(("compute", "count"), [("CUDA_R_32F", 1), ("CUBLAS_COMPUTE_32F", 0)])
def test_a_compute_type_is_followed_through_a_macro(scan, compute, count):
    call = "void run(cublasHandle_t h) { cublasGemmEx(h, CUDA_R_16F, COMPUTE, 0); }\n"
    assert len(blocked(scan(f"#define COMPUTE {compute}\n{call}"))) == count


def test_a_tile_wider_than_a_wavefront_is_blocked(scan):
    code = "__global__ void k() { cg::tiled_partition<64>(cg::this_thread_block()); }\n"
    result = scan(code, targets=["hip", "hip:rdna"])
    assert only(result, "cooperative-group").effects == {"hip:rdna": "blocked"}


def test_an_extension_may_have_a_version_macro(scan):
    code = "__global__ void k(int *x) {\n#ifdef CUDA_VERSION\n  *x = 1;\n#endif\n}\n"
    assert only(scan(code), "toolkit-version-guard").confidence != "low"
    extension = scan("#include <torch/extension.h>\n" + code)
    assert only(extension, "toolkit-version-guard").confidence == "low"


def test_pytorch_leaves_some_libraries_untranslated(scan):
    setup = 'from torch.utils.cpp_extension import CUDAExtension\nCUDAExtension("e", ["e.cu"])\n'
    code = IDLE + "void run(void **p) { cudaMalloc(p, 4); cudnnCreate(0); }\n"
    (port,) = scan({"setup.py": setup, "e.cu": code}).ports
    assert port.coverage == 0.5
    assert "cuDNN" in port.reason


@pytest.mark.parametrize("name", ["CUBLAS_GEMM_DEFAULT_TENSOR_OP", "cudaMemoryTypeUnregistered"])
def test_pytorch_maps_some_names_that_hipify_leaves(scan, name):
    def effects(head):
        result = scan(f"{head}{IDLE}int mode() {{ return {name}; }}\n", targets=["hip"])
        return [effect for finding in result.findings for effect in finding.effects.values()]

    assert effects("") == ["blocked"]
    assert effects("#include <torch/extension.h>\n") == []


def test_a_small_edit_costs_little(scan):
    def weeks(text):
        return scan(text + IDLE, targets=["hip"]).estimates["hip"].correct.likely

    assert 0 < weeks("#include <cuda_bf16.h>\n") - weeks("") < 0.02


def test_a_variable_named_like_an_intrinsic_is_none(scan):
    result = scan("__global__ void k(float *x) { float umax = x[0]; x[1] = umax; }\n")
    assert not [finding for finding in result.findings if finding.effects]


@pytest.mark.parametrize(
    ("head", "code", "is_blocked"),
    [
        ("<vector>", "__global__ void k(int n) { assert(n); }", True),
        ("<vector>\n#ifdef TIMING\n#include <timer.h>\n#endif", "void f() { assert(1); }", True),
        ("<cassert>", "__global__ void k(int n) { assert(n); }", False),
        ("<cuda_fp16.h>", "void f(int n) { assert(n); }", False),
        ("<cmath>", "bool f(float x) { return isnan(x); }", True),
        ("<math.h>", "bool f(float x) { return isnan(x); }", False),
        ("<cmath>", "bool f(float x) { return std::isnan(x); }", False),
        ("<cmath>", "using namespace std;\nbool f(float x) { return isnan(x); }", False),
        ("<cmath>", "bool f(float x) { using std::isnan; return isnan(x); }", False),
        ("<cmath>", "__device__ bool f(float x) { return isnan(x); }", False),
    ],
)
def test_a_c_header_that_only_nvcc_includes(scan, head, code, is_blocked):
    assert bool(blocked(scan(f"#include {head}\n{code}\n", targets=["hip"]))) is is_blocked


@pytest.mark.parametrize(("count", "is_blocked"), [(1, False), (4, True)])
def test_a_copy_of_the_drivers_types(scan, count, is_blocked):
    names = ["cudaError_enum", "CUlimit_enum", "CUjit_option_enum", "CUctx_flags_enum"][:count]
    code = "".join(f"typedef enum {name} {{ A{n} }} T{n};\n" for n, name in enumerate(names))
    assert bool(blocked(scan({"driver.h": code, "main.cu": IDLE}, targets=["hip"]))) is is_blocked


@pytest.mark.parametrize(("header", "count"), [("pthread.h", 1), ("memory.h", 0)])
def test_only_the_headers_of_linux_can_bring_string_h(scan, header, count):
    code = f"#ifdef _WIN32\n#include <windows.h>\n#else\n#include <{header}>\n#endif\n"
    result = scan(code + "void clear(float *x) { memset(x, 0, 64); }\n")
    assert sum(each.rule == "implicit-header" for each in result.findings) == count


def test_a_type_is_not_deduced_from_a_call_of_another_overload(scan):
    result = scan("""struct View { int n; __host__ __device__ View() { n = 1; } };
    template <class T> __global__ void k(T zero) { __shared__ T s[32]; s[threadIdx.x] = zero; }
    template <class T> void sum(View a, T zero, int n) { k<T><<<1, 32>>>(zero); }
    template <class T> void sum(View a, View b, T zero) {}
    void run(View a, View b) { sum(a, b, 0.f); }""")
    assert "shared-constructor" not in {each.rule for each in result.findings}


@pytest.mark.parametrize(
    ("before", "fires"),
    [("constexpr float X = 1;", True), ("#define X 1, 2, 3", False), ("", False)],
)
def test_capitals_in_a_list_are_a_macro_only_if_nothing_else_is_seen(scan, before, fires):
    result = scan(f"{before}\n__global__ void k(float4 *v) {{ *v = {{X, 2.f}}; }}\n")
    assert any(each.rule == "braced-initializer" for each in result.findings) == fires


@pytest.mark.parametrize(
    ("before", "fires"),
    [("#define API static", True), ("#define API __device__", False), ("", False)],
)
def test_capitals_in_a_head_hide_a_specifier_only_if_they_are_unknown(scan, before, fires):
    result = scan(f"{before}\nAPI float expected(float x) {{ return rsqrtf(x); }}\n")
    assert any(each.rule == "host-math" for each in result.findings) == fires
