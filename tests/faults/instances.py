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
        WRAPPER + "#define MAKE@(W) template void run@<W>(int *);\nMAKE@(64)\nMAKE@(WIDTH)\n"
    ),
    "instantiated class": (
        TEMPLATE + "template <int W> struct Op@ { void run(int *v) { k@<W><<<1, 256>>>(v); } };\n"
        "template struct Op@<WIDTH>;"
    ),
    "bound to Python": WRAPPER + 'void bind@(py::module &m) { m.def("run", &run@<WIDTH>); }',
    "table of wrappers": (
        f"{WRAPPER}{POINTER}static Entry@ table@[] = {{run@<64>, run@<WIDTH>}};\n"
        "void go@(int *v, int i) { table@[i](v); }"
    ),
    "table of kernels": (
        f"{TEMPLATE}{POINTER}static Entry@ table@[] = {{k@<64>, k@<WIDTH>}};\n"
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
    "launch from a kernel": PLAIN + "__global__ void top@(int *v) { k@<<<1, 256>>>(v, WIDTH); }",
    "twelve wrappers": chain(12),
}


def with_width(width):
    return {name: code.replace("WIDTH", width) for name, code in ROUTES.items()}


SCALE = (
    "template <class T> __global__ void k@(T *v) { v[threadIdx.x] *= v[0]; }\n"
    "template <class T> void run@(T *v) { k@<<<1, 256>>>(v); }\n"
)


def with_type(type):
    return {
        "named": f"{SCALE}template void run@<{type}>({type} *);",
        "deduced": f"{SCALE}template void run@({type} *v);",
    }


FAULTS = {
    "width of an instance": ({"warp-size-mixed"}, with_width("32"), with_width("64")),
    "instantiated type": ({"double-arithmetic"}, with_type("double"), with_type("float")),
}
