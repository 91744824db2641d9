"""Launches in every form, each at the line where its kernel is chosen."""

import pytest

KERNELS = "__global__ void a(int *v) {}\n__global__ void b(int *v) {}\n"
FORMS = {
    "spaced": "void f(int *v) { a << < 1, 1 >> > (v); } //a",
    "api": "void f(int *v) { void *p[] = {&v};\n cudaLaunchKernel((void *)a, 1, 1, p, 0, 0); } //a",
    "extended api": "void f(int *v, cudaLaunchConfig_t c) { cudaLaunchKernelEx(&c, a, v); } //a",
    "alias": "void f(int *v) { auto k = &a;\n k<<<1, 1>>>(v); } //a",
    "choice": "void f(int *v) { auto k = v ? a : b;\n k<<<1, 1>>>(v); } //a //b",
    "table": "void (*table[])(int *) = {a, b};\nvoid f(int i) { table[i]<<<1, 1>>>(0); } //a //b",
    "chooser": "auto pick() { return b; }\nvoid f(int *v) { pick()<<<1, 1>>>(v); } //b",
    "lambda": "void f(int *v) { auto go = [&](auto k) {\n k<<<1, 1>>>(v); }; //a\n go(a); }",
    "wrapper": (
        "template <class K, class... A> void go(K k, A... x) { k<<<1, 1>>>(x...); }\n"
        "void f(int *v) { go(a, v); //a\n go(b, v); } //b"
    ),
    "wrapper of a wrapper": (
        "template <class K> void go(K k, int *v) { k<<<1, 1>>>(v); }\n"
        "template <class K> void timed(int *v, K k) { go(k, v); }\n"
        "void f(int *v) { timed(v, b); } //b"
    ),
    "launcher object": (
        "struct Go { int n; template <class K> void operator()(K k) { k<<<n, 1>>>(0); } };\n"
        "void f() { Go{4}(a); //a\n Go again{8}; again(b); } //b"
    ),
    "template argument": (
        "template <void (*K)(int *)> void go(int *v) { K<<<1, 1>>>(v); }\n"
        "void f(int *v) { go<a>(v); } //a"
    ),
    "macro that takes it": (
        "#define GO(k, ...) k<<<1, 1>>>(__VA_ARGS__)\nvoid f() { GO(a, 0); } //a"
    ),
    "macro that names it": "#define GO(v) a<<<1, 1>>>(v) //a\nvoid f(int *v) { GO(v); GO(v); }",
    "macro's free name": "#define GO k<<<1, 1>>>(0)\nvoid f() { auto k = b;\n GO; } //b",
    "renaming macro": "#define BEST b\nvoid f(int *v) { BEST<<<1, 1>>>(v); } //b",
    "macro's lambda": "void f(int *v) { DISPATCH(v, [&] {\n a<<<1, 1>>>(v); //a\n }); }",
    "graph node": (
        "void f(cudaGraph_t g) { cudaKernelNodeParams p; cudaGraphNode_t n;\n"
        "p.func = (void *)a;\n cudaGraphAddKernelNode(&n, g, 0, 0, &p); //a\n"
        "p.func = (void *)b;\n cudaGraphAddKernelNode(&n, g, 0, 0, &p); } //b"
    ),
    "driver": (
        'void load(CUfunction *out, CUmodule m) { cuModuleGetFunction(out, m, "b"); }\n'
        "void f(CUmodule m) { CUfunction k; load(&k, m);\n"
        "cuLaunchKernel(k, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0); } //b"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_launch_is_resolved(scan, form):
    code = KERNELS + FORMS[form] + "\n"
    result = scan(code)
    for kernel in result.kernels:
        marked = [n for n, line in enumerate(code.split("\n"), 1) if f"//{kernel.name}" in line]
        assert [launch.line for launch in kernel.launches] == marked
    assert result.coverage.blind_spots == ()


def test_a_pasted_name(scan):
    result = scan(
        "__global__ void add_kernel() {}\n#define GO(op) op##_kernel<<<1, 1>>>()\n"
        "void f() { GO(add); }\n"
    )
    assert [launch.line for launch in result.kernels[0].launches] == [3]


def test_overloads_are_told_apart_by_their_arguments(scan):
    result = scan(
        "__global__ void k(int) {}\n__global__ void k(int, int) {}\nvoid f() { k<<<1, 1>>>(1, 2); }"
    )
    assert [len(kernel.launches) for kernel in result.kernels] == [0, 1]


def test_a_prototype_leads_to_the_nearest_definition(scan):
    launch = "__global__ void k();\nvoid f() { k<<<1, 1>>>(); }\n"
    kernel = "__global__ void k() {}\n"
    result = scan({"one/k.cu": kernel, "two/k.cu": kernel, "two/run.cu": launch})
    assert [len(kernel.launches) for kernel in result.kernels] == [0, 1]


@pytest.mark.parametrize(
    "code",
    [
        "void f() { missing<<<1, 1>>>(); }",
        "void f(void (*k)()) { k<<<1, 1>>>(); }",
        "void f(Job *job) { cudaLaunchKernel(job->entry, 1, 1, 0, 0, 0); }",
    ],
)
def test_an_unresolved_launch_is_a_blind_spot(scan, code):
    assert [(spot.kind, spot.line) for spot in scan(code).coverage.blind_spots] == [("launch", 1)]


@pytest.mark.parametrize("setup", ["auto job = cache.at(n);", "Job job = {loaded, n};"])
def test_a_number_beside_the_kernel_makes_no_wrapper(scan, setup):
    result = scan(
        f"void run(size_t n) {{ {setup} cudaLaunchKernel(job.entry, 1, 1, 0, 0, 0); }}\n"
        "void first() { run(1); }\nvoid second() { run(2); }\n"
    )
    assert [(spot.kind, spot.line) for spot in result.coverage.blind_spots] == [("launch", 1)]


def test_a_configured_wrapper(scan):
    result = scan({
        "cudascope.toml": '[[launch-wrappers]]\nname = "submit"\nkernel = 1\narguments = 2\n',
        "main.cu": "__global__ void k(int *) {}\nvoid f(int *v) { submit(queue, k, v); }\n",
    })  # fmt: skip
    assert len(result.kernels[0].launches) == 1
