"""The forms of each fault that shows only when the ported code runs, beside its look-alikes."""

import pytest
from marked import of_rules, only, wanted

SHUFFLES = """
__device__ int next(unsigned m, int x) { return __shfl_down_sync(m, x, 1); } // divergent-shuffle
__global__ void voted(int *v, int n) {
  unsigned who = __ballot_sync(~0u, threadIdx.x < n);
  if (threadIdx.x < n) v[0] = next(who, v[threadIdx.x]);
}
__global__ void half(int *v) {
  if (threadIdx.x % 32 < 16) v[0] = __shfl_xor_sync(0xffff, v[threadIdx.x], 1); // divergent-shuffle
}
__global__ void first_warp(int *v) {
  if (threadIdx.x < 32) v[0] = __shfl_down_sync(__activemask(), v[threadIdx.x], 1);
  if (threadIdx.x / 32 == 0) v[0] = __shfl_down_sync(~0u, v[threadIdx.x], 1);
}
"""
WAITS = """
__global__ void barrier(unsigned *count) {
  if (threadIdx.x == 0) {
    atomicAdd(count, 1);
    while (atomicAdd(count, 0) < gridDim.x) {} // block-wait
  }
}
__global__ void cast(int *flags) {
  int seen;
  do { // block-wait
    seen = ((volatile int *)flags)[blockIdx.x - 1];
  } while (!seen);
}
__global__ void lock(int *mutex) {
  if (threadIdx.x == 0) {
    while (atomicCAS(mutex, 0, 1) != 0) {} // block-wait
    atomicExch(mutex, 0);
  }
}
__global__ void in_block(int *v) {
  __shared__ volatile int ready;
  while (!ready) {}
}
__global__ void retry(volatile int *v) {
  int old;
  do { old = *v; } while (atomicCAS((int *)v, old, old * 2) != old);
}
__global__ void gives_up(volatile int *flag) {
  long long start = clock64();
  while (!*flag) { if (clock64() - start > 1000) break; }
  int tries = 100;
  while (!*flag && tries-- > 0) {}
}
"""
FENCES = """
__global__ void release(float *data, volatile int *flag) {
  data[blockIdx.x] = 1.0f;
  __threadfence(); // publishing-fence
  flag[blockIdx.x] = 1;
}
__global__ void acquire(volatile int *flag, int *count) {
  flag[blockIdx.x] = 1;
  while (!flag[0]) {}
  __threadfence();
  atomicAdd(count, 1);
}
"""
GLOBALS = """
#define ON_DEVICE __device__
ON_DEVICE int through_macro; // device-global
__device__ unsigned counter = 0; // device-global
__constant__ float taps[4] = {1, 2, 3, 4}; // device-global
__constant__ float table[2] = {1, 2};
__device__ int unused;
int on_host;
__global__ void k(float *v) { v[atomicAdd(&counter, 1)] = taps[through_macro] + table[1]; }
void set(float *v) { cudaMemcpyToSymbol(taps, v, 16); on_host = 1; }
"""
MATHS = """
__device__ float cbrt(float x) { return powf(x, 1.0f / 3); }
__global__ void k(float *v) {
  v[0] = std::log1p(v[0]); // missing-math
  v[1] = normcdff(v[1]); // missing-math
  v[2] = cbrt(v[2]);
}
float on_host(float x) { return erff(x); }
"""
VECTORS = """
typedef float3 Point;
struct Body { float3 at; float mass; };
struct Handle { float3 *points; };
__global__ void move(Body *bodies) {} // vector3-layout
__global__ void by_value(float3 shift, float *out) { out[0] = ((float *)&shift)[1]; }
__global__ void indirect(Handle handle) {}
void aliased(float *raw) { use((Point *)raw); } // vector3-layout
void fields(float *raw) { use((Body *)raw); } // vector3-layout
void image(unsigned char *bytes) { use((uchar3 *)bytes); } // vector3-layout
void row(uchar3 *rgb, int pitch) { use((uchar3 *)((unsigned char *)rgb + pitch)); }
void flat(float3 *points) { use((float *)points); } // vector3-layout
void tensor(at::Tensor t) { use((float3 *)t.data_ptr<float>()); } // vector3-layout
void copy(float3 *to, float *of) { cudaMemcpy(to, of, 12, cudaMemcpyDefault); } // vector3-layout
void room(float3 *p, int n) { cudaMalloc(&p, n * 3 * sizeof(float)); } // vector3-layout
void sized(float3 *p, int n) { cudaMalloc((void **)&p, n * sizeof(float3)); }
void arena(char *bytes) { use((float3 *)bytes); }
"""
TRANSFORMS = """
__global__ void fill(float *v) { v[threadIdx.x] = 0; }
__global__ void scale(float *from, float *to) { to[threadIdx.x] = 2 * from[threadIdx.x]; }
void read(cufftHandle p, float *in, cufftComplex *out, float *other) {
  CHECK(cufftExecR2C(p, (cufftReal *)in, out)); // fft-input-reused
  scale<<<1, 64>>>(in, other);
}
void refilled(cufftHandle p, float *in, cufftComplex *out, float *other) {
  cufftExecR2C(p, in, out);
  fill<<<1, 64>>>(in);
  scale<<<1, 64>>>(in, other);
}
void in_place(cufftHandle p, float *in, float *other) {
  cufftExecR2C(p, in, (cufftComplex *)in);
  scale<<<1, 64>>>(in, other);
}
void either(cufftHandle p, float *in, cufftComplex *out, float *other) {
  if (out) cufftExecR2C(p, in, out);
  else scale<<<1, 64>>>(in, other);
}
"""
ALLOCATIONS = """
__global__ void add(float *sum) { sum[threadIdx.x] += 1; }
__global__ void set_then_add(float *sum) { sum[threadIdx.x] = 0; sum[threadIdx.x] += 1; }
void run() {
  float *a, *b, *c;
  cudaMalloc((void **)&a, 256); // uncleared-allocation
  cudaMalloc(&b, 256);
  cudaMalloc(&c, 256);
  prepare(c);
  add<<<1, 64>>>(a);
  set_then_add<<<1, 64>>>(b);
  add<<<1, 64>>>(c);
}
"""
CALLBACKS = """
void drop(void *p) { cudaFree(p); } // runtime-call-in-callback
void dropped(void *p) { drop(p); }
void queued(void *p) { pool.submit([p] { cudaFree(p); }); }
void both(cudaStream_t s) { cudaLaunchHostFunc(s, dropped, 0); cudaLaunchHostFunc(s, queued, 0); }
void done(cudaStream_t, cudaError_t, void *p) { cudaFree(p); } // runtime-call-in-callback
void run(cudaStream_t s, void *p) {
  cudaStreamAddCallback(s, done, p, 0);
  cudaLaunchHostFunc(s, [](void *q) { cudaFreeHost(q); }, p); // runtime-call-in-callback
  cudaFree(p);
}
"""
FORMS = {
    "divergent-shuffle": SHUFFLES,
    "block-wait": WAITS,
    "publishing-fence": FENCES,
    "device-global": GLOBALS,
    "missing-math": MATHS,
    "vector3-layout": VECTORS,
    "fft-input-reused": TRANSFORMS,
    "uncleared-allocation": ALLOCATIONS,
    "runtime-call-in-callback": CALLBACKS,
}


@pytest.mark.parametrize("rule", FORMS)
def test_forms(scan, rule):
    result = scan(FORMS[rule], targets=["hip", "sycl", "metal"], all=True)
    assert of_rules(result, {rule}) == wanted(FORMS[rule])


def with_pointers(count, *others):
    params = [*(f"float *p{n}" for n in range(count)), *others]
    return f"__global__ void k({', '.join(params)}) {{}}"


def test_scalars_share_one_of_metals_buffer_slots(scan):
    for fitting in (with_pointers(31), with_pointers(30, "int m", "int n")):
        assert of_rules(scan(fitting, targets=["metal"]), {"kernel-arguments"}) == set()
    result = scan(with_pointers(31, "int n"), targets=["metal", "sycl"])
    assert only(result, "kernel-arguments").effects == {"metal": "blocked"}


@pytest.mark.parametrize(
    ("hardware", "lines"), [("cdna2", {2, 4}), ("rdna", {4}), ("cdna3", set())]
)
def test_texture_setups_depend_on_the_hardware(scan, hardware, lines):
    code = """void describe(cudaTextureDesc &t, cudaResourceDesc &r, int width, int stride) {
      t.filterMode = cudaFilterModeLinear;
      t.readMode = cudaReadModeElementType;
      r.res.pitch2D.pitchInBytes = sizeof(float) * width;
      r.res.pitch2D.pitchInBytes = sizeof(float) * stride;
    }"""
    result = scan(code, targets=[f"hip:{hardware}"], all=True)
    assert {line for line, _ in of_rules(result, {"texture-setup"})} == lines
