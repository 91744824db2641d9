"""Widths that reach their use through the idioms of ordinary C++."""

from faults.kernels import led_by, summed

WARP_SIZE_MIXED = {
    "assignment to a choice": led_by(
        "t % a", setup="int a = 32, b = 0; const bool c = true; a = 64; (c ? a : b) = 32;"
    ),
    "shared scalar": led_by(
        "t % w", setup="__shared__ int w; if (t == 0) w = 32; __syncthreads();"
    ),
    "constant memory": led_by(
        "t % w@",
        "__constant__ int w@;\nvoid set@() { int h = 32; cudaMemcpyToSymbol(w@, &h, sizeof h); }",
    ),
    "bits of a mask": led_by("t % __popc(0xffffffffu)"),
    "loop that ends by a break": summed(
        "for (int d = 1; ; d *= 2) { if (d >= 32) break; x += __shfl_xor_sync(~0ull, x, d); }"
    ),
    "pointer to either of two variables": led_by(
        "t % *p", setup="int a = 32, b = 32; int *p = n ? &a : &b;"
    ),
    "std::array returned and unpacked": led_by(
        "lane",
        "__device__ std::array<int, 2> ids@() { "
        "return {int(threadIdx.x % 32), int(threadIdx.x / 32)}; }",
        setup="auto [lane, warp] = ids@();",
    ),
    "tree that skips the last step": summed(
        "for (int d = warpSize / 2; d > 0; d /= 2) { if (d > 16) continue; "
        "x += __shfl_down_sync(~0ull, x, d); }"
    ),
    "row of a table that is filled by assignments": led_by(
        "t % w[1][0]", setup="int w[2][2]; w[0][0] = 4; w[1][0] = 32;"
    ),
    "std::array by at and fill": led_by("t % w.at(1)", setup="std::array<int, 2> w; w.fill(32);"),
    "constant in parentheses": led_by("t % kW@", "namespace { constexpr int kW@(32); }"),
    "overload chosen by enable_if": led_by(
        "lane@<8>()",
        "template <int N, typename std::enable_if<(N <= 32), int>::type = 0> __device__ int "
        "lane@() { return threadIdx.x % 32; }\n"
        "template <int N, typename std::enable_if<(N > 32), int>::type = 0> __device__ int "
        "lane@() { return threadIdx.x % warpSize; }",
    ),
    "local enumeration that counts on": led_by("t % (1 << Log)", setup="enum { First = 4, Log };"),
    "shared memory size passed to a helper": led_by(
        "lane@(w)",
        "__device__ int lane@(const int &w) { return threadIdx.x % w; }",
        setup="__shared__ int w; if (!t) w = 32; __syncthreads();",
    ),
}
NO_WARP_SIZE_MIXED = {
    "width overwritten through a choice": led_by(
        "t % a", setup="int a = 32, b = 0; (sizeof(int) == 4 ? a : b) = warpSize;"
    ),
    "shared scalar that is the width": led_by(
        "t % w", setup="__shared__ int w; if (t == 0) w = warpSize; __syncthreads();"
    ),
    "shared scalar that is stored twice": led_by(
        "t % w",
        setup="__shared__ int w; if (t == 0) { w = 32; if (warpSize > 32) w = 64; } "
        "__syncthreads();",
    ),
    "constant memory set from the device's properties": led_by(
        "t % w@",
        "__constant__ int w@ = 32;\n"
        "void set@(cudaDeviceProp p) { int h = 32; h = p.warpSize; "
        "cudaMemcpyToSymbol(w@, &h, sizeof h); }",
    ),
    "tree that is bounded by the width at run time": summed(
        "for (int d = 32; d > 0; d >>= 1) if (d < warpSize) x += __shfl_down_sync(~0ull, x, d);"
    ),
    "width replaced by a variadic template": led_by(
        "t % w",
        "template <class... A> __device__ void fit@(A &...a) { ((a = warpSize), ...); }",
        setup="int w = 32, u = 32; fit@(u, w);",
    ),
    "width replaced through a cast reference": led_by(
        "t % w", setup="int w = 32; reinterpret_cast<unsigned &>(w) = warpSize;"
    ),
    "width replaced through std::ref": led_by(
        "t % w", setup="int w = 32; auto r = std::ref(w); r.get() = warpSize;"
    ),
    "other overload chosen by enable_if": led_by(
        "lane@<64>()",
        "template <int N, typename std::enable_if<(N <= 32), int>::type = 0> __device__ int "
        "lane@() { return threadIdx.x % 32; }\n"
        "template <int N, typename std::enable_if<(N > 32), int>::type = 0> __device__ int "
        "lane@() { return threadIdx.x % warpSize; }",
    ),
    "overload chosen by true_type": led_by(
        "lane@(std::integral_constant<bool, (sizeof(int) == 4)>{})",
        "__device__ int lane@(std::false_type) { return threadIdx.x % 32; }\n"
        "__device__ int lane@(std::true_type) { return threadIdx.x % warpSize; }",
    ),
    "overload chosen by a requires clause": led_by(
        "lane@<1>()",
        "template <int N> requires (N == 0) __device__ int lane@() { "
        "return threadIdx.x % 32; }\n"
        "template <int N> requires (N == 1) __device__ int lane@() { "
        "return threadIdx.x % warpSize; }",
    ),
    "table of steps that skips those past the width": summed(
        "for (int d : {32, 16, 8, 4, 2, 1}) { if (d >= warpSize) continue; "
        "x += __shfl_down_sync(~0ull, x, d); }"
    ),
    "reference returned by a lambda": led_by(
        "t % w", setup="int w = 32; auto at = [&]() -> int & { return w; }; at() = warpSize;"
    ),
    "choice passed to a reference parameter": led_by(
        "t % w",
        "__device__ void fit@(int &x) { x = warpSize; }",
        setup="int w = 32, u = 0; fit@(sizeof(int) == 4 ? w : u);",
    ),
    "value set by an unknown macro statement": led_by(
        "t % w", setup="int w = 32; QUERY_WARP_SIZE(w);"
    ),
}
FAULTS = {
    "warp-size-mixed by an idiom": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
}
