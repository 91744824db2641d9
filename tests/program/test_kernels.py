"""What counts as a kernel."""

import pytest


def names(result):
    return [kernel.name for kernel in result.kernels]


def test_declarations_and_instantiations_do_not_count(scan):
    result = scan("""
        template <class T> __global__ void fill(T *v);
        template <class T> __global__ void fill(T *v) { v[0] = 1; }
        template __global__ void fill<int>(int *);
        extern template __global__ void fill<long>(long *);
        struct Grid { friend __global__ void peek(Grid g); };
    """)
    assert names(result) == ["fill"]
    assert result.coverage.blind_spots == ()


def test_overloads_and_namesakes_have_their_own_ids(scan):
    result = scan({
        "a.cu": "__global__ void k(int *) {}\n__global__ void k(float *) {}\n"
                "namespace ops { __global__ void k(int *) {} }\n",
        "b.cu": "__global__ void k(int *) {}\n",
    })  # fmt: skip
    assert [k.id for k in result.kernels] == ["a.cu::k", "a.cu::k#2", "a.cu::ops::k", "b.cu::k"]


@pytest.mark.parametrize(
    "code",
    [
        "#ifdef FAST\n__global__ void k(int *v) { __syncwarp(); }\n"
        "#else\n__global__ void k(int *v) {}\n#endif\n",
        "#ifdef FAST\n__global__ void k(int *v) {}\n#endif\n"
        "#ifndef FAST\n__global__ void k(int *v) { __syncwarp(); }\n#endif\n",
        "__global__ void k(int *v) {\n#ifdef FAST\n  if (v[0]) {\n#else\n"
        "  if (__any_sync(~0u, v[1])) {\n#endif\n  }\n}\n",
    ],
)
def test_twins_are_one_kernel_with_the_traits_of_both(scan, code):
    (kernel,) = scan(code).kernels
    assert kernel.warp_intrinsics


def test_kernels_that_macros_write(scan):
    result = scan({
        "make.h": "#define JOIN(a, b) a##b\n"
                  "#define UNARY(name, op) __global__ void JOIN(name, _kernel)(float *v) {\\\n"
                  "  v[0] = op(__shfl_sync(~0u, v[1], 0)); }\n"
                  "#define NEVER_USED(name) __global__ void name() {}\n"
                  "#define EACH(X) X(sine, sinf) X(cosine, cosf)\n",
        "main.cu": '#include "make.h"\nUNARY(root, sqrtf)\nUNARY(power, expf);\nEACH(UNARY)\n'
                   "void run(float *v) { root_kernel<<<1, 1>>>(v); }\n",
    })  # fmt: skip
    assert sorted(names(result)) == ["cosine_kernel", "power_kernel", "root_kernel", "sine_kernel"]
    root = next(kernel for kernel in result.kernels if kernel.name == "root_kernel")
    assert (str(root.location), len(root.launches)) == ("main.cu:2", 1)
    (shuffle,) = [f for f in result.findings if f.rule == "warp-intrinsic"]
    assert (str(shuffle.location), len(shuffle.kernels)) == ("make.h:3", 4)


def test_specifier_macros_are_scoped_by_includes(scan):
    result = scan({
        "gpu/api.h": "#define ENTRY extern \"C\" __global__\n",
        "gpu/a.cu": '#include "api.h"\nENTRY void on_gpu() {}\n',
        "cpu/api.h": "#define ENTRY static\n",
        "cpu/b.cpp": '#include "api.h"\nENTRY void on_cpu() {}\n',
    })  # fmt: skip
    assert names(result) == ["on_gpu"]


@pytest.mark.parametrize("name", ["k.CU", "k.Cuh", "k.h", "k.hpp", "k.cpp", "k.inl"])
def test_cuda_is_read_in_any_source_file(scan, name):
    assert names(scan({name: "__global__ void k() {}\n"})) == ["k"]


def test_a_kernel_that_only_a_port_compiles_does_not_count(scan):
    code = "__global__ void a() {}\n#ifdef __HIP_PLATFORM_AMD__\n__global__ void b() {}\n#endif\n"
    assert names(scan(code)) == ["a"]


def test_a_switched_off_kernel_counts_unless_the_user_rules_it_out(scan):
    code = "#define EXTRA 0\n#if EXTRA\n__global__ void k() { __syncwarp(); }\n#endif\n"
    (kernel,) = scan(code).kernels
    assert (kernel.option, kernel.warp_intrinsics) == ("EXTRA", True)
    assert names(scan(code, defines={"EXTRA": "0"})) == []


def test_specifiers_spelled_as_attributes(scan):
    (kernel,) = scan(
        "__attribute__((device)) void wait() { __syncwarp(); }\n"
        "__attribute__ ((global)) void k() { wait(); }\n"
    ).kernels
    assert (kernel.name, kernel.warp_intrinsics) == ("k", True)


def test_qualifier_macros_beside_const_are_no_blind_spot(scan):
    result = scan("__global__ void k(GRID_CONSTANT const Params p, int *const RESTRICT v) {}\n")
    assert result.coverage.blind_spots == ()
