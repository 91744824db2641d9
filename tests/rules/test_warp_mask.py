import pytest
from marked import only, related_lines, reported, wanted

CASES = {
    "literals": """
__device__ int f(int v, int n) {
  v += __shfl_xor_sync(0xffffffff, v, 1); // mask-32-bit
  v += __shfl_xor_sync(~0u, v, 2); // mask-32-bit
  v += __any_sync(-1, v); // mask-32-bit
  v += __all_sync(uint32_t(-1), v); // mask-32-bit
  v += __reduce_add_sync((1u << n) - 1, v); // mask-32-bit
  __syncwarp(0xffff); // mask-32-bit
  __syncwarp(UINT_MAX); // mask-32-bit
  __syncwarp();
  return __shfl_sync(~0ull, v, 0) + __shfl_sync((uint64_t)-1, v, 0);
}""",
    "constants": """
#define ALL 0xffffffffu // mask-32-bit
#define EVERYONE ALL
constexpr unsigned kAll = ~0u; // mask-32-bit
struct Lanes { static constexpr uint32_t all = 0xffffffff; }; // mask-32-bit
__device__ int f(int v) {
  const unsigned mine = 0xffffffff; // mask-32-bit
  v = __shfl_sync(EVERYONE, v, 0) + __shfl_sync(kAll, v, 1) + __shfl_sync(Lanes::all, v, 1);
  return __shfl_sync(mine, v, 2);
}""",
    "helpers": """
#define NEXT(m, v) __shfl_down_sync(m, v, 1)
__device__ unsigned everyone() { return 0xffffffff; }
__device__ int first(unsigned lanes, int v) { // mask-32-bit
  return __shfl_sync(lanes, v, 0);
}
template <class M> __device__ int last(M lanes, int v) { return __shfl_sync(lanes, v, 3); }
__global__ void k(int *v) {
  v[0] = NEXT(0xffffffff, v[1]); // mask-32-bit
  v[1] = last(0xffffffffu, v[2]); // mask-32-bit
  v[2] = __shfl_sync(everyone(), v[2], 0); // mask-32-bit
}""",
    "active mask that only serves as a mask": """
__device__ int f(int v) {
  unsigned live = __activemask(); // mask-32-bit
  return __shfl_sync(live, v, 0);
}""",
    "half a wave": """
#define ALL 0xFFFFFFFFULL // mask-half-wave
typedef unsigned long long lanes_t;
__device__ int f(int v) {
  const lanes_t some = 0xffffffff; // mask-half-wave
  v += __shfl_sync((uint64_t)~0u, v, 0); // mask-half-wave
  v += __shfl_sync(warpSize == 64 ? ~0ull : 0xffffffffull, v, 0);
  v += __shfl_sync(0xffffffffffffffff, v, 0);
  return __shfl_sync(ALL, v, 0) + __shfl_sync(some, v, 0);
}""",
    "ported": """
#ifdef __HIP_PLATFORM_AMD__
typedef uint64_t lanes_t;
#define ALL 0xffffffffffffffffULL
#define COUNT __popcll
#else
typedef uint32_t lanes_t;
#define ALL 0xffffffff
#define COUNT __popc
#endif
__device__ int f(int v) {
  lanes_t votes = __ballot_sync(ALL, v);
  const lanes_t below = (lanes_t(1) << (threadIdx.x % warpSize)) - 1;
  return __shfl_sync(votes, COUNT(votes & below), 0);
}""",
    "shim": """
#ifdef USE_ROCM
#define __shfl_sync(mask, v, lane) __shfl(v, lane)
#endif
__device__ int f(int v) { return __shfl_sync(0xffffffff, v, 0); }""",
    "ballots": """
typedef uint32_t word;
__device__ unsigned vote(bool p) { return __ballot_sync(~0ull, p); } // ballot-truncated
__device__ int count(unsigned bits) { return __popc(bits); } // ballot-truncated
#define VOTE(p) __ballot_sync(~0ull, p)
__global__ void k(int *v, unsigned *flags, uint64_t *all) {
  word a = __ballot_sync(~0ull, v[0]); // ballot-truncated
  auto b = __ballot_sync(~0ull, v[1]);
  v[0] = __ffs(b); // ballot-truncated
  flags[0] = __ballot(v[2]); // ballot-truncated
  v[1] = __popc(a) + count(__activemask()) + __popcll(b);
  int peers = __match_any_sync(~0ull, v[3]); // ballot-truncated
  unsigned c = VOTE(v[4]); // ballot-truncated
  v[2] = __clz(peers) + (c & 4) + vote(v[5]);
  all[0] = __ballot_sync(~0ull, v[5]);
  bool any = __ballot_sync(~0ull, v[6]);
  unsigned half = __ballot_sync(~0ull, v[7]) >> (threadIdx.x & 32);
  v[3] = any + __popc(half);
}""",
    "a tile's ballot": """
__global__ void k(int *v) {
  auto tile = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
  unsigned votes = tile.ballot(v[0]);
  v[1] = __popc(votes);
}""",
    "only the first lane's bit": """
__global__ void k(int *v) { const unsigned live = __activemask(); v[0] = live & 1; }""",
    "one warp per block": """
__global__ void k(int *v) { v[1] = __popc(__ballot(v[threadIdx.x])); }
void run(int *v) { k<<<8, 32>>>(v); }""",
    "shifts": """
__device__ int me() { return threadIdx.x & (warpSize - 1); }
__device__ uint64_t below() { return (1u << me()) - 1; } // mask-shift-32-bit
__global__ void k(int *v, unsigned *bits, int lane) {
  unsigned long long todo = __ballot_sync(~0ull, v[0]);
  const int leader = __ffsll(todo) - 1;
  todo &= ~(1 << leader); // mask-shift-32-bit
  v[0] = __popcll(todo & (1 << threadIdx.x)); // mask-shift-32-bit
  v[1] = __popcll(todo & (1ull << me()));
  v[2] = __popcll(todo & (0xffffffff >> (warpSize - 1 - me()))); // mask-shift-32-bit
  bits[v[3] / 32] |= 1u << (v[3] % 32);
  for (int i = 0; i < 5; ++i) v[4] += __shfl_xor_sync(todo, v[4], 1 << i);
}""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    assert reported(scan(code), "warp-mask") == wanted(code)


def test_a_named_mask_is_one_finding_with_its_uses(scan):
    result = scan(
        {
            "lanes.h": "#define FULL 0xffffffff\n",
            "main.cu": '#include "lanes.h"\n'
            "__global__ void a(int *v) { v[0] = __shfl_sync(FULL, v[1], 0); }\n"
            "__global__ void b(int *v) { v[0] = __any_sync(FULL, v[1]); }\n"
            "__global__ void c(int *v) { v[0] = FULL; }\n",
        }
    )
    finding = only(result, "mask-32-bit")
    assert str(finding.location) == "lanes.h:1"
    assert related_lines(finding) == [2, 3]
    assert finding.kernels == ("main.cu::a", "main.cu::b")
    assert finding.effects == {"hip": "blocked"}


def test_a_truncated_ballot_lists_the_counts_to_widen(scan):
    result = scan(
        "__global__ void k(int *v) {\n"
        "  unsigned votes = __ballot(v[0]);\n"
        "  v[1] = __popc(votes);\n"
        "}\n"
    )
    assert related_lines(only(result, "ballot-truncated")) == [3]
