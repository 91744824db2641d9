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
    "delegating constructor and a member object": led_by(
        "t % o.in.w",
        "struct In@ { int w; __device__ In@() : In@(32) {} __device__ In@(int x) : w(x) {} };\n"
        "struct Out@ { In@ in; int pad; __device__ Out@() : pad(0) {} };",
        setup="Out@ o;",
    ),
    "base's default constructor": led_by(
        "d.lane()",
        "struct B@ { int w; __device__ B@() { w = 32; } }; struct D@ : B@ { int id; "
        "__device__ D@(int i) : id(i) {} __device__ int lane() const { return id % this->w; "
        "} };",
        setup="D@ d(t);",
    ),
    "specialisation by a boolean": led_by(
        "t % W@<false>::value",
        "template <bool Wide> struct W@ : std::integral_constant<int, Wide ? 64 : 32> {};",
    ),
    "assignment operator of a wrapper": led_by(
        "t % w.get()",
        "struct W@ { int x; __device__ W@ &operator=(int y) { x = y; return *this; } "
        "__device__ int get() const { return x; } };",
        setup="W@ w; w = 32;",
    ),
    "arrow operator of a handle": led_by(
        "t % h->w",
        "struct C@ { int w; }; struct H@ { C@ c; __device__ const C@ *operator->() const { "
        "return &c; } };",
        setup="H@ h{{32}};",
    ),
    "constexpr object at file scope": led_by(
        "t % cfg@.lanes",
        "struct C@ { int rows, lanes; constexpr C@(int r, int l) : rows(r), lanes(l) {} };\n"
        "constexpr C@ cfg@(4, 32);",
    ),
    "static_for with integral constants": summed(
        "each@<0, 5>([&](auto i) { x += __shfl_xor_sync(~0ull, x, 1 << i); });",
        "template <int I, int N, class F> __device__ void each@(F f) { "
        "if constexpr (I < N) { f(std::integral_constant<int, I>{}); each@<I + 1, N>(f); } }",
    ),
    "local struct on the host as a policy": (
        "template <class P> __global__ void k@(int *v) { int j = 0; "
        "if (threadIdx.x % P::lanes == 0) j = atomicAdd(v, 1); "
        "v[threadIdx.x] = __shfl_sync(~0ull, j, 0); }\n"
        "void run@(int *v) { struct P { enum { lanes = 32 }; }; k@<P><<<1, 256>>>(v); }"
    ),
    "local scoped enumeration": led_by("t % int(Hw::Lanes)", setup="enum class Hw { Lanes = 32 };"),
    "element read through a class's subscript": led_by(
        "t % a[1]",
        "template <class T, int N> struct Arr@ { T d[N]; __device__ T &operator[](int i) { "
        "return d[i]; } };",
        setup="Arr@<int, 2> a; a[0] = 4; a[1] = 32;",
    ),
    "member of a temporary in a default argument": led_by(
        "lane@()",
        "struct C@ { int w = 32; };\n"
        "__device__ int lane@(const C@ &c = {}) { return threadIdx.x % c.w; }",
    ),
    "initialised constant memory object": led_by(
        "t % c@.w", "struct C@ { int rows, w; };\n__constant__ C@ c@ = {4, 32};"
    ),
    "helper defined in another source file": (
        '#include "h.h"\n'
        "__global__ void k@(int *v) { int j = 0; "
        "if (Pos@(threadIdx.x).first()) j = atomicAdd(v, 1); "
        "v[threadIdx.x] = __shfl_sync(~0ull, j, 0); }\n"
        "//# h.h\n"
        "class Pos@ { public: __device__ Pos@(int i); __device__ bool first() const; "
        "private: int i_; static const int kW; };\n"
        "//# h.cu\n"
        '#include "h.h"\n'
        "const int Pos@::kW = 32;\n"
        "__device__ Pos@::Pos@(int i) { this->i_ = i; }\n"
        "__device__ bool Pos@::first() const { return 0 == i_ % kW; }"
    ),
    "compile-time logarithm by recursion": summed(
        "for (int i = 0; i < Log@<32>::v; i++) x += __shfl_down_sync(~0ull, x, 1 << i);",
        "template <int N> struct Log@ { enum { v = 1 + Log@<N / 2>::v }; }; "
        "template <> struct Log@<1> { enum { v = 0 }; };",
    ),
    "counter that is a field of a local object": summed(
        "S@ s{16, x}; for (; s.d > 0; s.d /= 2) s.x += __shfl_down_sync(~0ull, s.x, s.d); x = s.x;",
        "struct S@ { int d, x; };",
    ),
    "counter that is a member named in a method": summed(
        "x = R@().run(x);",
        "struct R@ { int d = 16; __device__ int run(int x) { while (d) { "
        "x += __shfl_down_sync(~0ull, x, d); d >>= 1; } return x; } };",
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
    "reference member of an aggregate": led_by(
        "t % w", "struct R@ { int &w; };", setup="int w = 32; R@ r{w}; r.w = warpSize;"
    ),
    "base's constructor replaces a default": led_by(
        "d.id % d.w",
        "struct B@ { int w = 32; __device__ B@() { w = warpSize; } }; struct D@ : B@ { "
        "int id; __device__ D@(int i) : id(i) {} };",
        setup="D@ d(t);",
    ),
    "width replaced through a forwarding reference": led_by(
        "t % w",
        "template <class T> __device__ void set@(T &&x) { x = warpSize; }\n"
        "template <class T> __device__ void pass@(T &&x) { set@(std::forward<T>(x)); }",
        setup="int w = 32; pass@(w);",
    ),
    "base's member set through a cast of this": led_by(
        "t % d.w",
        "struct B@ { int w = 32; }; struct D@ : B@ { __device__ void fit() { "
        "static_cast<B@ &>(*this).w = warpSize; } };",
        setup="D@ d; d.fit();",
    ),
    "derived member set by a CRTP base": led_by(
        "t % d.w",
        "template <class D> struct B@ { __device__ D &self() { "
        "return static_cast<D &>(*this); } __device__ void fit() { self().w = warpSize; } };\n"
        "struct D@ : B@<D@> { int w = 32; };",
        setup="D@ d; d.fit();",
    ),
    "overload chosen by a tag's argument": led_by(
        "lane@(Int@<1>())",
        "template <int N> struct Int@ {};\n"
        "__device__ int lane@(Int@<0>) { return threadIdx.x % 32; }\n"
        "__device__ int lane@(Int@<1>) { return threadIdx.x % warpSize; }",
    ),
    "virtual override through a base pointer": led_by(
        "t % p->w()",
        "struct B@ { __device__ virtual int w() const { return 32; } }; struct D@ : B@ { "
        "__device__ int w() const override { return warpSize; } };",
        setup="D@ d; const B@ *p = &d;",
    ),
    "override called from the base's method": led_by(
        "d.lane()",
        "struct B@ { __device__ virtual int w() const { return 32; } "
        "__device__ int lane() const { return threadIdx.x % w(); } }; struct D@ : B@ { "
        "__device__ int w() const override { return warpSize; } };",
        setup="D@ d;",
    ),
    "const and non-const overloads": led_by(
        "t % c.w",
        "struct C@ { int w = 32; __device__ int &at() { return w; } "
        "__device__ int at() const { return w; } };",
        setup="C@ c; c.at() = warpSize;",
    ),
    "element set through a class's subscript": led_by(
        "t % a.d[0]",
        "template <class T, int N> struct Arr@ { T d[N]; __device__ T &operator[](int i) { "
        "return d[i]; } };",
        setup="Arr@<int, 2> a{{32, 32}}; a[0] = warpSize;",
    ),
    "field set through a pointer member of a local class": led_by(
        "t % w",
        setup="int w = 32; struct Fit { int &w; __device__ void operator()() { w = warpSize; } }; "
        "Fit{w}();",
    ),
    "tree in a member that starts from the hardware's": summed(
        "x = R@().run(x);",
        "struct R@ { int d = warpSize / 2; __device__ int run(int x) { while (d) { "
        "x += __shfl_down_sync(~0ull, x, d); d >>= 1; } return x; } };",
    ),
    "stream operator sets a field": led_by(
        "t % c.w",
        "struct C@ { int w = 32; __device__ C@ &operator<<(int x) { w = x; return *this; } };",
        setup="C@ c; c << warpSize;",
    ),
}
FAULTS = {
    "warp-size-mixed by an object": ({"warp-size-mixed"}, WARP_SIZE_MIXED, NO_WARP_SIZE_MIXED),
}
