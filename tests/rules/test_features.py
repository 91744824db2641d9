"""Tensor cores, asynchronous copies, cooperative groups, device launches and textures."""

import pytest
from marked import of_rules, only, related_lines, wanted

RULES = {
    "wmma", "async-copy", "tensor-memory-accelerator", "thread-block-cluster", "device-launch",
    "texture", "surface", "library-call",
}  # fmt: skip

CASES = {
    "wmma by alias": """
namespace w = nvcuda::wmma;
using Sum = w::fragment<w::accumulator, 16, 16, 16, float>; // wmma
__device__ void step(Sum &c, Sum &a) {
  w::fill_fragment(c, 0.f);
  w::mma_sync(c, a, a, c); // wmma
}
__device__ void local(Sum &c) { using namespace nvcuda::wmma; fill_fragment(c, 0.f); } // wmma
__device__ void elsewhere(Sum &c) { fill_fragment(c, 0.f); }
""",
    "pipelines": """
namespace cg = cooperative_groups;
__global__ void a(float *s, float *g) {
  cg::memcpy_async(cg::this_thread_block(), s, g, 64); // async-copy
  cg::wait(cg::this_thread_block());
}
__global__ void b() { __shared__ cuda::barrier<cuda::thread_scope_block> bar; } // async-copy
void host(float *a, float *b) { memcpy_async(a, b); wait(1); }
""",
    "clusters": """
#define PAIRS __cluster_dims__(2, 1, 1) // thread-block-cluster
using namespace cooperative_groups;
__global__ void PAIRS a() {}
__global__ void b() { auto c = this_cluster(); c.sync(); } // thread-block-cluster
void c(Attribute &a) { a.id = cudaLaunchAttributeClusterDimension; } // thread-block-cluster
void ask(int *v) { cudaDeviceGetAttribute(v, cudaDevAttrClusterLaunch, 0); }
""",
    "tensor maps": """
__global__ void a(const __grid_constant__ CUtensorMap map) {} // tensor-memory-accelerator
void b(CUtensorMap *map) {
  cuTensorMapEncodeTiled(map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32); // tensor-memory-accelerator
}
""",
    "device launches": """
__global__ void child(int *v) {}
#define START(v) child<<<1, 1>>>(v)
__device__ void spawn(int *v) { child << <1, 1>> >(v); } // device-launch
__global__ void again(int *v, int n) { if (n) again<<<1, 1>>>(v, n - 1); } // device-launch
__global__ void by_macro(int *v) { START(v); } // device-launch
__global__ void unknown(int *v) { elsewhere<<<1, 1>>>(v); } // device-launch
__host__ __device__ void either(int *v) { child<<<1, 1>>>(v); }
void host(int *v) { START(v); auto f = [] __device__ () {}; child<<<1, 1>>>(v); }
""",
    "textures": """
texture<float, 2, cudaReadModeElementType> old; // texture
#define FETCH(t, i) tex1Dfetch<float>(t, i) // texture
struct Image { cudaTextureObject_t handle; };
__global__ void a(Image image, float *v) { v[0] = FETCH(image.handle, 0); }
__global__ void b(cudaSurfaceObject_t s, float *v) { surf2Dread(v, s, 0, 0); } // surface
void bind(cudaArray_t a) { cudaBindTextureToArray(old, a); } // texture
void make(cudaSurfaceObject_t *s, cudaResourceDesc *d) { cudaCreateSurfaceObject(s, d); } // surface
void drop(Image image) { cudaDestroyTextureObject(image.handle); }
void ask(int *v) { cudaDeviceGetAttribute(v, cudaDevAttrMaxTexture2DWidth, 0); int tex2D = 0; }
""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    found = of_rules(scan(code), RULES)
    assert found == wanted(code)


def test_an_alias_for_one_target_clears_that_target(scan):
    result = scan("""
#ifdef USE_ROCM
namespace wmma = rocwmma;
#else
namespace wmma = nvcuda::wmma;
#endif
__device__ void f(int c) { wmma::mma_sync(c, c, c, c); }""")
    assert set(only(result, "wmma").effects) == {"sycl", "metal"}


def groups(scan, code):
    result = scan("namespace cg = cooperative_groups;" + code)
    return {
        (f.location.line, f.facts["op"]) for f in result.findings if f.rule == "cooperative-group"
    }


@pytest.mark.parametrize(
    ("statement", "op"),
    [
        ("auto t = cg::tiled_partition<8>(b);", "tile"),
        ("v = cg::reduce(b, v, cg::plus<int>());", "reduce"),
        ("v = cg::exclusive_scan(b, v);", "scan"),
        ("auto g = cg::coalesced_threads();", "coalesced"),
        ("auto g = cg::labeled_partition(b, v);", "partition"),
        ("cg::this_multi_grid().sync();", "multi-grid"),
        ("cg::this_grid().sync();", "grid-sync"),
        ("auto g = cg::this_grid(); g.sync();", "grid-sync"),
        ("cg::grid_group g = cg::this_grid(); cg::sync(g);", "grid-sync"),
        ("using cg::this_grid; this_grid().sync();", "grid-sync"),
        ("auto g = cg::this_grid(); v = g.thread_rank(); b.sync(); cg::sync(b);", None),
    ],
)
def test_group_operations(scan, statement, op):
    code = f"__global__ void k(int v) {{ auto b = cg::this_thread_block();\n{statement} }}"
    assert groups(scan, code) == ({(2, op)} if op else set())


def test_a_grid_barrier_in_a_helper(scan):
    code = """
template <class G> __device__ void meet(G &g) { g.sync(); }
template <class G> __device__ void pause(G &g) { g.sync(); }
__global__ void k() { auto g = cg::this_grid(); auto b = cg::this_thread_block();
  meet(g); pause(b); }
"""
    assert groups(scan, code) == {(2, "grid-sync")}


def test_a_grid_barrier_names_its_launch(scan):
    result = scan("""__global__ void k() { cooperative_groups::this_grid().sync(); }
void run() { cudaLaunchCooperativeKernel((void *)k, 4, 64, nullptr); }""")
    finding = only(result, "cooperative-group")
    assert (finding.effects, set(related_lines(finding))) == (
        {"sycl": "manual", "metal": "blocked"},
        {2},
    )


def test_the_device_runtime_without_a_launch(scan):
    code = """__global__ void k(int *v) {
  cudaMemsetAsync(v, 0, 64);
  cudaDeviceSynchronize();
}
__host__ __device__ void either() { cudaDeviceSynchronize(); }
void run() { cudaDeviceSynchronize(); }"""
    finding = only(scan(code), "device-launch")
    assert (finding.location.line, related_lines(finding)) == (2, [3])


def test_a_wait_for_children_goes_with_their_launch(scan):
    code = """__global__ void child() {}
__global__ void parent() {
  child<<<1, 1>>>();
  cudaDeviceSynchronize();
}"""
    finding = only(scan(code), "device-launch")
    assert (finding.location.line, related_lines(finding)) == (3, [4])


@pytest.mark.parametrize("rule", ["library-call", "warp-intrinsic"])
def test_the_uses_of_a_local_alias_are_related(scan, rule):
    code = """__global__ void k(int *v) {
  typedef cub::WarpScan<int, 16> Scan;
  __shared__ Scan::TempStorage room;
  Scan(room).InclusiveSum(v[0], v[1]);
}"""
    assert related_lines(only(scan(code), rule)) == [3, 4]
