import pytest
from marked import only, related_lines, reported, wanted

CASES = {
    "volatile tail": """
__global__ void k(float *v) {
  extern __shared__ float s[];
  const unsigned t = threadIdx.x;
  s[t] = v[t];
  __syncthreads();
  if (t < 32) {
    volatile float *w = s;
    w[t] += w[t + 32];
    w[t] += w[t + 16]; // warp-synchronous
    w[t] += w[t + 8];
  }
}""",
    "tail in a helper": """
template <int N> __device__ void fold(volatile int *p, int t) {
  if (N >= 64) p[t] = max(p[t], p[t + 32]);
  if (N >= 32) p[t] = max(p[t], p[t + 16]); // warp-synchronous
}
__global__ void k(int *v) { __shared__ int s[64]; fold<64>(s, threadIdx.x); }""",
    "helper with no caller": """
__device__ void fold(volatile int *p, int t) {
  p[t] += p[t + 16];
  p[t] += p[t + 8]; // warp-synchronous
}""",
    "scan": """
__global__ void k(int *v) {
  __shared__ int s[256];
  const int t = threadIdx.x, lane = t % warpSize;
  for (int d = 1; d < warpSize; d <<= 1)
    if (lane >= d) s[t] += s[t - d]; // warp-synchronous
}""",
    "barrier only for the wide steps": """
__global__ void k(int *v) {
  __shared__ int s[256];
  const int t = threadIdx.x;
  for (int d = 128; d > 0; d >>= 1) {
    if (t < d) s[t] += s[t + d]; // warp-synchronous
    if (d > 32) __syncthreads();
  }
}""",
    "synced steps": """
#define WAIT __syncwarp()
__device__ void settle() { __syncwarp(); }
__global__ void k(float *v) {
  __shared__ float s[64];
  const int t = threadIdx.x;
  float x = s[t + 16]; s[t] = x; __syncwarp();
  x += s[t + 8]; s[t] = x; WAIT;
  x += s[t + 4]; s[t] = x; settle();
  v[t] = s[t + 2];
}""",
    "own slots": """
__global__ void k(float *v, int n) {
  __shared__ float s[1024], pair[512], sum[32], total;
  const int t = threadIdx.x;
  s[t] = v[t]; s[t + 256] = v[t + 256];
  v[t] = s[threadIdx.x] + s[t + 256];
  pair[2 * t] = 1; pair[2 * t + 1] = 2;
  v[t] = pair[2 * t] + pair[2 * t + 1];
  if (t == 0) total = 0;
  if (t == 0) v[0] = total;
  __syncthreads();
  if (t < 32) for (int i = 32; i < n; i += 32) s[t] += s[t + i];
  if (t % 32 == 0) { sum[t / 32] = 1; v[t] = sum[t / 32]; }
}""",
    "double buffer": """
__global__ void k(float *v, int n) {
  __shared__ float s[2][64];
  for (int i = 0; i < n; ++i) {
    s[(i + 1) % 2][threadIdx.x] = v[i];
    for (int j = 0; j < 64; ++j) v[j] += s[i % 2][j];
    __syncthreads();
  }
}""",
    "handovers": """
__global__ void k(float *v) {
  __shared__ float a[8], b[256], c[8][32], d[256], e[32][33], f[32];
  const int t = threadIdx.x, w = t / 32, lane = t & 31;
  const bool first = lane == 0;
  if (first) a[w] = v[w];
  v[t] = a[w]; // unsynced-shared-exchange
  b[t] = v[t];
  v[t] = b[t ^ 1]; // unsynced-shared-exchange
  c[w][lane] = v[t];
  for (int j = 0; j < 32; ++j) v[t] += c[w][j]; // unsynced-shared-exchange
  d[t] = v[t];
  if (lane) v[t] = d[t - 1]; // unsynced-shared-exchange
  e[threadIdx.y][t] = v[t];
  v[t] = e[t][threadIdx.y]; // unsynced-shared-exchange
  f[lane] = v[t];
  v[t] = f[31 - lane]; // unsynced-shared-exchange
}""",
    "locks": """
enum { kFree, kHeld };
struct Lock {
  int *state;
  __device__ void take() { while (atomicCAS(state, kFree, kHeld) != kFree); } // spin-lock
};
__device__ bool attempt(int *p) { return atomicExch(p, 1) == 0; }
__global__ void k(int *p, volatile int *turn) {
  while (!attempt(p)) {} // spin-lock
  int old;
  do { old = atomicCAS(p, 0, threadIdx.x + 1); } while (old); // spin-lock
  for (;;) { if (atomicCAS(p, 0, 1) == 0) break; } // spin-lock
  const int ticket = atomicAdd(p, 1);
  while (*turn != ticket) {} // spin-lock
}""",
    "locks that no warp fights over": """
__device__ void take(int *p) { while (atomicCAS(p, 0, 1)) {} } // block-wait
__global__ void k(int *p, int *table, int key, int n) {
  if (threadIdx.x == 0) take(p);
  if (!(threadIdx.x & 31)) { while (atomicExch(p, 1)) {} } // block-wait
  bool done = false;
  while (!done) {
    if (atomicCAS(p, 0, 1) == 0) { table[0]++; done = true; atomicExch(p, 0); }
  }
  int slot = key % n;
  while (atomicCAS(&table[slot], -1, key) != -1) slot = (slot + 1) % n;
  int old = *p, seen;
  do { seen = old; old = atomicCAS(p, seen, seen * 2); } while (old != seen);
}""",
    "a sum by exchanges": """
__global__ void add(float *sum, float old) {
  while ((old = atomicExch(sum, atomicExch(sum, 0.0f) + old)) != 0.0f);
}""",
    "a slot that whoever finds it full empties": """
__global__ void pair(int *slot, int *out, int *lock) {
  const int mine = threadIdx.x + 1;
  for (int held = atomicCAS(slot, 0, mine); held;) {
    const int now = atomicCAS(slot, held, 0);
    if (now == held) { out[held] = mine; break; }
    held = now ? now : atomicCAS(slot, 0, mine);
  }
  for (int state = atomicCAS(lock, 0, 1); state;) { // spin-lock
    atomicCAS(lock, state, 2);
    state = atomicCAS(lock, 0, 2);
  }
}""",
    "divergent barriers": """
#define SYNC() __syncthreads()
__device__ int index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ void settle() { SYNC(); }
__global__ void a(int n) {
  if (index() >= n) return; // divergent-barrier
  settle();
}
__global__ void b(int *v, int n) {
  auto block = cooperative_groups::this_thread_block();
  if (v[threadIdx.x] > 0) { block.sync(); } // divergent-barrier
  for (int i = threadIdx.x; i < n; i += blockDim.x) __syncthreads(); // divergent-barrier
  for (int i = 0; i < n; ++i) {
    if (threadIdx.x > i) continue; // divergent-barrier
    __syncthreads();
  }
}
__device__ void c(int t, int n) {
  if (t < n) __syncthreads(); // divergent-barrier
}
__global__ void d(int n) { c(threadIdx.x, n); }""",
    "tests that only look divergent": """
__device__ bool all_of(bool p) { return __all_sync(~0ull, p); }
__global__ void a(int *v, int width) {
  extern __shared__ int s[];
  if (threadIdx.x >= width) return;
  int &next = s[0];
  if (threadIdx.x == 0) next = atomicAdd(v, 1);
  __syncthreads();
  while (next < 9) __syncthreads();
  if ((v[0] + threadIdx.x) / blockDim.x > 3) return;
  int best;
  do { best = v[threadIdx.x]; __syncthreads(); best = s[1]; } while (best < 0);
  if (all_of(s[threadIdx.x % 32])) __syncthreads();
}
void run(int *v, int n) { const dim3 block(n, 1, 1); a<<<1, block>>>(v, n); }""",
    "uniform barriers": """
__global__ void a(const int *len, float *bias, int n) {
  __shared__ int stop;
  if (blockIdx.x >= n || len[blockIdx.x] == 0) return;
  int i = threadIdx.x;
  if (i == 0) stop = atomicAdd(bias, 1);
  __syncthreads();
  if (stop) return;
  if (__syncthreads_or(len[i])) return;
  float *mine = bias + i;
  for (i = 0; i < n; ++i) __syncthreads();
  for (int j = threadIdx.x; j < 1024; j += 256) __syncthreads();
  if (threadIdx.x > 0) return;
  *mine = 0;
}
__global__ void b(int *v) {
  auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  if (threadIdx.x >= 128) return;
  __syncthreads();
  if (v[threadIdx.x / 32]) tile.sync();
  for (int i = 0; i < 4; ++i) { if (v[threadIdx.x]) break; }
  __syncthreads();
}
void run(int *v) { b<<<4, 128>>>(v); }""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    result = scan(code)
    assert reported(result, "warp-sync") | reported(result, "grid-sync") == wanted(code)


def test_volatile_steps_survive_only_in_lockstep(scan):
    finding = only(scan(CASES["volatile tail"]), "warp-synchronous")
    assert (finding.effects["hip"], finding.effects["sycl"]) == ("manual", "wrong")
    assert {9, 11} <= set(related_lines(finding))


def test_an_early_return_points_at_its_barrier(scan):
    code = "__global__ void k(int n) {\n  if (threadIdx.x > n) return;\n  __syncthreads();\n}\n"
    finding = only(scan(code), "divergent-barrier")
    assert related_lines(finding)[-1] == 3
    assert finding.effects == {"sycl": "wrong", "metal": "wrong"}
