"""Reductions that were ported to 64 lanes, wholly or in part."""

from faults.kernels import kernel, led_by

WARP_SIZE_MIXED = {
    "sixth target of a pointer": led_by(
        "p()",
        "__device__ int a@() { return 0; } __device__ int b@() { return 1; } "
        "__device__ int c@() { return 2; } __device__ int d@() { return 3; } "
        "__device__ int e@() { return 4; } __device__ int f@() { return threadIdx.x % 32; }",
        setup="auto p = n == 0 ? a@ : n == 1 ? b@ : n == 2 ? c@ : n == 3 ? d@ : n == 4 ? e@ : f@;",
    ),
    "each warp sums its own loads": kernel(
        "int x = v[n + t % 32] + v[t / 32]; for (int d = 16; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d); v[t] = __shfl_sync(~0ull, x, 0);"
    ),
    "odd warps alone sum the same loads": kernel(
        "if (t & 32) { int x = v[n + t % 32]; for (int d = 16; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d); v[t] = __shfl_sync(~0ull, x, 0); }"
    ),
    "four overloads and a template kernel with no launch": (
        "__device__ float sum@(float x) { for (int d = 16; d; "
        "d >>= 1) x += __shfl_xor_sync(~0ull, x, d); return x; }\n"
        "__device__ int sum@(int x) { for (int d = 16; d; "
        "d >>= 1) x += __shfl_xor_sync(~0ull, x, d); return x; }\n"
        "__device__ double sum@(double x) { for (int d = 16; d; "
        "d >>= 1) x += __shfl_xor_sync(~0ull, x, d); return x; }\n"
        "__device__ half sum@(half x) { for (int d = 16; d; "
        "d >>= 1) x += __shfl_xor_sync(~0ull, x, d); return x; }\n"
        "template <class T> __global__ void k@(T *v) { T s = sum@(v[threadIdx.x]); "
        "if (threadIdx.x % warpSize == 0) atomicAdd(v, s); }"
    ),
    "bnb gemv row for each warp, host grid in 4s": (
        "template <int TH> __global__ void k@(float *o, const float *a, int m, int kk) { "
        "typedef cub::WarpReduce<float> R; __shared__ typename R::TempStorage st[TH / 32]; "
        "int g, me; g = threadIdx.x / warpSize; me = threadIdx.x % warpSize;\n"
        " const int row = (TH / 32) * blockIdx.x + g; float c = 0; for (int i = me; i < kk; "
        "i += warpSize) c += a[row * kk + i]; c = R(st[g]).Sum(c); "
        "if (row < m && me == 0) o[row] = c; }\n"
        "void run@(float *o, int m) { k@<128><<<(m + 3) / 4, 128>>>(o, o, m, 64); }"
    ),
    "stride of warps left at 32": kernel(
        "for (int r = t / warpSize; r < n; r += blockDim.x >> 5) v[r * 64 + t % warpSize] = 0;"
    ),
    "slots zeroed for 32, read by 64": kernel(
        "__shared__ Scr@ s; float x = wide@(v[t]); if (t < 32) s.slot[t] = 0; "
        "__syncthreads(); if (t % warpSize == 0) s.slot[t / warpSize] = x; __syncthreads(); "
        "v[t] = wide@(s.slot[t % warpSize]);",
        "__device__ float wide@(float x) { for (int d = warpSize / 2; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d); return x; }\n"
        "struct Scr@ { float slot[32]; };",
    ),
    "serial sum over a constant count of warps": (
        "constexpr int kTh@ = 256; constexpr int kGangs@ = kTh@ / 32;\n"
        "__global__ void k@(float *v) { __shared__ float s[kGangs@]; "
        "float x = v[threadIdx.x]; for (int d = warpSize / 2; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "if (threadIdx.x % warpSize == 0) s[threadIdx.x / warpSize] = x; __syncthreads();\n"
        " if (threadIdx.x == 0) { float a = 0; for (int i = 0; i < kGangs@; ++i) a += s[i]; "
        "v[blockIdx.x] = a; } }\n"
        "void run@(float *v) { k@<<<2, kTh@>>>(v); }"
    ),
    "port's 64 with a count of warps left": kernel(
        "__shared__ float s[32]; float x = v[t]; for (int d = GW@ / 2; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); if (t % GW@ == 0) s[t / GW@] = x; "
        "__syncthreads();\n"
        "const int gs = blockDim.x >> 5; x = t < gs ? s[t] : 0; if (t < GW@) { "
        "for (int d = GW@ / 2; d; d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "if (!t) v[0] = x; }",
        "#ifdef __HIP_PLATFORM_AMD__\n#define GW@ 64\n#else\n#define GW@ 32\n#endif",
    ),
    "constant changed to 64 and loop too, lane mask left": kernel(
        "float s = fold@(v[t]); if ((t & 31) == 0) atomicAdd(v, (int)s);",
        "constexpr int kGang@ = 64;\n"
        "__device__ float fold@(float x) { for (int d = kGang@ / 2; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d); return x; }",
    ),
    "last lane of each warp stores by 31 with warpSize scan": kernel(
        "__shared__ int s[32]; int x = v[t]; const int me = t % warpSize; for (int d = 1; "
        "d < warpSize; d *= 2) { int u = __shfl_up_sync(~0ull, x, d); if (me >= d) x += u; } "
        "const bool isLast = me + 1 == 32; if (isLast) s[t / warpSize] = x; __syncthreads(); "
        "v[t] = s[0];"
    ),
    "c06 halving by a helper": kernel(
        "float a = v[t]; for (int o = 16; o > 0; "
        "halve@(o)) a += __shfl_down_sync(~0ull, a, o); "
        "if (t % warpSize == 0) atomicAdd(v, (int)a);",
        "__device__ void halve@(int &d) { d /= 2; }",
    ),
    "c06 halving by a function's result": kernel(
        "float a = v[t]; for (int o = 16; o > 0; "
        "o = next@(o)) a += __shfl_down_sync(~0ull, a, o); "
        "if (t % warpSize == 0) atomicAdd(v, (int)a);",
        "__device__ int next@(int d) { return d >> 1; }",
    ),
    "c06 step in a macro": kernel(
        "float a = v[t]; for (int o = 16; o > 0; "
        "HALVE@(o)) a += __shfl_down_sync(~0ull, a, o); "
        "if (t % warpSize == 0) atomicAdd(v, (int)a);",
        "#define HALVE@(x) x >>= 1",
    ),
    "scratch: typedef of an array": kernel(
        "__shared__ Slots@ slots; put@(slots); __syncthreads(); v[t] = slots[0];",
        "typedef int Slots@[32];\n"
        "__device__ void put@(Slots@ &slots) { slots[threadIdx.x % warpSize] = 1; }",
    ),
    "port's row, tree left, every lane normalises": (
        "#if defined(USE_ROCM)\n"
        "#define GW@ 64\n"
        "#else\n"
        "#define GW@ 32\n"
        "#endif\n"
        "template <class T> __device__ T wsum@(T x) { for (int m = 32 / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "__global__ void k@(float *v, int n) { float *r = v + blockIdx.x * n, s = 0; "
        "for (int i = threadIdx.x; i < n; i += GW@) s += r[i]; s = wsum@(s); "
        "for (int i = threadIdx.x; i < n; i += GW@) r[i] /= s; }\n"
        "void run@(float *v, int n) { k@<<<n, GW@>>>(v, n); }"
    ),
    "port's row and tree, stride left": (
        "#if defined(USE_ROCM)\n"
        "#define GW@ 64\n"
        "#else\n"
        "#define GW@ 32\n"
        "#endif\n"
        "template <class T> __device__ T wsum@(T x) { for (int m = GW@ / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "__global__ void k@(float *v, int n) { float *r = v + blockIdx.x * n, s = 0; "
        "for (int i = threadIdx.x; i < n; i += 32) s += r[i]; s = wsum@(s); "
        "if (threadIdx.x == 0) r[0] = s; }\n"
        "void run@(float *v, int n) { k@<<<n, GW@>>>(v, n); }"
    ),
}
NO_WARP_SIZE_MIXED = {
    "every warp sums the same loads": kernel(
        "int x = v[n + t % 32]; for (int d = 16; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d); v[t] = __shfl_sync(~0ull, x, 0);"
    ),
    "second level tree over 32 slots at most": kernel(
        "__shared__ float s[32]; const int me = t % warpSize, g = t / warpSize; "
        "float x = wide@(v[t]); if (!me) s[g] = x; __syncthreads();\n"
        "if (g == 0) { x = me < blockDim.x / warpSize ? s[me] : 0; for (int d = 16; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); if (!me) v[blockIdx.x] = x; }",
        "__device__ float wide@(float x) { for (int d = warpSize / 2; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); return x; }",
    ),
    "second level by thread number": kernel(
        "__shared__ float s[32]; float x = wide@(v[t]); if (t < 32) s[t] = 0; "
        "__syncthreads(); if (t % warpSize == 0) s[t / warpSize] = x; __syncthreads();\n"
        "if (t < 32) { x = s[t]; for (int d = 16; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); if (t == 0) v[blockIdx.x] = x; }",
        "__device__ float wide@(float x) { for (int d = warpSize / 2; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); return x; }",
    ),
    "array sized by 32 but counted by the hardware": (
        "constexpr int kTh@ = 256; constexpr int kGangs@ = kTh@ / 32;\n"
        "__global__ void k@(float *v) { __shared__ float s[kGangs@]; "
        "float x = v[threadIdx.x]; for (int d = warpSize / 2; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "if (threadIdx.x % warpSize == 0) s[threadIdx.x / warpSize] = x; __syncthreads();\n"
        " if (threadIdx.x == 0) { float a = 0; for (int i = 0; i < kTh@ / warpSize; "
        "++i) a += s[i]; v[blockIdx.x] = a; } }\n"
        "void run@(float *v) { k@<<<2, kTh@>>>(v); }"
    ),
    "all changed to 64": kernel(
        "float s = fold@(v[t]); if ((t & (kGang@ - 1)) == 0) atomicAdd(v, (int)s);",
        "constexpr int kGang@ = 64;\n"
        "__device__ float fold@(float x) { for (int d = kGang@ / 2; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d); return x; }",
    ),
    "bitmap with two words on wide warps": kernel(
        "const bool on = v[t] > 0; const unsigned long long w = __ballot_sync(~0ull, on); "
        "unsigned *bits = reinterpret_cast<unsigned *>(v); const int me = t % warpSize; "
        "if (me % 32 == 0) bits[t / 32] = static_cast<unsigned>(w >> me);"
    ),
    "the same with the hardware's start by a helper": kernel(
        "float a = v[t]; for (int o = warpSize / 2; o > 0; "
        "halve@(o)) a += __shfl_down_sync(~0ull, a, o); "
        "if (t % warpSize == 0) atomicAdd(v, (int)a);",
        "__device__ void halve@(int &d) { d /= 2; }",
    ),
    "port's row, tree and stride": (
        "#if defined(USE_ROCM)\n"
        "#define GW@ 64\n"
        "#else\n"
        "#define GW@ 32\n"
        "#endif\n"
        "template <class T> __device__ T wsum@(T x) { for (int m = GW@ / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "__global__ void k@(float *v, int n) { float *r = v + blockIdx.x * n, s = 0; "
        "for (int i = threadIdx.x; i < n / 32; i += GW@) s += r[i * 32]; s = wsum@(s); "
        "if (threadIdx.x == 0) r[0] = s; }\n"
        "void run@(float *v, int n) { k@<<<n, GW@>>>(v, n); }"
    ),
}
FAULTS = {
    "a ported reduction": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
}
