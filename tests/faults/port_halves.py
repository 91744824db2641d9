"""Ported kernels that keep a 32, for the halves of a warp or for their data."""

from faults.kernels import kernel

WARP_SIZE_MIXED = {
    "one warp per block launched with the device's width, tree left": (
        "__global__ void k@(float *v, int n) { float x = 0; for (int i = threadIdx.x; i < n; "
        "i += blockDim.x) x += v[blockIdx.x * n + i]; for (int d = 16; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "if (threadIdx.x == 0) v[blockIdx.x] = x; }\n"
        "void run@(float *v, int n) { k@<<<n, at::cuda::warp_size()>>>(v, n); }"
    ),
    "rows of the port's width, tree left": (
        "#ifdef __HIP_PLATFORM_AMD__\n"
        "#define GW@ 64\n"
        "#else\n"
        "#define GW@ 32\n"
        "#endif\n"
        "__global__ void k@(float *v, int n) { "
        "const int row = blockIdx.x * blockDim.y + threadIdx.y; float x = 0; "
        "for (int i = threadIdx.x; i < n; i += GW@) x += v[row * n + i]; for (int d = 16; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d); if (threadIdx.x == 0) v[row] = x; }\n"
        "void run@(float *v, int n) { k@<<<n, dim3(GW@, 4)>>>(v, n); }"
    ),
    "shared tree down to the width, then a tree from 16": kernel(
        "__shared__ int s[256]; s[t] = v[t]; __syncthreads(); for (int d = 128; "
        "d >= warpSize; d >>= 1) { if (t < d) s[t] += s[t + d]; __syncthreads(); } "
        "if (t < warpSize) { int x = s[t]; for (int d = 16; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); if (t == 0) v[0] = x; }"
    ),
    "constant simply changed to 64, all lanes use the sum": kernel(
        "const int me = t % WARP_SIZE, row = t / WARP_SIZE; float s = 0; for (int i = me; "
        "i < n; i += WARP_SIZE) s += v[row * n + i]; s = fold@(s); for (int i = me; i < n; "
        "i += WARP_SIZE) v[row * n + i] /= s;",
        "constexpr int WARP_SIZE = 64;\n"
        "__device__ float fold@(float x) { for (int d = 16; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d); return x; }",
    ),
    "host block of warps times 32, grid by warps": (
        "__global__ void k@(float *o, int m) { "
        "const int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize; if (row < m) { "
        "float s = o[row * 64 + threadIdx.x % warpSize]; for (int d = warpSize / 2; d; "
        "d /= 2) s += __shfl_down_sync(~0ull, s, d); "
        "if (threadIdx.x % warpSize == 0) o[row] = s; } }\n"
        "void run@(float *o, int m) { const int per = 4; "
        "k@<<<(m + per - 1) / per, per * 32>>>(o, m); }"
    ),
    "ggml style: the physical kernel forgets the argument": (
        "#if defined(USE_ROCM)\n"
        "#define GW@ 64\n"
        "#else\n"
        "#define GW@ 32\n"
        "#endif\n"
        "template <int W = 32> __device__ float wsum@(float x) { for (int m = W / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m, W); return x; }\n"
        "__global__ void b@(float *v) { float s = wsum@(v[threadIdx.y * GW@ + threadIdx.x]); "
        "if (threadIdx.x != 0) return; v[threadIdx.y] = s; }\n"
        "void run@(float *v) { b@<<<1, dim3(GW@, 4)>>>(v); }"
    ),
    "first thread of the warp by multiplication": kernel(
        "const int g = t / warpSize; int x = v[t]; for (int d = warpSize / 2; d; "
        "d /= 2) x += __shfl_down_sync(~0ull, x, d); if (t == g * 32) atomicAdd(v, x);"
    ),
    "lane by subtraction of 32s": kernel(
        "const int g = t / warpSize, me = t - (g << 5); int x = v[t]; "
        "for (int d = warpSize / 2; d; d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "if (me == 0) atomicAdd(v, x);"
    ),
}
NO_WARP_SIZE_MIXED = {
    "quantised blocks of 32 under a ported warp": kernel(
        "const int me = t % warpSize, row = blockIdx.x * (blockDim.x / warpSize) + t / "
        "warpSize; int s = 0; for (int i = me; i < n; "
        "i += warpSize) s += v[row * n + i] * v[(row * n + i) / QK@]; "
        "for (int d = warpSize / 2; d; d /= 2) s += __shfl_xor_sync(~0ull, s, d); "
        "if (!me) v[row] = s;",
        "constexpr int QK@ = 32;",
    ),
    "head of 32 for each warp": kernel(
        "const int me = t % warpSize, head = blockIdx.x * (blockDim.x / warpSize) + t / "
        "warpSize; int s = me < 32 ? v[head * 32 + me] : 0; for (int d = warpSize / 2; d; "
        "d /= 2) s += __shfl_xor_sync(~0ull, s, d); if (me == 0) v[head] = s;"
    ),
    "head of 32 with a strided loop": kernel(
        "const int me = t % warpSize, head = blockIdx.x * (blockDim.x / warpSize) + t / "
        "warpSize; int s = 0; for (int i = me; i < kDim@; "
        "i += warpSize) s += v[head * kDim@ + i]; for (int d = warpSize / 2; d; "
        "d /= 2) s += __shfl_xor_sync(~0ull, s, d); if (me == 0) v[head] = s;",
        "constexpr int kDim@ = 32;",
    ),
    "both halves add atomically": kernel(
        "int x = v[t]; for (int d = 16; d; d /= 2) x += __shfl_xor_sync(~0ull, x, d); "
        "const int me = t % warpSize; if (me == 0 || me == 32) atomicAdd(v, x);"
    ),
    "sub-lane from the hardware's lane": kernel(
        "int x = v[t]; for (int d = 16; d; d /= 2) x += __shfl_xor_sync(~0ull, x, d, 32); "
        "const int me = __lane_id() % 32; if (me == 0) atomicAdd(v, x);"
    ),
    "groups of min(width, 32)": kernel(
        "const int g = min(warpSize, 32); int x = v[t]; for (int d = g / 2; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d, g); if (t % g == 0) v[t / g] = x;"
    ),
    "groups in a warp counted by the hardware": kernel(
        "const int per = warpSize / kG@, me = t % warpSize, sub = me / kG@, row = (t / "
        "warpSize) * per + sub; int x = v[row * n + me % kG@]; for (int d = kG@ / 2; d; "
        "d /= 2) x += __shfl_xor_sync(~0ull, x, d, kG@); if (me % kG@ == 0) v[row] = x;",
        "constexpr int kG@ = 32;",
    ),
    "shared tree down to 32, then a tree from 16": kernel(
        "__shared__ int s[256]; s[t] = v[t]; __syncthreads(); for (int d = 128; d >= 32; "
        "d >>= 1) { if (t < d) s[t] += s[t + d]; __syncthreads(); } if (t < 32) { "
        "int x = s[t]; for (int d = 16; d; d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "if (t == 0) v[0] = x; }"
    ),
    "padding against bank conflicts": kernel(
        "__shared__ int s[300]; s[PAD@(t)] = v[t]; __syncthreads(); "
        "int x = s[PAD@(255 - t)]; for (int m = warpSize / 2; m; "
        "m >>= 1) x += __shfl_down_sync(~0ull, x, m); if (t % warpSize == 0) atomicAdd(v, x);",
        "#define PAD@(i) ((i) + ((i) >> 5))",
    ),
    "host block of warps times 32, grid by threads": (
        "__global__ void k@(float *o, int m) { "
        "const int i = blockIdx.x * blockDim.x + threadIdx.x; float s = i < m ? o[i] : 0; "
        "for (int d = warpSize / 2; d; d /= 2) s += __shfl_down_sync(~0ull, s, d); "
        "if (threadIdx.x % warpSize == 0) atomicAdd(o + threadIdx.x / warpSize, s); }\n"
        "void run@(float *o, int m) { const int per = 4, th = per * 32; "
        "k@<<<(m + th - 1) / th, th>>>(o, m); }"
    ),
    "block of the hardware's width, only 32 hold data": (
        "#if defined(USE_ROCM)\n"
        "#define GW@ 64\n"
        "#else\n"
        "#define GW@ 32\n"
        "#endif\n"
        "template <class T> __device__ T wsum@(T x) { for (int m = 32 / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "__global__ void k@(float *v) { if (threadIdx.x >= 32) return; "
        "float s = wsum@(v[blockIdx.x * 32 + threadIdx.x]); "
        "if (threadIdx.x == 0) v[blockIdx.x] = s; }\n"
        "void run@(float *v) { k@<<<8, GW@>>>(v); }"
    ),
    "hardware lanes, only 32 hold data": kernel(
        "const int me = t % warpSize, g = t / warpSize; if (me < 32) { "
        "int s = wsum@(v[g * 32 + me]); if (me == 0) v[g] = s; }",
        "template <class T> __device__ T wsum@(T x) { for (int m = 32 / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }",
    ),
    "block of the hardware's width, halves combined in shared memory": (
        "#if defined(USE_ROCM)\n"
        "#define GW@ 64\n"
        "#else\n"
        "#define GW@ 32\n"
        "#endif\n"
        "template <class T> __device__ T wsum@(T x) { for (int m = 32 / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }\n"
        "__global__ void k@(float *v) { __shared__ float p[2]; "
        "float s = wsum@(v[threadIdx.x]); "
        "if (threadIdx.x % 32 == 0) p[threadIdx.x / 32] = s; __syncthreads(); "
        "if (threadIdx.x == 0) v[0] = s + (GW@ > 32 ? p[1] : 0); }\n"
        "void run@(float *v) { k@<<<8, GW@>>>(v); }"
    ),
    "upper half fetched by a numbered shuffle": kernel(
        "int s = wsum@(v[t]); if (warpSize > 32) s += __shfl_sync(~0ull, s, 32); "
        "if (t % warpSize == 0) atomicAdd(v, s);",
        "template <class T> __device__ T wsum@(T x) { for (int m = 32 / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }",
    ),
    "32 channels for each warp in a loop": kernel(
        "const int me = t % warpSize, g = t / warpSize; for (int c = 0; c < 32; ++c) { "
        "int x = wsum@(v[(g * 32 + c) * n + me]); if (!me) v[g * 32 + c] = x; }",
        "template <class T> __device__ T wsum@(T x) { for (int m = warpSize / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }",
    ),
    "a slot per warp padded to 32 words": kernel(
        "__shared__ int s[8 * 32]; int x = wsum@(v[t]); "
        "if (t % warpSize == 0) s[(t / warpSize) * 32] = x; __syncthreads(); "
        "if (!t) for (int i = 0; i < blockDim.x / warpSize; i++) v[0] += s[i * 32];",
        "template <class T> __device__ T wsum@(T x) { for (int m = warpSize / 2; m > 0; "
        "m >>= 1) x += __shfl_xor_sync(~0ull, x, m); return x; }",
    ),
}
FAULTS = {
    "a 32 that a port keeps": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
}
