import pytest
from marked import of_rules, only, related_lines, wanted

RULES = {"pinned-memory", "mapped-memory", "managed-memory", "async-pageable-copy"}

CASES = {
    "allocations": """
#define gpuMallocHost cudaMallocHost
const unsigned kFlags = cudaHostAllocPortable | cudaHostAllocMapped;
void a(float **p) { CHECK(gpuMallocHost(p, 4)); } // pinned-memory
void b(float **p) { cudaHostAlloc(p, 4, kFlags); } // mapped-memory
void c(void **p) { cuMemHostAlloc(p, 4, CU_MEMHOSTALLOC_DEVICEMAP); } // mapped-memory
void d(float *p) { cudaHostRegister(p, 4, cudaHostRegisterDefault); } // pinned-memory
void e(float *p, float **q) { cudaHostGetDevicePointer(q, p, 0); } // mapped-memory
void f(float **p) { cudaMallocManaged(p, 4); } // managed-memory
__device__ __managed__ int total; // managed-memory
""",
    "own names": """
namespace pool { void cudaMallocHost(void *p, int n) {} }
void a(float **p) { pool::cudaMallocHost(p, 4); }
""",
    "pageable": """
#define UP cudaMemcpyHostToDevice
float table[64];
void heap(float *d) {
  float *h = (float *)malloc(64);
  cudaMemcpyAsync(d, h, 64, UP); // async-pageable-copy
  free(h);
  cudaDeviceSynchronize();
}
int read(int *d) {
  int n;
  cudaMemcpyAsync(&n, d, 4, cudaMemcpyDeviceToHost); // async-pageable-copy
  return n;
}
void global(float *d) { cudaMemcpyAsync(d, table, 64, UP); } // async-pageable-copy
void send(float *d, const float *h) { cudaMemcpyAsync(d, h, 64, UP); } // async-pageable-copy
void caller(float *d) { std::vector<float> v(16); send(d, v.data()); }
""",
    "safe": """
#define UP cudaMemcpyHostToDevice
void waited(float *d, cudaStream_t s) {
  std::vector<float> v(32);
  cudaMemcpyAsync(d, v.data(), 64, UP, s);
  cudaMemcpyAsync(d + 16, v.data() + 16, v.size(), UP, s);
  CHECK(cudaStreamSynchronize(s));
  v[0] = 1;
}
void send(float *d, const float *h) { cudaMemcpyAsync(d, h, 64, UP); }
void caller(float *d) { float h[16]; send(d, h); cudaDeviceSynchronize(); }
void unknown(float *d, float *h) { cudaMemcpyAsync(d, h, 64, UP); }
void allocator(float *d, std::vector<float, Pinned> &v) { cudaMemcpyAsync(d, v.data(), 64, UP); }
void blocking(float *d) { float h[4]; cudaMemcpy(d, h, 16, UP); }
void registered(float *d) {
  float *h = new float[16];
  cudaHostRegister(h, 64, 0); // pinned-memory
  cudaMemcpyAsync(d, h, 64, UP);
}
""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    assert of_rules(scan(code), RULES) == wanted(code)


def test_asking_for_the_device_pointer_makes_it_mapped(scan):
    result = scan(
        "void f(int *h, int *d) {\ncudaMallocHost(&h, 4);\ncudaHostGetDevicePointer(&d, h, 0); }"
    )
    assert of_rules(result, RULES) == {(2, "mapped-memory")}
    assert set(related_lines(only(result, "mapped-memory"))) == {3}


def test_a_shim_clears_its_own_target_only(scan):
    result = scan("""#ifdef USE_ROCM
#define cudaMallocManaged hipMalloc
#endif
void f(float **p) { cudaMallocManaged(p, 4); }""")
    assert only(result, "managed-memory").effects == {"metal": "manual"}


def test_hints_go_with_their_managed_allocation(scan):
    code = """void run(float *u) {
  cudaMallocManaged(&u, 64);
  cudaMemPrefetchAsync(u, 64, 0);
  cudaMemAdvise(u, 64, cudaMemAdviseSetReadMostly, 0);
}"""
    finding = only(scan(code), "managed-memory")
    assert (finding.location.line, related_lines(finding)) == (2, [3, 4])


def test_a_hint_shows_managed_memory_that_is_allocated_elsewhere(scan):
    finding = only(
        scan("void warm(float *u) { cudaMemPrefetchAsync(u, 64, 0); }"), "managed-memory"
    )
    assert finding.message == "`u` is managed memory."
