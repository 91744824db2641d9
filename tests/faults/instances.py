"""The ways in which a kernel comes by its arguments, other than a launch that spells them."""

BODY = "{ v[threadIdx.x] = __shfl_sync(~0ull, threadIdx.x % W ? 0 : v[0], 0); }\n"
TEMPLATE = "template <int W> __global__ void k@(int *v) " + BODY
PLAIN = "__global__ void k@(int *v, int W) " + BODY
WRAPPER = TEMPLATE + "template <int W> void run@(int *v) { k@<W><<<1, 256>>>(v); }\n"
POINTER = "typedef void (*Entry@)(int *);\n"


def chain(length):
    calls = (f"void f{n + 1}_@(int *v, int w) {{ f{n}_@(v, w); }}\n" for n in range(length))
    return (
        f"{PLAIN}void f0_@(int *v, int w) {{ k@<<<1, 256>>>(v, w); }}\n{''.join(calls)}"
        f"void top@(int *v) {{ f{length}_@(v, WIDTH); }}"
    )


ROUTES = {
    "instantiated kernel": TEMPLATE + "template __global__ void k@<WIDTH>(int *);",
    "instantiated wrapper": WRAPPER + "template void run@<WIDTH>(int *);",
    "instantiating macro": (
        WRAPPER + "#define MAKE@(W) template void run@<W>(int *);\nMAKE@(128)\nMAKE@(WIDTH)\n"
    ),
    "instantiated class": (
        TEMPLATE + "template <int W> struct Op@ { void run(int *v) { k@<W><<<1, 256>>>(v); } };\n"
        "template struct Op@<WIDTH>;"
    ),
    "bound to Python": WRAPPER + 'void bind@(py::module &m) { m.def("run", &run@<WIDTH>); }',
    "table of wrappers": (
        f"{WRAPPER}{POINTER}static Entry@ table@[] = {{run@<128>, run@<WIDTH>}};\n"
        "void go@(int *v, int i) { table@[i](v); }"
    ),
    "table of kernels": (
        f"{TEMPLATE}{POINTER}static Entry@ table@[] = {{k@<128>, k@<WIDTH>}};\n"
        "void go@(int *v, int i) { table@[i]<<<1, 256>>>(v); }"
    ),
    "map of kernels": (
        f"{TEMPLATE}{POINTER}std::map<int, Entry@> table@ = {{{{1, k@<WIDTH>}}}};\n"
        "void go@(int *v, int i) { table@.at(i)<<<1, 256>>>(v); }"
    ),
    "else after a macro": (
        TEMPLATE + "#define CASE@(W) if (n == W) k@<W><<<1, 256>>>(v);\n"
        "void run@(int *v, int n) { CASE@(64) else CASE@(128)\nelse CASE@(WIDTH) else abort(); }"
    ),
    "list of cases": (
        TEMPLATE + "#define SIZES@(X) X(128) X(WIDTH)\n"
        "#define CASE@(W) case W: k@<W><<<1, 256>>>(v); break;\n"
        "void run@(int *v, int n) { switch (n) { SIZES@(CASE@) } }"
    ),
    "traits of a deduced type": (
        TEMPLATE + "template <class T> struct Of@ { static constexpr int w = 128; };\n"
        "template <> struct Of@<int> { static constexpr int w = WIDTH; };\n"
        "template <class T> void run@(T *v) { k@<Of@<T>::w><<<1, 256>>>(v); }\n"
        "void go@(int *v) { run@(v); }"
    ),
    "pack of addresses": (
        PLAIN + "template <class... T> void run@(void (*f)(T...), T... a) {\n"
        "void *all[] = {&a...}; cudaLaunchKernel((void *)f, 1, 256, all, 0, 0); }\n"
        "void go@(int *v) { run@(k@, v, WIDTH); }"
    ),
    "launch from a kernel": PLAIN + "__global__ void top@(int *v) { k@<<<1, 256>>>(v, WIDTH); }",
    "twelve wrappers": chain(12),
}


def with_width(width):
    return {name: code.replace("WIDTH", width) for name, code in ROUTES.items()}


BY_HARDWARE = (
    "void go@(int *v, cudaDeviceProp &p) { if (p.warpSize == 64) run@<64>(v); else run@<32>(v); }"
)
BOTH = "template void run@<32>(int *);\ntemplate void run@<64>(int *);\n"
SOUND = {
    "wrapper for each width": WRAPPER + BY_HARDWARE,
    "instantiated for each width": WRAPPER + BOTH,
    "instantiated and chosen": WRAPPER + BOTH + BY_HARDWARE,
    "table for one warp": (
        f"{TEMPLATE}{POINTER}Entry@ table@[] = {{k@<16>, k@<32>}};\n"
        "void go@(int *v, int i) { table@[i]<<<1, 32>>>(v); }"
    ),
    "branch that isn't instantiated": (
        "template <bool B> __global__ void k@(int *v) { const int W = 32; if constexpr (B) "
        f"{BODY} }}\ntemplate <bool B> void run@(int *v) {{ k@<B><<<1, 256>>>(v); }}\n"
        "template void run@<false>(int *);"
    ),
}
SCALE = (
    "template <class T> __global__ void k@(T *v) { v[threadIdx.x] *= v[0]; }\n"
    "template <class T> void run@(T *v) { k@<<<1, 256>>>(v); }\n"
)


def with_type(type):
    return {
        "named": f"{SCALE}template void run@<{type}>({type} *);",
        "method": (
            f"{SCALE}template <class T> struct Op@ {{ void go(T *v); }};\n"
            "template <class T> void Op@<T>::go(T *v) { run@<T>(v); }\n"
            f"template void Op@<{type}>::go({type} *);"
        ),
        "deduced": f"{SCALE}template void run@({type} *v);",
    }


FAULTS = {
    "width of an instance": ({"warp-size-mixed"}, with_width("32"), with_width("64") | SOUND),
    "instantiated type": ({"double-arithmetic"}, with_type("double"), with_type("float")),
}
