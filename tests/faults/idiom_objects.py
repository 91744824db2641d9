"""Widths that reach their use through classes, their methods and their operators."""

from faults.kernels import led_by, summed

WARP_SIZE_MIXED = {
    "local struct with a method": led_by(
        "l.lane()",
        setup="struct L { int w; __device__ int lane() const { return threadIdx.x % w; } } l{32};",
    ),
    "local struct with a constructor": led_by(
        "l.lane",
        setup="struct L { int lane; __device__ L(int id, int w = 32) : lane(id % w) {} }; L l(t);",
    ),
    "local functor": summed(
        "struct Sum { __device__ int operator()(int y) const { for (int d = 16; d; "
        "d /= 2) y += __shfl_xor_sync(~0ull, y, d); return y; } }; x = Sum{}(x);"
    ),
    "local aggregate with a default": led_by(
        "t % c.w", setup="struct C { int rows, w = 32; }; C c;"
    ),
    "local struct with a constant": led_by(
        "t % C::W + t % C::V", setup="struct C { enum { W = 32 }; enum { V = 1 }; };"
    ),
    "friend function": led_by(
        "lane@(a)",
        "struct T@ { int w; friend __device__ int lane@(T@ a) { return threadIdx.x % a.w; } };",
        setup="T@ a{32};",
    ),
    "friend operator": led_by(
        "t % a",
        "struct T@ { int w; friend __device__ int operator%(int i, T@ a) { return i % a.w; } };",
        setup="T@ a{32};",
    ),
    "field in shared memory": led_by(
        "t % p.w",
        "struct P@ { int w, n; };",
        setup="__shared__ P@ p; if (t == 0) { p.w = 32; p.n = n; } __syncthreads();",
    ),
    "field in constant memory": led_by(
        "t % p@.w",
        "struct P@ { int w, n; };\n"
        "__constant__ P@ p@;\n"
        "void set@(int n) { P@ h; h.w = 32; h.n = n; cudaMemcpyToSymbol(p@, &h, sizeof(P@)); "
        "}",
    ),
    "inherited constructor": led_by(
        "t % d.w",
        "struct B@ { int w; __device__ B@(int w) : w(w) {} }; struct D@ : B@ { using B@::B@; };",
        setup="D@ d(32);",
    ),
    "increment and dereference operators": led_by(
        "t % *i",
        "struct It@ { int d; __device__ It@ &operator++() { d /= 2; return *this; } "
        "__device__ int operator*() const { return d; } };",
        setup="It@ i{64}; ++i;",
    ),
    "base class in an aggregate": led_by(
        "t % d.w", "struct B@ { int w; }; struct D@ : B@ { int rows; };", setup="D@ d{{32}, 4};"
    ),
}
NO_WARP_SIZE_MIXED = {
    "local struct that is reset": led_by(
        "t % c.w",
        setup="struct C { int w = 32; __device__ void fit() { w = warpSize; } } c; c.fit();",
    ),
    "second field of a derived aggregate": led_by(
        "t % d.w",
        "struct B@ { int rows; }; struct D@ : B@ { int w; };",
        setup="D@ d{{32}, warpSize};",
    ),
}
FAULTS = {
    "warp-size-mixed by an object": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
}
