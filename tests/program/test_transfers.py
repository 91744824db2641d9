"""A copy is tied to a kernel through its buffer, and in no other way."""

import pytest

PRELUDE = """
#define UP cudaMemcpyHostToDevice
#define DOWN cudaMemcpyDeviceToHost
struct State { float *weights, *scratch; };
struct Matrix { float *data; };
__global__ void k(float *v) {}
"""
STAGED = {
    "direct": "void f(float *d, float *h) { cudaMemcpy(d, h, 400, UP); k<<<1, 1>>>(d); }",
    "cast, offset and alias": (
        "void f(char *d, float *h) { cudaMemcpyAsync(d + 8, h, 400, UP, 0);"
        " float *p = (float *)d; k<<<1, 1>>>(&p[2]); }"
    ),
    "inside a check": (
        "void f(float *d, float *h) { k<<<1, 1>>>(d);\n CHECK(cudaMemcpy(h, d, 400, DOWN))\n g(); }"
    ),
    "launch in a callee": (
        "void go(float *p) { k<<<1, 1>>>(p); }\n"
        "void f(float *d, float *h) { cudaMemcpy(d, h, 400, UP); go(d); }"
    ),
    "both in callees": (
        "void go(State *s) { float *w = s->weights; k<<<1, 1>>>(w); }\n"
        "void load(State &s, float *h) { cudaMemcpy(s.weights, h, 400, UP); }\n"
        "void f(float *h) { State s; load(s, h); go(&s); }"
    ),
    "nested wrappers": (
        "void put(void *d, void *h, int n) { cudaMemcpy(d, h, n, UP); }\n"
        "template <class T> void upload(T *d, T *h, int n) { put(d, h, n * sizeof(T)); }\n"
        "void go(float *p) { k<<<1, 1>>>(p); }\n"
        "void f(float *d, float *h) { upload(d, h, 100); go(d); }"
    ),
    "wrapper that returns the buffer": (
        "float *upload(float *h) { float *d; cudaMalloc(&d, 400); cudaMemcpy(d, h, 400, UP);"
        " return d; }\nvoid f(float *h) { float *d = upload(h); k<<<1, 1>>>(d); }"
    ),
    "container": (
        "struct Vec { float *data_; void put(float *h) { cudaMemcpy(data_, h, 400, UP); }"
        " float *data() { return data_; } };\n"
        "void f(float *h) { Vec v; v.put(h); k<<<1, 1>>>(v.data()); }"
    ),
    "constructor": (
        "struct Vec { float *p; Vec(float *h) { cudaMemcpy(p, h, 400, UP); } };\n"
        "void f(float *h) { Vec v(h); k<<<1, 1>>>(v.p); }"
    ),
    "offset first": "void f(float *d, int n) { cudaMemcpy(n + d, 0, 400, UP); k<<<1, 1>>>(d); }",
    "member of a C struct": (
        "typedef struct Sim_s { State device; } Sim;\n"
        "void load(Sim *sim, float *h) { cudaMemcpy(sim->device.weights, h, 400, UP); }\n"
        "void step(Sim *s) { k<<<1, 1>>>(s->device.weights); }"
    ),
    "macro": (
        "#define PUT(d, h) cudaMemcpy(d, h, 400, UP)\n"
        "void f(float *d, float *h) { PUT(d, h); k<<<1, 1>>>(d); }"
    ),
    "global": (
        "float *table;\nvoid init(float *h) { cudaMemcpy(table, h, 400, UP); }\n"
        "void step() { k<<<1, 1>>>(table); }"
    ),
    "member": (
        "struct Net { float *bias; void init(float *h); void step(); };\n"
        "void Net::init(float *h) { cudaMemcpy(bias, h, 400, UP); }\n"
        "void Net::step() { k<<<1, 1>>>(this->bias); }"
    ),
    "default kind": (
        "void f(float *h) { float *p; cudaMalloc(&p, 400);"
        " cudaMemcpy(p, h, 400, cudaMemcpyDefault); k<<<1, 1>>>(p); }"
    ),
    "driver": (
        "void f(CUdeviceptr d, float *h) { cuMemcpyHtoD(d, h, 400); void *a[] = {&d};"
        " cudaLaunchKernel(k, 1, 1, a, 0, 0); }"
    ),
}
READBACK = {
    "linked": (
        "void f(float *d) { float x; k<<<1, 1>>>(d); cudaMemcpy(&x, d, sizeof(float), DOWN); }"
    ),
    "sizes the launch": (
        "void f(int *count, float *d) { int n; cudaMemcpy(&n, count, sizeof n, DOWN);"
        " int blocks = (n + 63) / 64; k<<<blocks, 64>>>(d); }"
    ),
    "a pointer": "void f(float *d, int *p) { k<<<1, 1>>>(d); cudaMemcpy(&p, d, sizeof(p), DOWN); }",
    "through a wrapper": (
        "template <class T> void get(T *h, T *d, int n) {"
        " cudaMemcpy(h, d, n * sizeof(T), DOWN); }\n"
        "void f(float *d) { float x; k<<<1, 1>>>(d); get(&x, d, 1); }"
    ),
}
NONE = {
    "another buffer": (
        "void f(float *d, float *e, float *h) { cudaMemcpy(e, h, 400, UP); k<<<1, 1>>>(d); }"
    ),
    "another field": (
        "void f(State s, float *h) { cudaMemcpy(s.weights, h, 400, UP); k<<<1, 1>>>(s.scratch); }"
    ),
    "another element": (
        "void f(float **d, float *h) { cudaMemcpy(d[0], h, 400, UP); k<<<1, 1>>>(d[1]); }"
    ),
    "another matrix": (
        "void load(Matrix a, float *h) { cudaMemcpy(a.data, h, 400, UP); }\n"
        "void step(Matrix b) { k<<<1, 1>>>(b.data); }"
    ),
    "device to device": (
        "void f(float *d, float *e) {"
        " cudaMemcpy(d, e, 400, cudaMemcpyDeviceToDevice); k<<<1, 1>>>(d); }"
    ),
    "memset": "void f(float *d) { cudaMemset(d, 0, 400); k<<<1, 1>>>(d); }",
    "one scalar up": (
        "void f(float *d, float x) { cudaMemcpy(d, &x, sizeof(float), UP); k<<<1, 1>>>(d); }"
    ),
    "two calls away": (
        "void go(float *p) { k<<<1, 1>>>(p); }\nvoid layer(float *p) { go(p); }\n"
        "void f(float *d, float *h) { cudaMemcpy(d, h, 400, UP); layer(d); }"
    ),
    "scratch that a later callee fills": (
        "void go(float *p) { k<<<1, 1>>>(p); }\n"
        "void last(State *s, float *h) { cudaMemcpy(s->scratch, h, 400, UP); }\n"
        "void f(State *s, float *h) { go(s->scratch); last(s, h); }"
    ),
}
CASES = [
    pytest.param(code, expected, id=f"{expected}: {name}")
    for expected, table in (("staged", STAGED), ("readback", READBACK), ("none", NONE))
    for name, code in table.items()
]


@pytest.mark.parametrize(("code", "expected"), CASES)
def test_transfer(scan, code, expected):
    (kernel,) = scan(PRELUDE + code).kernels
    assert len(kernel.launches) == 1
    assert kernel.transfer == expected


def test_a_kernel_that_reads_the_copied_symbol(scan):
    result = scan("""
        __constant__ float taps[8];
        __device__ float tap(int i) { return taps[i]; }
        __global__ void filter(float *v) { v[0] = tap(0); }
        __global__ void other(float *v) { float taps = 1; v[0] = taps; }
        void init(float *h) { cudaMemcpyToSymbol(taps, h, sizeof(taps)); }
    """)
    assert [kernel.transfer for kernel in result.kernels] == ["staged", "none"]


def test_the_graph_joins_kernels_that_share_a_buffer(scan):
    result = scan("""
        __global__ void first(float *v, int n) {}
        __global__ void second(float *v, int n) {}
        __global__ void third(float *v, int n) {}
        void run(float *d, float *e, float *h, int n) {
          cudaMemcpy(d, h, n, cudaMemcpyHostToDevice);
          first<<<1, 1>>>(d, n); second<<<1, 1>>>(d, n); third<<<1, 1>>>(e, n);
        }
    """)
    graph = result.evidence.graph("main.cu::first")
    label = dict(graph.nodes(data="label"))
    assert {(label[a], kind, label[b]) for a, b, kind in graph.edges(data="kind")} == {
        ("run", "launches", "first"),
        ("d to device", "copies", "d"),
        ("d", "passes", "first"),
        ("first", "shares", "second"),
    }


def test_a_buffer_that_a_function_returns_stands_where_it_is_declared(scan):
    result = scan({
        "make.cu": """__global__ void first(float *v) {}
            float *filled() { float *made; first<<<1, 1>>>(made); return made; }""",
        "main.cu": """float *filled();
            __global__ void second(float *v) {}
            void step() { float *d = filled(); second<<<1, 1>>>(d); }
            void run() { step(); }""",
    })  # fmt: skip
    assert [k.neighbours for k in result.kernels] == [("make.cu::first",), ("main.cu::second",)]
    (buffer,) = (b for b in result.evidence._context.transfers.buffers if b.name == "made")
    assert (buffer.location.file, buffer.location.line) == ("make.cu", 2)


def test_buffers_that_a_helper_cuts_from_one_pool_are_apart(scan):
    code = """__global__ void k(float *v) { v[0] = 1; }
    struct State { float *a, *b; };
    void cut(char *&pool, float *&to) { size_t at = (size_t)pool & ~127; to = (float *)at; }
    State make(char *pool) { State s; cut(pool, s.a); cut(pool, s.b); return s; }
    void run(char *pool, float *h) {
      State s = make(pool);
      cudaMemcpy(s.a, h, 64, cudaMemcpyHostToDevice);
      k<<<1, 1>>>(s.b);
    }"""
    assert [kernel.transfer for kernel in scan(code).kernels] == ["none"]


@pytest.mark.parametrize(("name", "copies"), [("dev_table", 1), ("dev_table_host", 0)])
def test_a_name_with_host_in_it_is_not_taken_for_the_devices(scan, name, copies):
    code = f"void f(float *to) {{ cudaMemcpy(to, {name}, 400, cudaMemcpyDefault); }}"
    result = scan(f"{PRELUDE}float *{name};\n{code}\nint main() {{ f(0); }}")
    assert [each.rule for each in result.findings].count("staged-copy") == copies
