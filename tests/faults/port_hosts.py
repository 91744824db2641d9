"""Host code that chooses a width, asks the device for it, or sizes a grid by it."""

from faults.kernels import launcher

WARP_SIZE_MIXED = {
    "default that an option may override": (
        "__global__ void k@(float *v, int w) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "void run@(float *v, const char *o) { int w = 32; if (o) w = atoi(o); "
        "k@<<<1, 256>>>(v, w); }"
    ),
    "launcher passed as a callback": (
        "__global__ void k@(float *v, int w) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "void go@(float *v, int w) { k@<<<1, 256>>>(v, w); }\n"
        "void timed@(void (*f)(float *, int), float *v, int w) { f(v, w); }\n"
        "void run@(float *v) { timed@(go@, v, 32); }"
    ),
    "rows per block constant, block as product, index ported": (
        "constexpr int kRows@ = 4, kGang@ = 32;\n"
        "__global__ void k@(float *o, const float *a, int m, int c) { "
        "const int row = blockIdx.x * kRows@ + threadIdx.x / warpSize; if (row >= m) return; "
        "float s = 0; for (int i = threadIdx.x % warpSize; i < c; "
        "i += warpSize) s += a[row * c + i];\n"
        " for (int d = warpSize / 2; d; d /= 2) s += __shfl_down_sync(~0ull, s, d); "
        "if (threadIdx.x % warpSize == 0) o[row] = s; }\n"
        "void run@(float *o, int m) { "
        "k@<<<(m + kRows@ - 1) / kRows@, kRows@ * kGang@>>>(o, o, m, 64); }"
    ),
    "host grid divides by warps of 32": (
        "__global__ void k@(float *o, const float *a, int m, int c) { "
        "const int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize; "
        "if (row >= m) return; float s = 0; for (int i = threadIdx.x % warpSize; i < c; "
        "i += warpSize) s += a[row * c + i];\n"
        " for (int d = warpSize / 2; d; d /= 2) s += __shfl_down_sync(~0ull, s, d); "
        "if (threadIdx.x % warpSize == 0) o[row] = s; }\n"
        "void run@(float *o, int m) { const int th = 256, per = th / 32; "
        "k@<<<(m + per - 1) / per, th>>>(o, o, m, 64); }"
    ),
    "head size dispatch is no width": (
        "template <int G> __global__ void k@(float *v) { float x = v[threadIdx.x]; "
        "for (int d = G / 2; d; d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "x = __shfl_sync(~0ull, x, 0); if (threadIdx.x % G == 0) v[threadIdx.x / G] = x; }\n"
        "struct P@ { int cols; };\n"
        "void run@(const P@ &p, float *v) { if (p.cols == 64) k@<16><<<1, 256>>>(v); "
        "else k@<32><<<1, 256>>>(v); }"
    ),
}
NO_WARP_SIZE_MIXED = {
    "host picks the instance by the device's width": (
        "template <int G> __global__ void k@(float *v) { float x = v[threadIdx.x]; "
        "for (int d = G / 2; d; d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "x = __shfl_sync(~0ull, x, 0); if (threadIdx.x % G == 0) v[threadIdx.x / G] = x; }\n"
        "static int gang@() { static int w = [] { cudaDeviceProp p; "
        "cudaGetDeviceProperties(&p, 0); return p.warpSize; }(); return w; }\n"
        "void run@(float *v) { if (gang@() == 64) k@<64><<<1, 256>>>(v); "
        "else k@<32><<<1, 256>>>(v); }"
    ),
    "host caches the width in a static": (
        "template <int G> __global__ void k@(float *v) { float x = v[threadIdx.x]; "
        "for (int d = G / 2; d; d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "x = __shfl_sync(~0ull, x, 0); if (threadIdx.x % G == 0) v[threadIdx.x / G] = x; }\n"
        "static int gang@() { static int w = 0; "
        "if (!w) cudaDeviceGetAttribute(&w, cudaDevAttrWarpSize, 0); return w; }\n"
        "void run@(float *v) { switch (gang@()) { case 64: k@<64><<<1, 256>>>(v); break; "
        "case 32: k@<32><<<1, 256>>>(v); break; } }"
    ),
    "host keeps the width in a context member": (
        "template <int G> __global__ void k@(float *v) { float x = v[threadIdx.x]; "
        "for (int d = G / 2; d; d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "x = __shfl_sync(~0ull, x, 0); if (threadIdx.x % G == 0) v[threadIdx.x / G] = x; }\n"
        "struct Dev@ { int simd; void init() { cudaDeviceProp p; "
        "cudaGetDeviceProperties(&p, 0); simd = p.warpSize; } };\n"
        "void run@(const Dev@ &d, float *v) { if (d.simd == 32) k@<32><<<1, 256>>>(v); "
        "else k@<64><<<1, 256>>>(v); }"
    ),
    "default 32 overridden by a checked query": (
        "__global__ void k@(float *v, int w) { float x = v[threadIdx.x]; "
        "x = __shfl_sync(~0ull, x, 0); if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "void run@(float *v) { int w = 32; cudaDeviceProp p; "
        "if (cudaGetDeviceProperties(&p, 0) == cudaSuccess) w = p.warpSize; "
        "k@<<<1, 256>>>(v, w); }"
    ),
    "default 32 overridden by torch's query": (
        "__global__ void k@(float *v, int w) { float x = v[threadIdx.x]; "
        "x = __shfl_sync(~0ull, x, 0); if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "void run@(float *v) { int w = 32; "
        "if (at::cuda::is_available()) w = at::cuda::warp_size(); k@<<<1, 256>>>(v, w); }"
    ),
    "rows per block, block from the device": (
        "constexpr int kRows@ = 4;\n"
        "__global__ void k@(float *o, const float *a, int m, int c) { "
        "const int row = blockIdx.x * kRows@ + threadIdx.x / warpSize; if (row >= m) return; "
        "float s = 0; for (int i = threadIdx.x % warpSize; i < c; "
        "i += warpSize) s += a[row * c + i];\n"
        " for (int d = warpSize / 2; d; d /= 2) s += __shfl_down_sync(~0ull, s, d); "
        "if (threadIdx.x % warpSize == 0) o[row] = s; }\n"
        "void run@(float *o, int m) { cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); "
        "k@<<<(m + kRows@ - 1) / kRows@, kRows@ * p.warpSize>>>(o, o, m, 64); }"
    ),
    "host grid by 32 but the kernel strides over the grid": (
        "__global__ void k@(float *o, const float *a, int m, int c) { "
        "for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize; row < m; "
        "row += gridDim.x * blockDim.x / warpSize) { float s = 0; "
        "for (int i = threadIdx.x % warpSize; i < c; i += warpSize) s += a[row * c + i];\n"
        " for (int d = warpSize / 2; d; d /= 2) s += __shfl_down_sync(~0ull, s, d); "
        "if (threadIdx.x % warpSize == 0) o[row] = s; } }\n"
        "void run@(float *o, int m) { const int th = 256; "
        "k@<<<(m * 32 + th - 1) / th, th>>>(o, o, m, 64); }"
    ),
    "width cached in a global": (
        "int gSimd@;\n"
        "void init@() { cudaDeviceGetAttribute(&gSimd@, cudaDevAttrWarpSize, 0); }\n"
        "template <int G> __global__ void k@(float *v) { float x = v[threadIdx.x]; "
        "for (int d = G / 2; d; d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "x = __shfl_sync(~0ull, x, 0); if (threadIdx.x % G == 0) v[threadIdx.x / G] = x; }\n"
        "void run@(float *v) { if (gSimd@ > 32) k@<64><<<1, 256>>>(v); "
        "else k@<32><<<1, 256>>>(v); }"
    ),
    "width from a getter of a context, kept in a local": (
        "struct Dev@ { int simd_; Dev@() { cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); "
        "simd_ = p.warpSize; } int simd() const { return simd_; } };\n"
        "template <int G> __global__ void k@(float *v) { float x = v[threadIdx.x]; "
        "for (int d = G / 2; d; d /= 2) x += __shfl_down_sync(~0ull, x, d); "
        "x = __shfl_sync(~0ull, x, 0); if (threadIdx.x % G == 0) v[threadIdx.x / G] = x; }\n"
        "void run@(Dev@ *dev, float *v) { const int g = dev->simd(); "
        "auto f = 64 == g ? k@<64> : k@<32>; f<<<1, 256>>>(v); }"
    ),
    "width chosen by the host with a helper predicate": (
        "template <int G> __global__ void k@(float *v) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % G == 0) v[threadIdx.x / G] = x; }\n"
        "static bool wide@(const cudaDeviceProp &p) { return p.warpSize == 64; }\n"
        "void run@(float *v, const cudaDeviceProp &p) { if (wide@(p)) k@<64><<<1, 256>>>(v); "
        "else k@<32><<<1, 256>>>(v); }"
    ),
    "width chosen by a dispatch macro": (
        "template <int G> __global__ void k@(float *v) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % G == 0) v[threadIdx.x / G] = x; }\n"
        "#define BY@(w, ...) do { if ((w) == 64) { constexpr int kG = 64; __VA_ARGS__; } "
        "else { constexpr int kG = 32; __VA_ARGS__; } } while (0)\n"
        "void run@(float *v) { "
        "BY@(at::cuda::getCurrentDeviceProperties()->warpSize, k@<kG><<<1, 256>>>(v)); }"
    ),
    "width passed down as a parameter with no caller": (
        "template <int G> __global__ void k@(float *v) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % G == 0) v[threadIdx.x / G] = x; }\n"
        "void go@(float *v, int g) { if (g == 64) k@<64><<<1, 256>>>(v); "
        "else k@<32><<<1, 256>>>(v); }\n"
        "void run@(float *v) { cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); "
        "go@(v, p.warpSize); }"
    ),
}
BLOCK_SIZE = {
    "doubled in a loop up to a limit": launcher(
        "int b = 32; while (b < n && b < 1024) b *= 2; k@<<<1, b>>>(v);"
    ),
}
FAULTS = {
    "a width from the host": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
    "a block that a loop doubles": ({"block-size"}, BLOCK_SIZE, {}),
}
