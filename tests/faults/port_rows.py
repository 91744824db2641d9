"""Kernels that give a row to each warp, ported to 64 lanes wholly or in part."""

from faults.kernels import kernel

WARP_SIZE_MIXED = {
    "rows per block with a batch offset first": kernel(
        "const int row = blockIdx.y * n + blockIdx.x * (256 / 32) + t / warpSize; "
        "int s = wsum@(v[row * 64 + t % warpSize]); if (t % warpSize == 0) v[row] = s;",
        "template <class T> __device__ T wsum@(T x) { for (int m = warpSize / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }",
    ),
    "rows per block with no launch": (
        "template <class T> __device__ T wsum@(T x) { for (int m = warpSize / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "constexpr int kTh@ = 256;\n"
        "__global__ void __launch_bounds__(kTh@) k@(int *v) { "
        "const int row = blockIdx.x * (kTh@ / 32) + threadIdx.x / warpSize; "
        "int s = wsum@(v[row * 64 + threadIdx.x % warpSize]); "
        "if (threadIdx.x % warpSize == 0) v[row] = s; }"
    ),
    "port's row, stride by blockDim, tree left": (
        "#if defined(__HIP_PLATFORM_AMD__)\n"
        "constexpr int kG@ = 64;\n"
        "#else\n"
        "constexpr int kG@ = 32;\n"
        "#endif\n"
        "template <class T> __device__ T wsum@(T x) { for (int m = 32 / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "__global__ void k@(float *v, int n) { float *r = v + blockIdx.x * n, s = 0; "
        "int i = threadIdx.x; while (i < n) { s += r[i]; i += blockDim.x; } s = wsum@(s); "
        "r[threadIdx.x] /= s; }\n"
        "void run@(float *v, int n) { k@<<<n, kG@>>>(v, n); }"
    ),
    "one warp of 32 launched, stride by the hardware": (
        "template <class T> __device__ T wsum@(T x) { for (int m = warpSize / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "__global__ void k@(float *v, int n) { float s = 0; for (int i = threadIdx.x; i < n; "
        "i += warpSize) s += v[i]; s = wsum@(s); if (threadIdx.x == 0) v[0] = s; }\n"
        "void run@(float *v, int n) { k@<<<1, 32>>>(v, n); }"
    ),
    "claim of 32 by a named constant in a helper": kernel(
        "const int me = t % warpSize; for (;;) { const int i = take@(v, me) + me; "
        "if (i >= n) break; v[i] += 1; }",
        "constexpr unsigned kTake@ = 32; __device__ int take@(int *c, int me) { int at; "
        "if (me == 0) at = atomicAdd(c, kTake@); return __shfl_sync(~0ull, at, 0); }",
    ),
    "tree over a float2 with an operator": kernel(
        "float2 a = make_float2(v[t], v[t + 1]); for (int d = 16; d; "
        "d /= 2) a = a + xr@(a, d); if (t % warpSize == 0) ((float2 *)v)[t / warpSize] = a;",
        "__device__ float2 operator+(float2 a, float2 b) { "
        "return make_float2(a.x + b.x, a.y + b.y); }\n"
        "__device__ float2 xr@(float2 a, int d) { a.x = __shfl_xor_sync(~0ull, a.x, d); "
        "a.y = __shfl_xor_sync(~0ull, a.y, d); return a; }",
    ),
}
NO_WARP_SIZE_MIXED = {
    "two rows for each wide warp": kernel(
        "constexpr int each = kG@ / 32; for (int j = 0; j < each; ++j) { "
        "const int row = blockIdx.x * 8 + (t / kG@) * each + j; "
        "int s = wsum@(v[row * 64 + t % kG@]); if (t % kG@ == 0) v[row] = s; }",
        "#if defined(__HIP_PLATFORM_AMD__)\n"
        "constexpr int kG@ = 64;\n"
        "#else\n"
        "constexpr int kG@ = 32;\n"
        "#endif\n"
        "template <class T> __device__ T wsum@(T x) { for (int m = kG@ / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }",
    ),
    "rows of a block strided by its warps from the block's start": kernel(
        "for (int row = blockIdx.x * 8 + t / warpSize; row < (blockIdx.x + 1) * 8; "
        "row += blockDim.x / warpSize) { int s = wsum@(v[row * 64 + t % warpSize]); "
        "if (t % warpSize == 0) v[row] = s; }",
        "template <class T> __device__ T wsum@(T x) { for (int m = warpSize / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }",
    ),
    "a struct with a slot per warp and another table of 8": kernel(
        "__shared__ Scr@ s; if (t < 8) s.tab[t] = v[t]; int x = wsum@(v[t]); "
        "if (t % warpSize == 0) s.part[t / warpSize] = x; __syncthreads(); for (int i = 0; "
        "i < 8; ++i) x += s.tab[i]; v[t] = x + s.part[0];",
        "template <class T> __device__ T wsum@(T x) { for (int m = warpSize / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "struct Scr@ { int part[8]; int tab[8]; };",
    ),
    "rows of 8 columns for each warp": kernel(
        "__shared__ int s[8][8]; for (int c = 0; c < 8; ++c) { int x = wsum@(v[t * 8 + c]); "
        "if (t % warpSize == 0) s[t / warpSize][c] = x; } __syncthreads(); int a = 0; "
        "for (int c = 0; c < 8; ++c) a += s[t / warpSize][c]; v[t] = a;",
        "template <class T> __device__ T wsum@(T x) { for (int m = warpSize / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }",
    ),
    "AMD's block size is 64, halves add atomically": (
        "#ifdef __HIP_PLATFORM_AMD__\n"
        "constexpr int kTh@ = 64;\n"
        "#else\n"
        "constexpr int kTh@ = 128;\n"
        "#endif\n"
        "template <class T> __device__ T wsum@(T x) { for (int m = 32 / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "__global__ void k@(float *v, int n) { float s = 0; for (int i = threadIdx.x; i < n; "
        "i += kTh@) s += v[i]; s = wsum@(s); if ((threadIdx.x & 31) == 0) atomicAdd(v, s); }\n"
        "void run@(float *v, int n) { k@<<<1, kTh@>>>(v, n); }"
    ),
    "claim of 32 worked through in a loop": kernel(
        "const int me = t % warpSize; int at = 0; if (me == 0) at = atomicAdd(v, 32); "
        "at = __shfl_sync(~0ull, at, 0); for (int i = me; i < 32; "
        "i += warpSize) v[at + i] += 1;"
    ),
}
FAULTS = {
    "a row for each warp": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
}
