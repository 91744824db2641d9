"""32s that what the code does shows to be the width, each beside one that is something else."""

import pytest
from marked import only, related_lines, reported, wanted

from cudascope.model import limits

SHUFFLE = "__shfl_xor_sync(~0ull, v[0], 1)"
TREE = "for (int d = warpSize / 2; d; d /= 2) v[0] += __shfl_xor_sync(~0ull, v[0], d);"
CASES = {
    "the default width of a shuffle's stand-in": """
__device__ int old_shfl(int *s, int d, int width = 32) { return s[d % width]; } // warp-size-fixed
__device__ int pixel(int *s, int d, int width = 32) { return s[d % width]; }""",
    "an assertion that allows a warp or a part of one": """
template <int THREADS> struct Sum {
  static_assert(THREADS == 32 || THREADS == 16 || THREADS == 8); // warp-size-fixed
  __device__ int size() { return THREADS; }
};
template <int THREADS> struct Copy {
  static_assert(THREADS == 32 || THREADS == 64 || THREADS == 128);
  __device__ int size() { return THREADS; }
};""",
    "a test that rejects other widths": """
__global__ void k(int *v) { v[0] = 0; }
void only(int *v, cudaDeviceProp p) {
  if (p.warpSize != 32) abort(); // warp-size-fixed
  k<<<1, 128>>>(v);
}
void either(int *v, cudaDeviceProp p) {
  if (p.warpSize != 32) k<<<1, 64>>>(v);
}""",
    "a tree over several items a thread": """
__device__ void warp_sum(volatile float *s, int t) {
  s[3 * t] += s[3 * (t + 32)]; // warp-size-fixed
  s[3 * t] += s[3 * (t + 16)];
  s[3 * t] += s[3 * (t + 8)];
  s[3 * t] += s[3 * (t + 4)];
}""",
    "a tree whose steps each test the thread": """
__global__ void k(float *s) {
  if (threadIdx.x < 32) STEP(s); // warp-size-fixed
  if (threadIdx.x < 16) STEP(s);
  if (threadIdx.x < 8) STEP(s);
  if (threadIdx.x < 4) STEP(s);
}
__global__ void synced(float *s) {
  if (threadIdx.x < 32) STEP(s);
  __syncthreads();
  if (threadIdx.x < 16) STEP(s);
  if (threadIdx.x < 8) STEP(s);
  if (threadIdx.x < 4) STEP(s);
}""",
    "a series of instances in device code": """
template <int K> __device__ void sum(float *v) {
  for (int d = K / 2; d > 0; d /= 2) v[0] += __shfl_xor_sync(~0ull, v[0], d);
}
__global__ void k(float *v, int n) {
  if (n == 0) sum<8>(v);
  if (n == 1) sum<16>(v);
  if (n == 2) sum<32>(v);
}""",
    "bits that are counted beside a shuffle": f"""
__global__ void k(float *v, unsigned *w) {{
  const int log = 32 - __clz(blockDim.x);
  w[0] = __brev(w[1]) >> (32 - log);
  v[0] = {SHUFFLE};
}}""",
    "a vote of all lanes": """
__global__ void k(int *v) {
  if (__popcll(__ballot_sync(~0ull, v[threadIdx.x])) == 32) v[0] = 0; // warp-size-mixed
  if (__popc(v[1]) == 32) v[1] = 0;
}""",
    "the lanes that a shuffle reaches": """
__global__ void k(unsigned *v, int d, int n) {
  const unsigned next = __shfl_down_sync(~0ull, v[0], d), top = v[1] >> 32;
  if (threadIdx.x < 32 - d) v[0] = next; // warp-size-fixed
  v[1] = 32 - n + top;
}""",
    "32 items for a lane, and a row for the lanes": f"""
__global__ void dequantize(float *v, int row) {{
  const int lane = threadIdx.x % warpSize;
  v[row + lane * 32] = {SHUFFLE};
  v[row * 32 + lane] = 0; // warp-size-mixed
}}""",
    "a loop over what the lanes stored": """
__global__ void k(float *v) {
  __shared__ float s[256];
  const int lane = threadIdx.x % warpSize;
  s[lane] = v[lane];
  __syncwarp();
  for (int i = 0; i < 32; ++i) v[0] += s[i]; // warp-size-fixed
  for (int i = 0; i < 32; ++i) v[1] += v[i];
}""",
    "a first warp that sums the slots of the others": """
__global__ void k(float *v, float *s) {
  const int lane = threadIdx.x % 32; // warp-size-fixed
  if (lane == 0) v[1] = 0;
  if (threadIdx.x / 32 == 0) // warp-size-fixed
    for (int i = 0; i < 32; ++i) // warp-size-fixed
      v[0] += s[lane * 32 + i]; // warp-size-fixed
}""",
    "a grid with an item for each lane": f"""
__global__ void k(float *v) {{
  v[blockIdx.y * 32 + threadIdx.x % 32] = {SHUFFLE}; // warp-size-fixed
}}
void run(float *v, int rows, int columns) {{
  const int down = rows / 32;
  const int across = columns / 32; // warp-size-fixed
  k<<<dim3(down, across), 128>>>(v);
}}""",
    "names alone, in code that has no warps": """
__global__ void rows(float *v) { const int lane = threadIdx.x; v[threadIdx.y + lane] = 0; }
void pixel_shuffle(float *v, int n, int width = 32) {
  rows<<<n, dim3(32, 8)>>>(v + width);
}""",
    "a block of one warp for a kernel that works out its lanes": f"""
__global__ void k(float *v) {{
  {TREE}
  if (threadIdx.x % warpSize == 0) v[1] = v[0];
}}
void run(float *v, int n) {{ k<<<n, 32>>>(v); }} // warp-size-fixed""",
    "a number of warps beside the width": f"""
#define W 32 // warp-size-fixed
__global__ void k(float *v, int warps) {{
  __shared__ float s[32 * 1024];
  s[threadIdx.x / W] = {SHUFFLE};
  assert(warps < 32);
}}""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    assert reported(scan(code), "warp-size") == wanted(code)


def test_a_use_is_related_though_its_line_holds_another_32(scan):
    code = """#define W 32
__global__ void k(long *v) {
  v[0] = __shfl_xor_sync(~0ull, v[0], 1, W);
  v[1] = __shfl_xor_sync(~0ull, int(v[1] >> 32), 1, W);
}"""
    assert related_lines(only(scan(code), "warp-size-fixed")) == [3, 4]


def chain(length):
    steps = "".join(f"const int a{i + 1} = a{i};\n" for i in range(length))
    return f"void size(int threads) {{ const int a0 = threads;\n{steps}use(a{length} % 32); }}"


def test_a_count_is_followed_through_any_ordinary_number_of_locals(scan):
    result = scan(f"__global__ void k() {{}}\n{chain(20)}")
    assert only(result, "warp-size-fixed") and not result.coverage.blind_spots


def test_a_count_that_is_too_far_to_follow_is_a_blind_spot(scan):
    result = scan(f"__global__ void k() {{}}\n{chain(limits.WALK_DEPTH + 1)}")
    assert [spot.kind for spot in result.coverage.blind_spots] == ["value"]
