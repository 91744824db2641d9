import pytest
from marked import reported, wanted

CASES = {
    "launch sizes": """
__global__ void k(float *v) { v[0] = __shfl_down_sync(~0ull, v[1], 1); }
void run(float *v, int rows, int block_size) {
  assert(block_size % 32 == 0); // warp-size-fixed
  const int grid = ceil_div(rows * 32, block_size); // warp-size-fixed
  const size_t bytes = block_size / 32 * sizeof(float); // warp-size-fixed
  const int words = (rows + 31) / 32;
  k<<<grid, block_size, bytes>>>(v + words);
  k<<<32, 256, 32 * sizeof(float)>>>(v); // warp-size-fixed
}""",
    "launch sizes of a kernel with no warps in it": """
__global__ void k(float *v) { v[threadIdx.x] = 0; }
void run(float *v, int rows, int block_size) { k<<<rows * 32 / block_size, block_size>>>(v); }""",
    "a tree over three items a thread": """
__device__ void sum3(volatile float *s, int t) {
  s[3 * t + 1] += s[3 * (t + 32) + 1]; // warp-size-fixed
  s[3 * t + 1] += s[3 * (t + 16) + 1];
  s[3 * t + 1] += s[3 * (t + 8) + 1];
}
__global__ void k(float *v) { extern __shared__ float s[]; sum3(s, threadIdx.x); }""",
    "the last bit of a word": """
__device__ int top(int n) { return 31 - __clz(n); }
__global__ void k(float *v) {
  const int lanes = 32; // warp-size-fixed
  for (int i = 0; i < top(lanes); ++i) v[0] += __shfl_xor_sync(~0ull, v[1], 1 << i, lanes);
}""",
    "scratch for a helper": """
__device__ float total(float v, float *part) { return part[0] + __shfl_xor_sync(~0ull, v, 1); }
__global__ void k(float *v) {
  __shared__ float part[32]; // warp-size-fixed
  v[0] = total(v[1], part);
}""",
    "counts beside the lane arithmetic": """
template <int kThreads> __global__ void k(float *v, int lane, int n, int m) {
  __shared__ float part[kThreads / 32]; // warp-size-fixed
  for (int s = blockDim.x / 2; s > 32; s >>= 1) __syncthreads(); // warp-size-fixed
  v[n * 32 + lane] = __shfl_xor_sync(~0ull, part[0], 1); // warp-size-fixed
  v[n + lane + 32] = 0; // warp-size-fixed
  v[m * 32] = n / 32;
}""",
    "a bit that is called a lane": """
__global__ void k(const unsigned *bits, int *out, int i) {
  const int bit_lane = i % 32;
  out[threadIdx.x % warpSize] = bits[0] >> bit_lane;
}""",
    "CUB beside the hardware's width": """
__global__ void k(int *v) {
  __shared__ cub::WarpReduce<int>::TempStorage storage[4];
  v[0] = cub::WarpReduce<int>(storage[threadIdx.x / warpSize]).Sum(v[threadIdx.x]);
}""",
    "an assigned width": """
struct Info { int warp_size; };
__device__ void fill(Info *info) { info->warp_size = 32; } // warp-size-fixed""",
    "a ballot that only makes a mask": """
__global__ void k(int *v, int n) {
  const int lane = threadIdx.x % 32; // warp-size-fixed
  const auto live = __ballot_sync(~0ull, threadIdx.x < n);
  v[lane] = __shfl_up_sync(live, v[0], 1);
}""",
    "a default width that is always replaced": """
__device__ int peer(int v, int d, int width = warpSize) {
  return __shfl_xor_sync(~0ull, v, d, width);
}
__global__ void k(int *v) { v[0] = peer(v[1], 1, 32); } // warp-size-fixed""",
    "one of several group sizes": """
template <int N> __device__ int first(int v) { return __shfl_sync(~0ull, v, 0, N); }
__global__ void k(int *v) {
  v[0] = first<8>(v[1]);
  v[1] = first<32>(v[2]); // warp-size-fixed
}""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    assert reported(scan(code), "warp-size") == wanted(code)


@pytest.mark.parametrize("mask", ["-32", "~31", "~31u", "~31ull", "~(32u - 1)"])
def test_a_leader_chosen_by_rounding_down_meets_a_broadcast(scan, mask):
    code = f"""
__global__ void k(int *v) {{
  int j = 0;
  if (threadIdx.x == (threadIdx.x & {mask})) j = atomicAdd(v, 1); // warp-size-mixed
  v[threadIdx.x] = __shfl_sync(~0ull, j, 0);
}}"""
    assert reported(scan(code), "warp-size") == wanted(code)
