import pytest
from marked import only, related_lines, reported, wanted

SHUFFLE = "__shfl_xor_sync(~0ull, v[0], 1)"
KERNEL = f"__global__ void k(float *v) {{ v[0] = {SHUFFLE}; }}"
CASES = {
    "offsets and strides from a thread's index": f"""
__global__ void k(float *v, int base, int n) {{
  const int t = threadIdx.x;
  v[base + t + 32] = {SHUFFLE}; // warp-size-fixed
  for (int done = 0; done < n;) {{
    v[done + t] = 0;
    done += 32; // warp-size-fixed
  }}
  for (int word = 0; word < n; word += 32) v[word] = 0;
  v[base + 32] = n - 32;
}}""",
    "the same offsets with no warps in sight": """
__global__ void k(float *v, int base) { v[base + threadIdx.x + 32] = v[threadIdx.x * 32]; }""",
    "a helper that is given a lane": """
__device__ void put(float *v, int lane_id, int row, unsigned word, int n) {
  v[row * 32 + lane_id] = 0; // warp-size-fixed
  v[31 - lane_id] = 0; // warp-size-fixed
  v[0] = word >> (32 - n);
}""",
    "slots that threads fill": f"""
__global__ void k(float *v) {{
  __shared__ float part[32]; // warp-size-fixed
  part[threadIdx.x] = {SHUFFLE};
  v[0] = part[31]; // warp-size-fixed
  v[31] = 0;
}}""",
    "the highest lane of a vote": """
__global__ void k(int *v) {
  const auto votes = __ballot_sync(~0ull, v[threadIdx.x]);
  v[0] = 31 - __clz(votes); // warp-size-fixed
  v[1] = 31 - __clz(v[2]);
}""",
    "a tree for groups of any width": """
__device__ float total(float v, int width, int n) {
  if (width >= 32) // warp-size-fixed
    v += __shfl_down_sync(~0ull, v, 16); // warp-size-fixed
  if (n >= 32) v = 0;
  return v;
}""",
    "a tree with no barriers": """
__device__ void finish(volatile float *s, int t) {
  s[t] += s[t + 32]; // warp-size-fixed
  s[t] += s[t + 16];
  s[t] += s[t + 8];
  s[t] += s[t + 4];
}""",
    "a tree with barriers": """
__device__ void finish(float *s, int t) {
  if (t < 32) s[t] += s[t + 32];
  __syncthreads();
  if (t < 16) s[t] += s[t + 16];
  __syncthreads();
  if (t < 8) s[t] += s[t + 8];
  __syncthreads();
  if (t < 4) s[t] += s[t + 4];
}""",
    "sizes that are set ahead of the launch": f"""
{KERNEL}
void run(float *v, int rows, int per_block) {{
  const int total = rows * 32; // warp-size-fixed
  dim3 shape;
  shape.x = 32 * per_block; // warp-size-fixed
  const int bits = rows * 32;
  k<<<total / shape.x, shape>>>(v + bits);
}}""",
    "a block rounded to whole warps": """
__global__ void k(float *v) { v[threadIdx.x] = 0; }
void run(float *v, int n) {
  const int size = (n + 31) / 32 * 32; // warp-size-fixed
  const int pitch = (n + 31) / 32 * 32;
  k<<<1, size>>>(v + pitch);
}""",
    "a launch that a graph hides": f"""
{KERNEL}
size_t scratch_bytes(int threads, int bits) {{
  const int words = bits / 32;
  return words + threads / 32 * sizeof(float); // warp-size-fixed
}}""",
    "a 32 beside lanes that follow the hardware": """
__global__ void k(float *v, int n) {
  __shared__ float cell[256 / 32]; // warp-size-fixed
  const int me = threadIdx.x % warpSize;
  for (int c = me; c < n; c += 32) v[c] = 0; // warp-size-mixed
  if (me == 31) cell[threadIdx.x / warpSize] = v[0]; // warp-size-mixed
}""",
    "rows of 32 for a kernel that follows the hardware": """
__global__ void k(float *v) {
  float sum = v[threadIdx.y];
  for (int d = warpSize >> 1; d; d >>= 1) sum += __shfl_xor_sync(~0ull, sum, d);
}
void run(float *v) { k<<<1, dim3(32, 4)>>>(v); } // warp-size-mixed""",
    "32 threads an item for a kernel that follows the hardware": """
__global__ void k(float *v) { v[(blockIdx.x * blockDim.x + threadIdx.x) / warpSize] = 0; }
void run(float *v, int rows) {
  const int threads = rows * 32; // warp-size-mixed
  k<<<(threads + 255) / 256, 256>>>(v);
}""",
    "a barrier that the last steps skip": """
__global__ void k(int *s, int n) {
  for (int half = 64; half > 0; half /= 2) {
    s[threadIdx.x] += s[threadIdx.x + half];
    if (half > 32) __syncthreads(); // warp-size-fixed
    if (n > 32) __syncthreads();
  }
}""",
    "a helper that gives the lane": f"""
__device__ int who() {{ return threadIdx.x & 0x1f; }} // warp-size-fixed
__global__ void k(float *v) {{ v[who()] = {SHUFFLE}; }}""",
    "one of a series of sizes": """
template <int K> __global__ void top(float *v) {
  for (int d = K / 2; d > 0; d /= 2) v[0] += __shfl_xor_sync(~0ull, v[0], d);
}
void run(float *v, int k) {
  if (k == 4) top<4><<<1, 64>>>(v);
  if (k == 16) top<16><<<1, 64>>>(v);
  if (k > 16) top<32><<<1, 64>>>(v);
}""",
    "the only size": """
template <int K> __global__ void top(float *v) {
  for (int d = K / 2; d > 0; d /= 2) v[0] += __shfl_xor_sync(~0ull, v[0], d);
}
void run(float *v) { top<32><<<1, 64>>>(v); } // warp-size-fixed""",
    "a matrix that is stored in blocks of 32 columns": f"""
__global__ void k(float *v, int rows) {{
  const int t = threadIdx.x;
  v[(t & 0xffffffe0) * rows + (blockIdx.x << 5) + (t & 31)] = {SHUFFLE};
}}""",
    "the sides of a warp's tile": f"""
{KERNEL}
void run(float *v) {{
  constexpr int M = 128, N = 64, TILE_M = 32, TILE_N = 32;
  k<<<1, dim3(warpSize, (M / TILE_M) * (N / TILE_N))>>>(v);
}}""",
    "a matrix in blocks, beside a lane of the same index": f"""
__global__ void k(float *v, int rows) {{
  const int t = threadIdx.x;
  if (t % 32 == 0) v[0] = {SHUFFLE}; // warp-size-fixed
  v[((t >> 5) << 5) * rows + (t & 31)] = 0;
}}""",
    "lanes that share out a row, with no collective": """
__global__ void k(float *v, int n) {
  const int me = (blockIdx.x * blockDim.x + threadIdx.x) % 32; // warp-size-fixed
  for (int c = me; c < n; c += 32) v[c] = 0; // warp-size-fixed
}""",
    "a tile's coordinates, whatever they are called": """
__global__ void k(float *v, int n) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  v[(blockIdx.y * 32 + warp) * n + blockIdx.x * 32 + lane] = 0;
}""",
    "the rows of a block, counted in threads": f"""
constexpr int kRows = 8;
__global__ void k(float *v, int n) {{
  __shared__ float part[kRows];
  part[threadIdx.y] = {SHUFFLE};
  if (n < kRows * 32) v[0] = part[0]; // warp-size-fixed
}}""",
    "a tree's last steps in a loop": """
__global__ void k(float *v) {
  __shared__ float s[64];
  for (int d = 32; d > 0; d /= 2) { // warp-size-fixed
    if (threadIdx.x < d) s[threadIdx.x] += s[threadIdx.x + d];
    __syncwarp();
  }
}""",
    "a bit for each warp": f"""
__global__ void k(float *v) {{
  v[(1u << blockDim.x / 32) - 1] = {SHUFFLE}; // warp-size-fixed
}}""",
    "blocks that are capped, or have a least size": f"""
{KERNEL}
void run(float *v, int n) {{
  k<<<1, min((n + 31) / 32 * 32, 256)>>>(v); // warp-size-fixed
  k<<<1, max(n, 32)>>>(v); // warp-size-fixed
}}""",
    "32 items a thread, and 32 blocks an item": f"""
{KERNEL}
void run(float *v, int n) {{ k<<<n * 32, dim3(warpSize, (n + 31) / 32)>>>(v); }}""",
    "a block that is counted in warps": """
__global__ void k(int *v) {
  v[0] = blockDim.x / 32; // warp-size-fixed
  v[1] = gridDim.x / 32;
}""",
    "an index that goes up by several a thread": f"""
__global__ void k(float *v) {{ v[threadIdx.x * 3 / 32] = {SHUFFLE}; }}""",
    "a matrix instruction in a template that isn't entered": """
template <class T> __device__ void multiply(T a) { asm("mma.sync.aligned.m16n8k16 {};"); }
template <class T> __global__ void k(int *v, T a) {
  v[(blockIdx.x * 256 + threadIdx.x) % 32] = 0; // warp-size-fixed
  multiply(a);
}""",
    "a volatile tree with an operator out of sight": """
template <class Op> __device__ void finish(volatile int *s, Op op) {
  const int t = threadIdx.x;
  s[t] = op(s[t], s[t + 32]); // warp-size-fixed
  s[t] = op(s[t], s[t + 16]);
  s[t] = op(s[t], s[t + 8]);
}""",
    "counts of warps in a template": """
template <int CTA_SIZE, int K, class Group> __global__ void k(int *v, Group group) {
  constexpr int kWarps = K / 32; // warp-size-fixed
  constexpr int kWords = K / 32;
  v[threadIdx.x] = CTA_SIZE / 32; // warp-size-fixed
  const int lane = group.rank() % 32; // warp-size-fixed
}""",
    "a class template's default width": """
template <class T, int WARP_SIZE = 32> // warp-size-fixed
struct Table { __device__ T get() { return T(); } };""",
    "assertions": """
template <int N> __global__ void k(int *v) {
  static_assert(N % 32 == 0, "N must fill whole warps"); // warp-size-fixed
  static_assert(N % 32 == 0, "N must fill whole words");
}
void check(const cudaDeviceProp &device) {
  assert(device.warpSize == 32); // warp-size-fixed
  assert(device.warpSize == 32 || device.warpSize == 64);
  if (device.warpSize == 32) puts("narrow");
}""",
    "threads that are counted in warps, with no launch in sight": """
__global__ void __launch_bounds__(32 * 16) k(int *v) {}
void plan(int n, int *out) {
  out[0] = round_up(n, 32);
  const dim3 block(min(round_up(n, 32), 1024)); // warp-size-fixed
  const int threads = max(n, 32); // warp-size-fixed
  const int warps = ceil_div(n, 32); // warp-size-fixed
  const int most_threads = 32 * 32;
}""",
    "a limit of one item a lane": """
__global__ void k(int *v, int peers, int stages) {
  assert(peers <= 32); // warp-size-fixed
  if (stages <= 32) v[1] = 0;
  if (threadIdx.x % 32 == 0) v[0] = 0; // warp-size-fixed
}""",
    "a count of bits that came through a shuffle": """
__global__ void k(unsigned *v) {
  const unsigned own = threadIdx.x & (warpSize - 1);
  const unsigned bits = __shfl_sync(~0ull, own * 7, own ^ 1, 8);
  v[bits >> 5] = bits & 0x1f;
}""",
    "32 warps of a named width": f"""
{KERNEL}
void run(float *v) {{
  const int warp_size = 32; // warp-size-fixed
  k<<<1, warp_size * 32>>>(v);
}}""",
    "a mix in a helper that nothing calls": """
#define W 32 // warp-size-fixed
__device__ int idle(int v) {
  const int job = threadIdx.x % W == 0 ? v : 0;
  return __shfl_sync(~0ull, job, 0);
}
__global__ void k(int *v) { if (threadIdx.x % W == 0) v[threadIdx.x / W] = 1; }
void run(int *v) { k<<<1, 64>>>(v); }""",
    "a transpose of registers before a broadcast": """
__global__ void k(int *v) {
  int r = v[threadIdx.x];
  r = __shfl_xor_sync(~0ull, r, 16); // warp-size-fixed
  v[threadIdx.x] = __shfl_sync(~0ull, r, 3);
}""",
    "a tile that is copied in a kernel with warps": f"""
constexpr int kCols = 32;
__global__ void k(float *v, int n) {{
  if (threadIdx.x % 32 == 0) v[0] = {SHUFFLE}; // warp-size-fixed
  for (int i = threadIdx.x; i < 1024; i += 128) v[i / kCols * n + i % kCols] = 0;
}}""",
    "a block that covers a patch of an image": f"""
constexpr int kAcross = 32;
__global__ void k(float *v, int n) {{
  const int x = blockIdx.x * kAcross + threadIdx.x;
  const int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (t % 32 == 0) v[x] = {SHUFFLE}; // warp-size-fixed
}}
void run(float *v, int n) {{ k<<<n, dim3(kAcross, 8)>>>(v, n); }}""",
    "shared memory for tiles and for slots": KERNEL
    + """
void tile(float *v) { k<<<1, 128, 32 * 16 * sizeof(float)>>>(v); }
void rows(float *v, int n) { k<<<1, 128, n * 32>>>(v); }
void slots(float *v) { k<<<1, 128, 32 * sizeof(float)>>>(v); } // warp-size-fixed""",
    "a grid of 32 blocks for each unit": KERNEL
    + """
void waves(float *v, int units) { k<<<min(units * 32, 999), 128>>>(v); }
void chunks(float *v, int n) { const int c = 4 * 32; k<<<(n + c - 1) / c, 64>>>(v); }
void items(float *v, int n) { k<<<(n * 32 + 127) / 128, 128>>>(v); } // warp-size-fixed""",
    "a constant of 32 in code for 64 lanes": """
constexpr int kPacked = 32;
__global__ void k(float *v, int row) {
  v[row * kPacked + threadIdx.x % 64] = __shfl_xor_sync(~0ull, v[0], 1, 64);
}""",
    "packed rows in a kernel with warps": f"""
__global__ void k(float *v, int n) {{ v[threadIdx.x * n / 32] = {SHUFFLE}; }}""",
    "a warp in rows and columns": """
__global__ void k(float *v, int n) {
  const int a = threadIdx.x % 32; // warp-size-fixed
  const int b = threadIdx.x / 32; // warp-size-fixed
  v[(b * 4 + a / 8) * n + a % 8] = 0;
}""",
    "slots for warps of a width that is looked up": f"""
__global__ void k(float *v, int bits) {{
  __shared__ float best[32]; // warp-size-fixed
  best[threadIdx.x >> bits] = {SHUFFLE};
}}""",
    "32 of something else for each warp": """
constexpr int kDepth = 32;
__global__ void k(int *v, int warp_id) { v[warp_id * kDepth] = __all_sync(~0ull, v[0]); }""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_counts(scan, code):
    assert reported(scan(code), "warp-size") == wanted(code)


def test_each_line_of_a_statement_is_shown(scan):
    store = f"v[threadIdx.x / 32] =\n v[threadIdx.x % 32] + {SHUFFLE};"
    finding = only(scan(f"__global__ void k(float *v) {{ {store} }}"), "warp-size-fixed")
    assert {finding.location.line, *related_lines(finding)} == {1, 2}


def test_a_width_shows_where_the_host_uses_it(scan):
    code = (
        "constexpr int kWarpSize = 32;\n"
        "__global__ void k(int *v) { v[threadIdx.x % kWarpSize] = 0; }\n"
        "int padded(int n) { return n + kWarpSize; }\n"
    )
    assert 3 in related_lines(only(scan(code), "warp-size-fixed"))


@pytest.mark.parametrize(
    ("before", "width"),
    [
        ("", "32"),
        ("constexpr int w = 32;", "w"),
        ("#define LANES 32", "LANES"),
        ("__device__ int lanes() { return 32; }", "lanes()"),
    ],
)
def test_a_shared_helper_passes_no_width_to_its_other_callers(scan, before, width):
    code = f"""{before}
__device__ float pass(float v, int w) {{ return __shfl_xor_sync(__activemask(), v, 1, w); }}
__global__ void fixed(float *x) {{ x[0] = pass(x[threadIdx.x], {width}); }}
__global__ void portable(float *x) {{ x[0] = pass(x[threadIdx.x], warpSize); }}"""
    (kernel,) = only(scan(code), "warp-size-fixed").kernels
    assert "fixed" in kernel
