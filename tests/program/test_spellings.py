"""Device code, launches and copies are found however macros and headers spell them."""

import pytest
from outside import Case

import cudascope

PRINT = 'printf("x");'


@pytest.mark.parametrize(
    ("header", "source", "is_device"),
    [
        ("__device__ void f(int n);", "void f(const int count) {}", True),
        ("namespace a { DEV void f(b::T *p = 0); }", "namespace a { void f(T p[]) {} }", True),
        ("struct S { __device__ S(int); };", "S::S(int n) {}", True),
        ("template <class T> struct S { DEV void f(T); };", "void S<int>::f(int) {}", True),
        ("struct S { DEV void f(int); void f(long); };", "void S::f(int n) {}", True),
        ("struct S { DEV void f(int); void f(long); };", "void S::f(long n) {}", False),
        ("struct S { DEV void f(int); }; struct T { void f(int); };", "void T::f(int n) {}", False),
        ("__device__ void f(float);", "void f(double x) {}", False),
        ("#ifndef __CUDACC__\n__device__ void f();\n#endif", "void f() {}", False),
    ],
)  # fmt: skip
def test_a_definition_takes_its_declarations_qualifier(scan, header, source, is_device):
    files = {
        "a.h": f"#define DEV __device__\n{header}",
        "a.cu": '#include "a.h"\n' + source.replace("{}", f"{{ {PRINT} }}"),
    }
    assert bool(Case(scan, files).findings("device-printf")) == is_device


def test_a_rescan_follows_a_declarations_qualifier(tmp_path):
    (tmp_path / "a.cu").write_text(f'#include "a.h"\nvoid S::f() {{ {PRINT} }}')
    for qualifier in ("", "__device__", "__host__"):
        (tmp_path / "a.h").write_text(f"struct S {{ {qualifier} void f(); }};")
        findings = cudascope.scan(tmp_path).findings
        assert findings == cudascope.scan(tmp_path, cache=False).findings
        assert bool(findings) == (qualifier == "__device__")


@pytest.mark.parametrize(
    ("macro", "use"),
    [
        ("RUN(K) ops::K<float><<<1, 64>>>(v)", "RUN({})"),
        ("RUN(K, T) ::ops::K<T> <<<1, 64>>>(v)", "RUN({}, float)"),
        ("RUN(N, K) N::K<float><<<1, 64>>>(v)", "RUN(ops, {})"),
        ("GO(K) ops::K<float><<<1, 64>>>(v)\n#define RUN(NAME) GO(NAME)", "RUN({})"),
    ],
)
def test_a_macros_parameter_names_a_kernel_in_a_namespace(scan, macro, use):
    kernels = "".join(f"template <class T> __global__ void {n}(T *v) {{}}\n" for n in ("a", "b"))
    text = f"namespace ops {{\n{kernels}}}\nnamespace old {{\n{kernels}}}\n#define {macro}\n"
    text += f"void run(float *v) {{\n{use.format('a')};\n{use.format('b')};\n}}"
    case = Case(scan, {"a.cu": text})
    assert {k.id: [case.text(at) for at in k.launches] for k in case.result.kernels} == {
        "a.cu::ops::a": [use.format("a") + ";"],
        "a.cu::ops::b": [use.format("b") + ";"],
        "a.cu::old::a": [],
        "a.cu::old::b": [],
    }
    assert case.blind_spots == []


def test_a_macro_that_copies_and_launches_links_each_kernel_that_it_is_given(scan):
    text = r"""
        #define UP(d, h) cudaMemcpy(d, h, 256, cudaMemcpyHostToDevice)
        #define TRIP(kernel, d, h) \
          UP(d, h); \
          kernel<<<1, 64>>>(d); \
          cudaMemcpy(h, d, 256, cudaMemcpyDeviceToHost)
        __global__ void a(int *v) {}
        __global__ void b(int *v) {}
        __global__ void c(int *v) {}
        void one(int *d, int *h) { TRIP(a, d, h); }
        void two(int *d, int *e, int *h) { TRIP(b, d, h); c<<<1, 64>>>(e); }
        """
    case = Case(scan, {"a.cu": text})
    assert [kernel.transfer for kernel in case.result.kernels] == ["staged", "staged", "none"]
    assert [f.location.line for f in case.findings("transfer")] == [3, 5]


def on_both_sides(test, device, host):
    return f"""
        __host__ __device__ void add(int *p) {{
        #if {test}
          {device}
        #else
          {host}
        #endif
        }}
        __global__ void k(int *p) {{ add(p); }}"""


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        (on_both_sides("defined(__CUDA_ARCH__)", "atomicAdd(p, 1);", "++*p;"), "wrong"),
        (on_both_sides("__CUDA_ARCH__ > 0", "p[threadIdx.x] = 1;", "p[0] = 1;"), "wrong"),
        (
            "#ifdef __CUDA_ARCH__\n#define ADD(p) atomicAdd(p, 1)\n#else\n#define ADD(p) ++*(p)\n"
            "#endif\n__global__ void k(int *p) { ADD(p); }",
            "wrong",
        ),
        (on_both_sides("__CUDA_ARCH__", "atomicAdd(p, 1);", "__sync_fetch_and_add(p, 1);"), "slow"),
        (on_both_sides("__CUDA_ARCH__", "*p = __popc(*p);", "*p = count(*p);"), "slow"),
        (on_both_sides("__CUDA_ARCH__ >= 600", "atomicAdd(p, 1);", "emulate(p);"), "slow"),
    ],
)
def test_the_hosts_branch_is_wrong_where_threads_need_the_devices(scan, text, effect):
    (finding,) = Case(scan, {"a.cu": text}).findings("cuda-arch-guard")
    assert finding.effects["hip"] == effect
