"""Widths that values don't prove, and the 32s beside them that are something else."""

import pytest
from marked import only, reported, wanted

from cudascope.frontend.cpp.lexer import mask
from cudascope.model.hazard import Confidence

SHUFFLE = "__shfl_xor_sync(~0ull, v[0], 1)"
CASES = {
    "arithmetic beside a shuffle": f"""
__global__ void k(float *v, int n, int pass) {{
  for (int i = 0; i < 32; ++i) v[0] += {SHUFFLE}; // warp-size-fixed
  const int done = pass * 32; // warp-size-fixed
  const int last = n % 32; // warp-size-fixed
  const int each = 32 / n; // warp-size-fixed
  const int cols_per_thread = (n + 31) / 32; // warp-size-fixed
  const int words = n / 32;
  const int limit = 32;
}}""",
    "the same arithmetic with no warps in sight": """
__global__ void k(float *v, int n, int pass) {
  for (int i = 0; i < 32; ++i) v[0] += 1;
  const int done = pass * 32, last = n % 32, each = 32 / n;
  const int cols_per_thread = (n + 31) / 32;
}""",
    "words of bits beside a shuffle": f"""
__global__ void k(float *v, const unsigned *set, long key, int n, int word) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned found = set[i / 32];
  const int first = word * 32, high = key >> 32, top = 31 - __clz(n);
  if (found >> i % 32 & 1) v[0] = {SHUFFLE};
}}""",
    "tiles of a quantised matrix beside a shuffle": f"""
__global__ void dequantize(float *v, int part) {{
  const int first = part * 32;
  v[first] = {SHUFFLE};
}}""",
    "a template that no instance enters": """
template <class Traits> __device__ int row(int tidx, Traits traits) {
  const int base = Traits::kNWarps * 16;
  return base + traits.offset(tidx / 32); // warp-size-fixed
}""",
    "the end of a tree whose last steps are out of sight": """
__global__ void k(float *s, int n) {
  for (int d = n / 2; d > 32; d >>= 1) __syncthreads(); // warp-size-fixed
  for (int d = n / 2; d > 32; d -= 1) __syncthreads();
  if (threadIdx.x < 64) FOLD(s, 64);
  if (threadIdx.x < 32) FINISH(s); // warp-size-fixed
}""",
    "a tree whose steps are calls": """
__global__ void k(float *s, int i) {
  FOLD(s, threadIdx.x, 32); // warp-size-fixed
  FOLD(s, threadIdx.x, 16); FOLD(s, threadIdx.x, 8); FOLD(s, threadIdx.x, 4);
  add(i + 32); // warp-size-fixed
  add(i + 16); add(i + 8); add(i + 4);
}""",
    "calls with barriers between them, or with sizes": """
__global__ void k(float *s) {
  FOLD(s, threadIdx.x, 32); __syncthreads();
  FOLD(s, threadIdx.x, 16); __syncthreads();
  FOLD(s, threadIdx.x, 8); __syncthreads();
  FOLD(s, threadIdx.x, 4);
  TRY(s, 32); TRY(s, 16); TRY(s, 8); TRY(s, 4);
}""",
    "an assertion of the most that a warp takes": f"""
template <int PEERS, int DEPTH> __global__ void k(float *v) {{
  static_assert(PEERS <= 32); // warp-size-fixed
  static_assert(DEPTH != 32);
  v[0] = {SHUFFLE};
}}""",
    "assertions outside functions": """
constexpr int kSide = 64;
static_assert(kSide % 32 == 0, "it must be a multiple of the warp size"); // warp-size-fixed
static_assert(kSide % 32 == 0, "it must fill whole words");
template <int kThreads, int kBits> struct Traits {
  static_assert(kThreads % 32 == 0); // warp-size-fixed
  static_assert(kBits <= 32);
  static constexpr int size = kThreads * kBits;
};
__global__ void k(int *v) { v[0] = Traits<128, 8>::size + kSide; }""",
    "a product in a block's offset": f"""
__global__ void k(float *v, int part) {{
  const int first = blockIdx.x * 512 + part * 32;
  v[first] = {SHUFFLE};
}}""",
    "a block of 32 threads that is one warp": """
__global__ void sum(float *v) {
  for (int d = warpSize / 2; d; d /= 2) v[0] += __shfl_xor_sync(~0ull, v[0], d);
}
__global__ void vote(int *v) { v[0] = __any_sync(~0ull, v[1]); }
void run(float *v, int *w, int n) {
  sum<<<n, 32>>>(v); // warp-size-fixed
  vote<<<n, 32>>>(w);
  vote<<<1, 32>>>(w); // warp-size-fixed
}""",
    "a block with a minimum of one warp": """
__global__ void k(float *v) { v[threadIdx.x] = 0; }
void run(float *v, int n) {
  const int block_x = max(32, n); // warp-size-fixed
  const int rows = max(32, n);
  k<<<rows, dim3(fit(block_x))>>>(v);
}""",
    "a width that nothing uses yet": """
#define WARP_SIZE 32 // warp-size-fixed
#define TILE 32
__global__ void k(float *v) { v[0] = 0; }""",
    "the stages of a sorting network": f"""
__global__ void k(float *v) {{
  const int t = threadIdx.x;
  v[t & -8] = {SHUFFLE};
  v[t & -16] = 0;
  v[t & -32] = 0;
  v[t & -64] = 0;
}}""",
    "the host's sizes for a kernel with warps": f"""
__global__ void k(float *v) {{ v[0] = {SHUFFLE}; }}
void run(float *v, int n, int across) {{
  const int down = 32 / across; // warp-size-fixed
  const int padded = (n + 31) / 32 * 32; // warp-size-fixed
  k<<<1, 128>>>(v + down + padded);
}}""",
    "an image that is warped": """
__global__ void warpAffine(float *v) {
  // Warp the image.
  if (threadIdx.x < 32) v[threadIdx.x] = 0;
}""",
    "a constant of a class for warps": """
namespace warp {
struct Iterator {
  static constexpr int kThreads = 32; // warp-size-fixed
  static constexpr int kDepth = 32;
  __device__ int size() { return kThreads * kDepth; }
};
}""",
    "a row of a tile that lanes share": """
#define PITCH 32
__global__ void k(float *v) {
  __shared__ float tile[16][PITCH];
  const int lane = threadIdx.x % warpSize;
  v[0] = tile[lane % 16][lane / 16 % 2 * 8];
}""",
    "32 items for each lane": f"""
#define ITEMS 32
#define W 32 // warp-size-fixed
__global__ void k(float *v, int n) {{
  for (int i = threadIdx.x % W * ITEMS; i < n; i += W * ITEMS) v[i] = {SHUFFLE};
}}""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    assert reported(scan(code), "warp-size") == wanted(code)


def first_threads(comment):
    return f"__global__ void k(int *v) {{\n  {comment}\n  if (threadIdx.x < 32) v[0] = 1;\n}}"


def test_a_comment_completes_the_evidence(scan):
    assert only(scan(first_threads("// The first warp stores.")), "warp-size-fixed")


@pytest.mark.parametrize("comment", ["", "// A row, and not a warp.", "// See warp-size-fixed"])
def test_other_comments_do_not(scan, comment):
    assert not reported(scan(first_threads(comment)), "warp-size")


def test_a_comment_alone_is_not_enough(scan):
    code = "#define N 32 // one warp\n__global__ void k(int *v) { v[0] = N; }"
    assert not reported(scan(code), "warp-size")


def test_thin_evidence_lowers_the_confidence_and_proves_no_mix(scan):
    code = "__global__ void k(int *v, int n) { const int last = n % 32; v[last] = warpSize; }"
    (finding,) = (each for each in scan(code).findings if each.category == "warp-size")
    assert (finding.rule, finding.confidence) == ("warp-size-fixed", Confidence.MEDIUM)


def test_a_comment_is_noted_on_the_line_that_it_speaks_of():
    source = '32; // a warp\nb;\n// Each lane\n// stores.\n\nc; "warp";\n/* lanes */ d;\n// warps'
    lines = [source.count("\n", 0, n.at) + 1 for n in mask(source).notes if n.kind == "warps"]
    assert lines == [1, 6, 7, 8]
