"""Counts of warps and of lanes, in kernels whose indices were ported to 64 lanes."""

from faults.kernels import kernel

WARP_SIZE_MIXED = {
    "host passes the count of warps": (
        "__global__ void k@(float *v, int gangs) { extern __shared__ float s[]; "
        "float x = v[threadIdx.x]; for (int d = warpSize / 2; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "if (threadIdx.x % warpSize == 0) s[threadIdx.x / warpSize] = x; __syncthreads(); "
        "if (!threadIdx.x) for (int i = 0; i < gangs; i++) v[0] += s[i]; }\n"
        "void run@(float *v) { const int th = 256; k@<<<2, th, 128>>>(v, th / 32); }"
    ),
    "template count of warps, block as product": (
        "template <int NW> __global__ void k@(float *v) { __shared__ float s[NW]; "
        "float x = v[threadIdx.x]; for (int d = warpSize / 2; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "if (threadIdx.x % warpSize == 0) s[threadIdx.x / warpSize] = x; __syncthreads(); "
        "if (!threadIdx.x) for (int i = 0; i < NW; i++) v[0] += s[i]; }\n"
        "void run@(float *v) { k@<8><<<2, 8 * 32>>>(v); }"
    ),
    "last slot by count of 32": kernel(
        "__shared__ int s[32]; int x = v[t]; "
        "if (t % warpSize == warpSize - 1) s[t / warpSize] = x; __syncthreads(); "
        "v[t] = s[blockDim.x / 32 - 1];"
    ),
    "groups in a warp counted by 32": kernel(
        "const int per = 32 / kG@, me = t % warpSize, sub = me / kG@, row = (t / warpSize) * "
        "per + sub; int x = v[row * n + me % kG@]; for (int d = kG@ / 2; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d, kG@); if (me % kG@ == 0) v[row] = x;",
        "constexpr int kG@ = 8;",
    ),
    "items per lane by 32, lanes by hardware": kernel(
        "const int me = t % warpSize, row = t / warpSize; int x = 0; for (int i = 0; "
        "i < kEach@; ++i) x += v[row * kCols@ + me + i * warpSize]; "
        "for (int d = warpSize / 2; d; d /= 2) x += __shfl_xor_sync(~0ull, x, d); "
        "if (!me) v[row] = x;",
        "constexpr int kCols@ = 128, kEach@ = kCols@ / 32;",
    ),
    "work queue takes 32 items for the hardware's lanes": kernel(
        "const int me = t % warpSize; int at = 0; if (me == 0) at = atomicAdd(v, 32); "
        "at = __shfl_sync(~0ull, at, 0); v[at + me] += 1;"
    ),
    "rotation by modulo 32": kernel(
        "const int me = t % warpSize; v[t] = __shfl_sync(~0ull, v[t], (me + 1) % 32);"
    ),
    "reversal by 31 minus lane": kernel(
        "const int me = t % warpSize; v[t] = __shfl_sync(~0ull, v[t], 31 - me);"
    ),
    "all active tested by count": kernel(
        "if (__popcll(__ballot_sync(~0ull, v[t] > 0)) == 32) v[t] = 0;"
    ),
}
NO_WARP_SIZE_MIXED = {
    "FasterTransformer reduce ported with warpSize, 32 slots": kernel(
        "v[t] = bsum@(v[t]);",
        "template <class T> __device__ T wsum@(T x) { for (int m = warpSize / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m, warpSize); return x; }\n"
        "template <class T> __device__ T bsum@(T x) { static __shared__ T s[32]; "
        "int me = threadIdx.x & (warpSize - 1), g = threadIdx.x / warpSize; x = wsum@(x); "
        "if (me == 0) s[g] = x; __syncthreads(); "
        "x = (threadIdx.x < (blockDim.x / (float)warpSize)) ? s[me] : T(0); return wsum@(x); "
        "}",
    ),
    "slots cleared by one thread in a loop": kernel(
        "__shared__ int s[8]; if (!t) for (int i = 0; i < 8; i++) s[i] = 0; __syncthreads(); "
        "int x = v[t]; for (int m = warpSize / 2; m; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); "
        "if (t % warpSize == 0) s[t / warpSize] = x; __syncthreads(); "
        "if (!t) for (int i = 0; i < 8; i++) v[0] += s[i];"
    ),
    "unrolled loop over 8 slots with an inner test": kernel(
        "__shared__ int s[8]; int x = v[t]; for (int m = warpSize / 2; m; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); "
        "if (t % warpSize == 0) s[t / warpSize] = x; __syncthreads(); for (int i = 0; "
        "i < 256 / 32; i++) if (i < t / warpSize) x += s[i]; v[t] = x;"
    ),
    "loop over 8 slots that breaks at the count": kernel(
        "__shared__ int s[8]; int x = v[t]; for (int m = warpSize / 2; m; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); "
        "if (t % warpSize == 0) s[t / warpSize] = x; __syncthreads(); for (int i = 0; i < 8; "
        "i++) { if (i * warpSize >= blockDim.x) break; x += s[i]; } v[t] = x;"
    ),
    "rows of 8 for each block, warps loop over them": kernel(
        "for (int r = t / warpSize; r < 8; r += blockDim.x / warpSize) { "
        "const int row = blockIdx.x * 8 + r; v[row * 64 + t % warpSize] = n; }"
    ),
    "more warps on NVIDIA, fewer on AMD, by a constant": (
        "#ifdef __HIP_PLATFORM_AMD__\n"
        "constexpr int kGang@ = 64, kGangs@ = 4;\n"
        "#else\n"
        "constexpr int kGang@ = 32, kGangs@ = 8;\n"
        "#endif\n"
        "__global__ void k@(float *o, int m) { __shared__ float s[kGangs@]; "
        "const int g = threadIdx.x / kGang@, row = blockIdx.x * kGangs@ + g; "
        "float x = o[row * 64 + threadIdx.x % kGang@]; for (int d = kGang@ / 2; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "if (threadIdx.x % kGang@ == 0) s[g] = x; __syncthreads(); "
        "if (!threadIdx.x) for (int i = 0; i < kGangs@; i++) o[0] += s[i]; }\n"
        "void run@(float *o, int m) { k@<<<(m + kGangs@ - 1) / kGangs@, 256>>>(o, m); }"
    ),
}
FAULTS = {
    "a count beside a ported index": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
}
