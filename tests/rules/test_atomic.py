import pytest
from marked import of_rules, only, related_lines, wanted


@pytest.mark.parametrize(
    ("code", "facts"),
    [
        ("__global__ void k(double *p) { atomicAdd(p + 1, 1); }", {"type": "double"}),
        ("__global__ void k(void *p) { atomicCAS((unsigned long long *)p, 0, 1); }", {"op": "cas"}),
        ("__global__ void k(uint64_t *p) { ::atomicMax(p, 1); }", {"memory": "global"}),
        ("__global__ void k(__half *p, __half v) { atomicAdd(p, v); }", {"type": "half"}),
        ("__global__ void k(float4 *p) { atomicAdd(p, p[1]); }", {"type": "vector"}),
        ("__global__ void k(int *p) { atomicAdd_block(p, 1); }", {"scope": "block"}),
        ("__global__ void k(unsigned *p) { atomicInc(p, 9); }", {"op": "inc", "type": "int32"}),
        ("__global__ void k(Outside p) { atomicAdd(p.at(0), 1ull); }", {"type": "int64"}),
        (
            "struct Cell { size_t n; }; __global__ void k(Cell *c) { atomicAdd(&c[0].n, 1); }",
            {"type": "int64"},
        ),
        (
            "#define ADD atomicAdd\n__device__ double sum; __global__ void k() { ADD(&sum, 1); }",
            {"type": "double", "memory": "global"},
        ),
        (
            "template <class T> __global__ void k(T *p) { atomicAdd(p, T(1)); }"
            "void run(double *p) { k<double><<<1, 1>>>(p); }",
            {"type": "double"},
        ),
        (
            "template <class T> __global__ void k(T *p) { atomicAdd(&p[0], 1); }"
            "void run(double *p) { k<<<1, 1>>>(p); }",
            {"type": "double"},
        ),
        (
            "__device__ void add(float *p) { atomicAdd(p, 1.f); }"
            "__global__ void k() { __shared__ float bins[64]; add(bins + 1); }",
            {"type": "float", "memory": "shared"},
        ),
        (
            "__global__ void k(long *p) { cuda::atomic_ref<long> r(*p); r.fetch_add(1); }",
            {"type": "int64", "op": "add"},
        ),
        (
            "#if __CUDA_ARCH__ < 600\n"
            "__device__ double atomicAdd(double *p, double v) { return v; }\n"
            "#endif\n__global__ void k(double *p) { atomicAdd(p, 1.0); }",
            {"type": "double"},
        ),
    ],
)
def test_facts(scan, code, facts):
    assert only(scan(code), "atomic-operation").facts.items() >= facts.items()


CASES = {
    "everyday": """
__global__ void k(int *i, float *f, Outside o) {
  atomicMax(i, 1); atomicOr(o.p, 1);
}
""",
    "own overload": """
__device__ float atomicMax(float *p, float v) { return atomicCAS((int *)p, 0, 1); }
__global__ void k(float *f, long long *l) {
  atomicMax(f, 1.f);
  atomicMax(l, 1); // atomic-operation
}
""",
    "mapped through a member and a helper": """
struct State { int *flag; int *count; };
__device__ void raise(int *p) { atomicOr(p, 1); } // atomic-on-host-memory
__global__ void k(int *flag, int *count) {
  raise(flag);
  atomicMax(count, 1);
  atomicAdd(flag, 1); // atomic-on-host-memory
}
void make(State &s) { cudaHostAlloc(&s.flag, 4, cudaHostAllocMapped); cudaMalloc(&s.count, 4); }
void run(State &s) { k<<<1, 1>>>(s.flag, s.count); }
""",
    "registered and passed in an array": """
__global__ void k(int n, int *top) { atomicExch(top, n); } // atomic-on-host-memory
void run(int *host, int n) {
  int *device;
  cudaHostRegister(host, 4, cudaHostRegisterMapped);
  cudaHostGetDevicePointer((void **)&device, host, 0);
  void *args[] = {&n, &device};
  cudaLaunchKernel((void *)k, 1, 1, args, 0, 0);
}
""",
    "values copied from other memory": """
__global__ void k(const int *in, int *top, float *sum) {
  __shared__ float part[8];
  top[0] = in[0];
  sum[0] = part[0];
  atomicMax(top, 1);
  atomicAdd((int *)sum, 1);
}
void run(int *in, int *top) { cudaMallocHost(&in, 4); k<<<1, 1>>>(in, top, 0); }
""",
    "pinned only to stage a copy": """
__global__ void k(int *top) { atomicMax(top, 1); }
void run() {
  int *host, *device;
  cudaMallocHost(&host, 4);
  cudaMalloc(&device, 4);
  k<<<1, 1>>>(device);
  cudaMemcpy(host, device, 4, cudaMemcpyDeviceToHost);
}
""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    assert of_rules(scan(code), {"atomic-operation", "atomic-on-host-memory"}) == wanted(code)


@pytest.mark.parametrize(
    "helper",
    [
        "#define BUMP(p) atomicAdd(p, 1)",
        "template <class T> __device__ void BUMP(T *p) { atomicAdd(p, 1); }",
    ],
)
def test_a_helper_names_the_callers_that_matter(scan, helper):
    result = scan(
        helper + "\n__global__ void k(int *i, unsigned long long *l) {\nBUMP(i);\nBUMP(l);\n}"
    )
    finding = only(result, "atomic-operation")
    assert (finding.location.line, finding.related[0].location.line) == (1, 4)
    assert finding.effects == {"metal": "blocked"}


def test_host_memory_names_its_allocation(scan):
    finding = only(scan(CASES["registered and passed in an array"]), "atomic-on-host-memory")
    assert (finding.effects["hip"], set(related_lines(finding))) == ("wrong", {5})


def test_the_compilers_built_in_atomics(scan):
    code = """__global__ void k(unsigned long long *wide, unsigned *narrow) {
  __nv_atomic_fetch_add(wide, 1, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
  __nv_atomic_fetch_add(narrow, 1, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
}"""
    finding = only(scan(code), "atomic-operation")
    assert (finding.location.line, finding.effects) == (2, {"metal": "blocked"})
