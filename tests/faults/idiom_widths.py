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
}
FAULTS = {
    "warp-size-mixed by an idiom": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
}
