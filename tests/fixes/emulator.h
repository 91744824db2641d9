// Runs one block of a kernel on the CPU, in warps of LANES lanes. Build it with g++ -O0.
//
// With __HIP__ it follows HIP 7's rules for masks, and otherwise CUDA's. Each thread is a fiber that
// runs until it meets a warp function. Of the lanes that wait, those at the earliest place in the
// program go on together, which is how hardware in lockstep reconverges.
#include <execinfo.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

#define __global__
#define __device__
#define __host__
#define __shared__ static

#ifdef __HIP__
#define HIP_VERSION 70100000
#define HIP_VERSION_MAJOR 7
typedef unsigned long long Bits;
#else
typedef unsigned Bits;
#endif

const int warpSize = LANES;
struct { unsigned x; } threadIdx;

namespace emulator {

struct Thread {
  ucontext_t context;
  std::vector<char> stack = std::vector<char>(1 << 16);
  std::vector<void *> place;
  long long given = 0;
  bool is_done = false;
};
// What the lanes that met have given.
struct Meeting {
  unsigned long long active;
  long long given[64];
};

ucontext_t scheduler;
std::vector<Thread> threads;
Meeting meeting;
const char *fault;
int in[256], out[256];
void (*kernel)(const int *, int *);

inline int lane() { return threadIdx.x % LANES; }

inline Meeting meet(long long value) {
  Thread &self = threads[threadIdx.x];
  void *calls[32];
  self.place.assign(calls, calls + backtrace(calls, 32));
  std::reverse(self.place.begin(), self.place.end());
  self.given = value;
  swapcontext(&self.context, &scheduler);
  return meeting;
}

// The lanes that a mask stands for. A mask that HIP refuses is a fault, and stands for all.
template <class Mask> unsigned long long checked(Mask given) {
#ifdef __HIP__
  const unsigned long long mask = given & (~0ull >> (64 - LANES));
  const Meeting all = meet(mask);
  unsigned long long alike = 0;
  for (int i = 0; i < LANES; ++i)
    if (all.active >> i & 1 && all.given[i] == (long long)mask) alike |= 1ull << i;
  if (sizeof(Mask) != 8) return fault = "narrow-mask", all.active;
  if (mask != alike) return fault = "abort", all.active;
  return mask;
#else
  return (unsigned)given;
#endif
}

inline int read(int value, int from) {
  const Meeting all = meet(value);
  return all.active >> from & 1 ? all.given[from] : 0;
}

template <class Test> Bits lanes_where(unsigned long long mask, long long value, Test test) {
  const Meeting all = meet(value);
  Bits found = 0;
  for (int i = 0; i < LANES; ++i)
    if ((mask & all.active) >> i & 1 && test(all.given[i])) found |= Bits(1) << i;
  return found;
}

inline void run_thread() {
  kernel(in, out);
  threads[threadIdx.x].is_done = true;
}

inline void resume(unsigned thread) {
  threadIdx.x = thread;
  swapcontext(&scheduler, &threads[thread].context);
}

inline void run_warp(unsigned first, unsigned end) {
  for (unsigned t = first; t < end; ++t) resume(t);
  for (;;) {
    std::vector<void *> earliest;
    for (unsigned t = first; t < end; ++t)
      if (!threads[t].is_done && (earliest.empty() || threads[t].place < earliest))
        earliest = threads[t].place;
    if (earliest.empty()) return;
    meeting = Meeting();
    for (unsigned t = first; t < end; ++t)
      if (!threads[t].is_done && threads[t].place == earliest) {
        meeting.active |= 1ull << (t - first);
        meeting.given[t - first] = threads[t].given;
      }
    for (unsigned t = first; t < end; ++t)
      if (meeting.active >> (t - first) & 1) resume(t);
  }
}

// Prints the kernel's name, its fault or `ok`, and what it wrote.
inline void run(const char *name, void (*function)(const int *, int *), unsigned block) {
  kernel = function, fault = "ok";
  for (int i = 0; i < 256; ++i) in[i] = (i * i * 37 + i / 3) % 101 + 1, out[i] = 0;
  threads = std::vector<Thread>(block);
  for (Thread &each : threads) {
    getcontext(&each.context);
    each.context.uc_stack = {each.stack.data(), 0, each.stack.size()};
    each.context.uc_link = &scheduler;
    makecontext(&each.context, run_thread, 0);
  }
  for (unsigned first = 0; first < block; first += LANES)
    run_warp(first, std::min(block, first + LANES));
  printf("%s %s", name, fault);
  for (int value : out) printf(" %d", value);
  printf("\n");
}

}  // namespace emulator

inline Bits __activemask() { return emulator::meet(0).active; }
template <class M> void __syncwarp(M mask) { emulator::checked(mask); }

template <class M> int __shfl_sync(M mask, int v, int from, int width = warpSize) {
  emulator::checked(mask);
  return emulator::read(v, emulator::lane() / width * width + from % width);
}
template <class M> int __shfl_down_sync(M mask, int v, int by, int width = warpSize) {
  emulator::checked(mask);
  return emulator::read(v, emulator::lane() + (emulator::lane() % width + by < width ? by : 0));
}
template <class M> int __shfl_up_sync(M mask, int v, int by, int width = warpSize) {
  emulator::checked(mask);
  return emulator::read(v, emulator::lane() - (emulator::lane() % width >= by ? by : 0));
}
template <class M> int __shfl_xor_sync(M mask, int v, int bits) {
  emulator::checked(mask);
  return emulator::read(v, emulator::lane() ^ bits);
}

template <class M> Bits __ballot_sync(M mask, int vote) {
  return emulator::lanes_where(emulator::checked(mask), vote, [](long long v) { return v; });
}
template <class M> Bits __match_any_sync(M mask, int own) {
  return emulator::lanes_where(emulator::checked(mask), own, [=](long long v) { return v == own; });
}
template <class M> int __any_sync(M mask, int vote) { return __ballot_sync(mask, vote) != 0; }
template <class M> int __all_sync(M mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
template <class M> int __reduce_add_sync(M mask, int value) {
  int sum = 0;
  emulator::lanes_where(emulator::checked(mask), value, [&](long long v) { return sum += v; });
  return sum;
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(unsigned x) { return __builtin_ffs(x); }
inline int __ffsll(unsigned long long x) { return __builtin_ffsll(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }

inline int atomicAdd(int *slot, int v) { return (*slot += v) - v; }
inline unsigned atomicCAS(unsigned *slot, unsigned expected, unsigned v) {
  const unsigned old = *slot;
  return *slot = old == expected ? v : old, old;
}

// A 16-bit number is all that the tests need of a half.
struct __half { short value; };
inline __half operator+(__half a, __half b) { return {short(a.value + b.value)}; }
inline __half __float2half(float v) { return {short(v)}; }
inline float __half2float(__half v) { return v.value; }

namespace cub {
template <class T, int Width = LANES> struct WarpReduce {
  struct TempStorage {};
  explicit WarpReduce(TempStorage &) {}
  T Sum(T v) {
    return __reduce_add_sync(Bits(~0ull >> (64 - Width) << emulator::lane() / Width * Width), v);
  }
};
}  // namespace cub

namespace cooperative_groups {
template <unsigned Size> struct Tile {
  unsigned size() const { return Size; }
  unsigned thread_rank() const { return threadIdx.x % Size; }
  int shfl(int v, int from) const { return __shfl_sync(__activemask(), v, from, Size); }
  int shfl_up(int v, int by) const { return __shfl_up_sync(__activemask(), v, by, Size); }
  int shfl_down(int v, int by) const { return __shfl_down_sync(__activemask(), v, by, Size); }
};
inline int this_thread_block() { return 0; }
template <unsigned Size> Tile<Size> tiled_partition(int) { return {}; }
}  // namespace cooperative_groups

#ifdef __HIP__
inline unsigned __lane_id() { return emulator::lane(); }
inline void __builtin_amdgcn_s_sleep(int) {}
#else
// What only CUDA has, written without regard to how the compatibility header does it.
inline void __nanosleep(unsigned) {}
inline int __ldcs(const int *address) { return *address; }
inline void __stcs(int *address, int v) { *address = v; }
inline int atomicAdd_block(int *slot, int v) { return atomicAdd(slot, v); }
inline __half atomicAdd(__half *slot, __half v) {
  const __half old = *slot;
  return *slot = old + v, old;
}
template <class Byte, class T> T dot(T a, T b, T sum) {
  Byte x[4], y[4];
  memcpy(x, &a, 4), memcpy(y, &b, 4);
  return sum + x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3];
}
inline int __dp4a(int a, int b, int sum) { return dot<signed char>(a, b, sum); }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) { return dot<unsigned char>(a, b, sum); }

#define PACKED(name, Part, result)                   \
  inline unsigned name(unsigned a, unsigned b = 0) { \
    Part xs[4], ys[4];                               \
    memcpy(xs, &a, 4), memcpy(ys, &b, 4);            \
    for (int i = 0; i < 4 / sizeof(Part); ++i) {     \
      const int x = xs[i], y = ys[i];                \
      xs[i] = result;                                \
    }                                                \
    return memcpy(&a, xs, 4), a;                     \
  }
PACKED(__vsub4, unsigned char, x - y)
PACKED(__vsubss4, signed char, std::clamp(x - y, -128, 127))
PACKED(__vaddus2, unsigned short, std::min(x + y, 65535))
PACKED(__vcmpgts4, signed char, x > y ? 0xff : 0)
PACKED(__vsetltu2, unsigned short, x < y)
PACKED(__vavgs4, signed char, std::lround((x + y) / 2.0))
PACKED(__vabsss2, short, std::min(std::abs(x), 32767))
PACKED(distances, unsigned char, std::abs(x - y))
inline unsigned __vsadu4(unsigned a, unsigned b) { return __dp4a(distances(a, b), 0x01010101u, 0u); }

namespace cooperative_groups {
template <class T> struct plus { T operator()(T a, T b) { return a + b; } };
template <class T> struct less { T operator()(T a, T b) { return std::min(a, b); } };
template <class Group, class Op> int fold(Group group, int v, unsigned count, Op op) {
  int result = group.shfl(v, 0);
  for (unsigned i = 1; i < group.size(); ++i) {
    const int next = group.shfl(v, i);
    if (i < count) result = op(result, next);
  }
  return result;
}
template <class G, class Op> int reduce(G g, int v, Op op) { return fold(g, v, g.size(), op); }
template <class G, class Pair, class Op> Pair reduce(G g, Pair own, Op op) {
  const auto [first, second] = own;
  Pair result = {g.shfl(first, 0), g.shfl(second, 0)};
  for (unsigned i = 1; i < g.size(); ++i) result = op(result, {g.shfl(first, i), g.shfl(second, i)});
  return result;
}
template <class G> int inclusive_scan(G g, int v) { return fold(g, v, g.thread_rank() + 1, plus<int>()); }
template <class G> int exclusive_scan(G g, int v) { return inclusive_scan(g, v) - v; }
}  // namespace cooperative_groups
#endif
