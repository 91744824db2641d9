"""Libraries, the runtime, and the inventory of both."""

import pytest
from marked import of_rules, only, wanted

RULES = {"library-call", "unsupported-api", "stream-api", "event-api", "graph-api"}

CASES = {
    "spellings": """
#define gpuGemm cublasSgemm // library-call
namespace th = thrust;
using cub::BlockScan;
using namespace thrust;
void a(int *v) { th::sort(v, v + 1); } // library-call
void b(int *v) { reverse(v, v + 1); } // library-call
__device__ void c() { BlockScan<int, 64>::TempStorage t; } // library-call
void d() { ::thrust::device_vector<int> v; } // library-call
void e(int *v, int reverse) { v[0] = reverse; }
""",
    "own names": """
#define cublasCheck(x) x
namespace cutlass { int mine() { return 0; } }
void cudaGraphDump() {}
void a(int cublasCount, Thing t) { cublasCheck(cublasCount); cutlass::mine(); cudaGraphDump(); }
void b(Thing t) { t.cublasSgemm(); puts("cudaGraphLaunch"); cudaFrobnicate(); }
""",
    "a handle alone": "void a(cudnnHandle_t h) {} // library-call\nvoid b(cudnnHandle_t h) {}",
    "runtime": """
void plain(float **v, cudaStream_t s) { cudaMalloc(v, 4); cudaStreamSynchronize(s); }
void ipc(cudaIpcMemHandle_t *h, void *p) { cudaIpcGetMemHandle(h, p); } // unsupported-api
void capture(cudaStream_t s, cudaGraph_t g) {
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); // graph-api
  cudaStreamEndCapture(s, &g);
}
struct Holder { cudaGraphExec_t exec; };
""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    assert of_rules(scan(code), RULES) == wanted(code)


LIBRARY = "namespace cub {\n" + "".join(f"void f{n}() {{}}\n" for n in range(500)) + "}\n"
USER = '#include "cub/cub.cuh"\n__global__ void k() { cub::f1(); cub::Undefined(); }'


def test_a_librarys_own_repository_does_not_use_it(scan):
    result = scan({"cub/cub.cuh": LIBRARY, "main.cu": USER})
    assert "cub" not in {library.id for library in result.libraries}


@pytest.mark.parametrize("everything", [False, True])
def test_a_vendored_copy_is_still_a_library(scan, everything):
    files = {"third_party/cub/cub.cuh": LIBRARY + "void g() { cub::f2(); }", "main.cu": USER}
    result = scan(files, all=everything)
    found = {f.facts["name"] for f in result.findings if f.rule == "library-call"}
    assert found == {"cub::f1", "cub::Undefined"}


@pytest.mark.parametrize(
    ("shim", "call"),
    [
        ("#define cublasSgemm hipblasSgemm", "cublasSgemm()"),
        ("namespace cub = hipcub;", "cub::Max()"),
        ("#define cub hipcub", "cub::Max()"),
    ],
)
def test_a_shim_clears_its_own_target_only(scan, shim, call):
    result = scan(f"#ifdef USE_ROCM\n{shim}\n#endif\nvoid f() {{ {call}; }}")
    assert set(only(result, "library-call").effects) == {"sycl", "metal"}


def test_a_shim_that_includes_its_namesake_is_still_for_one_target(scan):
    main = '#ifdef USE_ROCM\n#include "v/musa.h"\n#endif\nvoid f() { cublasSgemm(); }'
    result = scan({"v/musa.h": "#include <musa.h>\n#define cublasSgemm gemm", "main.cu": main})
    assert set(only(result, "library-call").effects) == {"sycl", "metal"}


def test_a_stub_for_builds_without_the_library_hides_nothing(scan):
    result = scan("#ifdef NO_BLAS\n#define cublasSgemm(...)\n#endif\nvoid f() { cublasSgemm(); }")
    assert only(result, "library-call").location.line == 4


def test_the_inventory_counts_code_only(scan):
    result = scan("""void f(float **v, int my_cudaMalloc) {
  puts("cudaMalloc"); // cudaMalloc
  cudaMalloc(v, 4); cudaMalloc(v, 8);
#ifdef WITH_FFT
  cufftPlan1d(0);
#endif
}""")
    found = [
        (library.id, library.option, name.name, name.count, name.location.line)
        for library in result.libraries
        for name in library.names
    ]
    assert found == [
        ("cufft", "WITH_FFT", "cufftPlan1d", 1, 5),
        ("runtime", "", "cudaMalloc", 2, 3),
    ]
