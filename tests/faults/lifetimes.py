"""Values that depend on how an object is made, copied, referred to and destroyed."""

from faults.kernels import kernel, led_by

WARP_SIZE_MIXED = {
    "member that only its default sets": (
        "__global__ void k@(float *v, int w) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "class H@ { int w@ = 32; public: void go(float *v) { k@<<<1, 256>>>(v, w@); } };"
    ),
    "member that only an initialiser sets": (
        "__global__ void k@(float *v, int w) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "struct H@ { int w@; H@() : w@(32) {} void go(float *v) { k@<<<1, 256>>>(v, w@); } };"
    ),
    "member that only a constructor's body sets": (
        "__global__ void k@(float *v, int w) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "struct H@ { int w@; H@() { this->w@ = 32; } void go(float *v) { "
        "k@<<<1, 256>>>(v, w@); } };"
    ),
    "const reference member whose target becomes 32": led_by(
        "t % view.w",
        "struct V@ { const int &w; __device__ V@(const int &x) : w(x) {} };",
        setup="int w = warpSize; V@ view(w); w = 32;",
    ),
    "copy constructor that keeps the width": led_by(
        "t % d.w",
        "struct C@ { int w; __device__ C@(int x) : w(x) {} "
        "__device__ C@(const C@ &o) : w(o.w) {} };",
        setup="C@ c(32); C@ d = c;",
    ),
    "alias template with a default": led_by(
        "A@<>::lane()",
        "template <int W> struct R@ { static __device__ int lane() { return threadIdx.x % W; "
        "} };\n"
        "template <int W = 32> using A@ = R@<W>;",
    ),
    "global scope operator passes a local": led_by(
        "t % ::w@", "constexpr int w@ = 32;", setup="const int w@ = warpSize; v[0] = w@;"
    ),
}
NO_WARP_SIZE_MIXED = {
    "member that a method sets too": (
        "__global__ void k@(float *v, int w) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "class H@ { int w@ = 32; public: void fit(int x) { w@ = x; } void go(float *v) { "
        "k@<<<1, 256>>>(v, w@); } };"
    ),
    "member that other code sets": (
        "__global__ void k@(float *v, int w) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "struct H@ { int w@; H@() : w@(32) {} void go(float *v) { k@<<<1, 256>>>(v, w@); } };\n"
        "void fit@(H@ *h, int x) { h->w@ = x; }"
    ),
    "member that a second constructor is given": (
        "__global__ void k@(float *v, int w) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "struct H@ { int w@ = 32; H@() {} H@(int x) : w@(x) {} void go(float *v) { "
        "k@<<<1, 256>>>(v, w@); } };"
    ),
    "member that a braced list may fill": (
        "__global__ void k@(float *v, int w) { "
        "float x = __shfl_sync(~0ull, v[threadIdx.x], 0); "
        "if (threadIdx.x % w == 0) v[threadIdx.x / w] = x; }\n"
        "struct H@ { int w@ = 32; void go(float *v) { k@<<<1, 256>>>(v, w@); } };\n"
        "H@ make@(int x) { return {x}; }"
    ),
    "const reference member set by a constructor": led_by(
        "t % view.w",
        "struct V@ { const int &w; __device__ V@(const int &x) : w(x) {} };",
        setup="int w = 32; V@ view(w); w = warpSize;",
    ),
    "copy constructor of an argument": led_by(
        "lane@(c) + t % d.w",
        "struct C@ { int w; __device__ C@(int x) : w(x) {} "
        "__device__ C@(const C@ &) : w(warpSize) {} };\n"
        "__device__ int lane@(C@ c) { return threadIdx.x % c.w; }",
        setup="C@ c(32); C@ d = c;",
    ),
    "mutable member set in a const method": led_by(
        "t % c.w",
        "struct C@ { mutable int w = 32; __device__ void fit() const { w = warpSize; } };\n"
        "__device__ void use@(const C@ &c) { c.fit(); }",
        setup="C@ c; use@(c);",
    ),
    "copy constructor that widens": led_by(
        "t % d.w",
        "struct C@ { int w; __device__ C@(int x) : w(x) {} "
        "__device__ C@(const C@ &) : w(warpSize) {} };",
        setup="C@ c(32); C@ d(c);",
    ),
    "object passed by const reference and changed meanwhile": led_by(
        "view.lane()",
        "struct C@ { int w; }; struct V@ { const C@ &c; __device__ int lane() const { "
        "return threadIdx.x % c.w; } };",
        setup="C@ c{32}; V@ view{c}; c.w = warpSize;",
    ),
}
DIVERGENT_BARRIER = {
    "destructor of a temporary": kernel(
        "if (t < 100) { Phase@{}; v[t] = 0; }",
        "struct Phase@ { __device__ ~Phase@() { __syncthreads(); } };",
    ),
    "function chosen by the thread": kernel(
        "auto f = t < 100 ? a@ : b@; f();",
        "__device__ void a@() { __syncthreads(); } __device__ void b@() {}",
    ),
}
NO_DIVERGENT_BARRIER = {
    "test that covers both outcomes": kernel("if (t < n || t >= n) __syncthreads();"),
}
DOUBLE_ARITHMETIC = {
    "alias2": kernel(
        "Wide@<float> a = v[t]; v[t] = a * a;",
        "template <class T> using Wide@ = std::conditional_t<std::is_same<T, float>::value, "
        "double, T>;",
    ),
    "sizeof": kernel(
        "Wide@<float> a = v[t]; v[t] = a * a;",
        "template <class T> using Wide@ = std::conditional_t<sizeof(T) == 4, double, T>;",
    ),
    "bool": kernel(
        "Wide@<true> a = v[t]; v[t] = a * a;",
        "template <bool B> using Wide@ = std::conditional_t<B, double, float>;",
    ),
}
NO_DOUBLE_ARITHMETIC = {
    "alias3": kernel(
        "acc_t@<int> a = v[t]; v[t] = a * a;",
        "template <class T> struct Acc@ { using type = T; }; "
        "template <> struct Acc@<float> { using type = double; };\n"
        "template <class T> using acc_t@ = typename Acc@<T>::type;",
    ),
}
FAULTS = {
    "a width in an object's life": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
    "a barrier that no call names": (
        {"divergent-barrier"},
        DIVERGENT_BARRIER,
        NO_DIVERGENT_BARRIER,
    ),
    "a double behind an alias template": (
        {"double-arithmetic"},
        DOUBLE_ARITHMETIC,
        NO_DOUBLE_ARITHMETIC,
    ),
}
