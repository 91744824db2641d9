"""A `blocked` finding is confident only in code that a build compiles, and names its switch."""

import pytest

TRAP = "__device__ inline void stop() { __trap(); }\n"
KERNEL = "__global__ void live(int *v) { *v = 1; }\nvoid run(int *v) { live<<<1, 64>>>(v); }\n"
PROGRAM = KERNEL + "int main() { run(0); }\n"


def of_rule(result, rule):
    return [finding for finding in result.findings if finding.rule == rule]


def confidences(result, rule):
    return [finding.confidence for finding in of_rule(result, rule)]


@pytest.mark.parametrize(
    ("header", "others", "wanted"),
    [
        ("old.cuh", {"main.cu": PROGRAM}, "low"),
        ("old.cuh", {"main.cu": f'#include "old.cuh"\n{PROGRAM}'}, "high"),
        ("old.cuh", {"main.cu": PROGRAM, "older.cuh": '#include "old.cuh"\n'}, "low"),
        ("old.cuh", {"ops.cu": KERNEL + "PYBIND11_MODULE(ops, m) {}\n"}, "low"),
        ("include/old.cuh", {"main.cu": PROGRAM}, "low"),
        ("src/old.cuh", {"src/run.cu": KERNEL}, "low"),
        ("third_party/lib/old.cuh", {"run.cu": KERNEL}, "low"),
        (
            "third_party/lib/old.cuh",
            {"run.cu": KERNEL, "third_party/lib/try.cu": '#include "old.cuh"\nint main() {}\n'},
            "low",
        ),
        (
            "old.cuh",
            {"main.cu": f'#define BACK_END "old.cuh"\n#include BACK_END\n{PROGRAM}'},
            "high",
        ),
        # The users of a library include these.
        ("old.cuh", {}, "high"),
        ("include/old.cuh", {"src/run.cu": KERNEL}, "high"),
        ("include/lib/old.cuh", {"main.cu": PROGRAM}, "high"),
        ("src/old.cuh", {"tests/main.cu": PROGRAM}, "high"),
        ("lib/old.cuh", {"lib/a.h": "", "main.cu": f"#include <lib/a.h>\n{PROGRAM}"}, "high"),
        (
            "old.cuh",
            {"main.cu": PROGRAM, "run.py": "import cupy\ncupy.RawModule(code=text())\n"},
            "high",
        ),
    ],
)
def test_a_header_that_no_source_includes_is_doubted(scan, header, others, wanted):
    result = scan({header: f"#include <mma.h>\n{TRAP}", **others}, all=True)
    found = confidences(result, "unmapped-header") + confidences(result, "unsupported-api")
    assert found == [wanted] * 2


def test_an_include_of_a_vendored_cub_is_found(scan):
    files = {
        "main.cu": f"#include <cub/util_type.cuh>\n{PROGRAM}",
        "third_party/cub/util_type.cuh": '#include "cub/util_macro.cuh"\n',
        "third_party/cub/util_macro.cuh": "#define CUB_MAX(a, b) (a > b ? a : b)\n",
    }
    (found,) = of_rule(scan(files, all=True), "unmapped-header")
    assert (found.location.file, found.confidence) == ("main.cu", "low")


CHOICES = """
struct Pair { double x, y; };
#ifdef WIDE
typedef double real; typedef Pair pair; typedef double4 quad;
#define THREADS 2048
#else
typedef float real; typedef float2 pair; typedef float4 quad;
#define THREADS 256
#endif
#ifdef WIDE
#define IF_WIDE(code) code
#else
#define IF_WIDE(code)
#endif
template <class T> __global__ void add(T *v) { atomicAdd(v, 1); }
"""
ONLY_WIDE = "{{\n#ifdef WIDE\n{}\n#endif\n}}\n"


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("__global__ void k(pair *v) { atomicAdd(&v->x, 1); }", "atomic-operation"),
        ("__global__ void k(quad *v) { atomicAdd(&v->x, 1); }", "atomic-operation"),
        ("__global__ void k(size_t *n) { IF_WIDE(atomicAdd(n, 1)); }", "atomic-operation"),
        ("void run(real *v) { add<real><<<1, 64>>>(v); }", "double-arithmetic"),
        ("void run() " + ONLY_WIDE.format("add<double><<<1, 64>>>(0);"), "double-arithmetic"),
        ("void run() " + ONLY_WIDE.format("add<double><<<1, 64>>>(0);"), "atomic-operation"),
        ("void run(int *v) { add<<<1, THREADS>>>(v); }", "block-size"),
        ("__global__ void k(int *v) { __shared__ real s[6000]; *v = s[0]; }", "shared-capacity"),
        (
            "#define STOP() __trap()\n__global__ void k() " + ONLY_WIDE.format("STOP();"),
            "unsupported-api",
        ),
        (
            "typedef double f64;\n__global__ void k(int *v) " + ONLY_WIDE.format("*v = f64(*v);"),
            "double-arithmetic",
        ),
    ],
)
def test_a_finding_names_the_switch_that_it_needs(scan, code, rule):
    found = of_rule(scan(CHOICES + code), rule)
    assert {each.option for each in found if "blocked" in each.effects.values()} == {"WIDE"}


def test_a_macro_that_is_also_used_by_default_needs_no_switch(scan):
    code = "#define STOP() __trap()\n__global__ void j() { STOP(); }\n__global__ void k() "
    (found,) = of_rule(scan(code + ONLY_WIDE.format("STOP();")), "unsupported-api")
    assert found.option == ""


@pytest.mark.parametrize(("body", "count"), [("", 0), ("((void)0)", 0), ("code", 1)])
def test_a_macro_may_drop_its_argument(scan, body, count):
    code = f"#define CHECKED(code) {body}\n__global__ void k() {{ CHECKED(__trap()); }}\n"
    assert len(of_rule(scan(code), "unsupported-api")) == count


@pytest.mark.parametrize("element", ["&counts(0)", "&counts.at(0)", "counts.data"])
def test_a_member_has_the_type_that_its_own_object_gives_it(scan, element):
    result = scan(
        "template <class T> struct View {\n"
        "  T *data;\n"
        "  __device__ T &operator()(int i) { return data[i]; }\n"
        "  __device__ T &at(int i) { return data[i]; }\n"
        "};\n"
        "__global__ void k(View<unsigned> counts, View<unsigned short> in) {\n"
        f"  atomicAdd({element}, in(0));\n"
        "}\n"
    )
    assert of_rule(result, "atomic-operation") == []


STATUSES = """
#include <cublas_v2.h>
#ifdef __DRIVER_TYPES_H__
static const char *name(cudaError_t status) { return "runtime"; }
#endif
#ifdef CUBLAS_API_H_
static const char *name(cublasStatus_t status) { return "cuBLAS"; }
#endif
template <class T> void check(T status) { puts(name(status)); }
#define CHECK(call) check((call))
"""


@pytest.mark.parametrize(
    ("use", "macros"),
    [
        ("", []),
        ("CHECK(cudaDeviceSynchronize()); cublasCreate(h);", ["__DRIVER_TYPES_H__"]),
        ("CHECK(cudaMemset(h, 0, sizeof(cublasHandle_t)));", ["__DRIVER_TYPES_H__"]),
        ("CHECK(cublasCreate(h));", ["__DRIVER_TYPES_H__", "CUBLAS_API_H_"]),
        ("cublasStatus_t s = cublasCreate(h); check(s);", ["__DRIVER_TYPES_H__", "CUBLAS_API_H_"]),
    ],
)
def test_guarded_code_matters_only_if_something_needs_it(scan, use, macros):
    main = f'#include "status.h"\nvoid run(cublasHandle_t *h) {{ {use} }}\n'
    found = of_rule(scan({"status.h": STATUSES, "main.cu": main}), "header-guard-macro")
    assert [each.facts["macro"] for each in found] == macros


@pytest.mark.parametrize(
    ("test", "wanted"), [("#ifdef __DRIVER_TYPES_H__", "low"), ("#ifndef NDEBUG", "high")]
)
def test_hip_skips_the_code_behind_a_guard_macro(scan, test, wanted):
    code = f"{test}\nbool is_bad(int e) {{ return e == cudaErrorInvalidHostPointer; }}\n#endif\n"
    assert confidences(scan(code), "unsupported-api") == [wanted]


@pytest.mark.parametrize(
    ("test", "rule", "wanted"),
    [
        ("__CUDA_ARCH__ < 600", "double-arithmetic", "low"),
        ("__CUDA_ARCH__ >= 600", "double-arithmetic", "high"),
        ("__CUDA_ARCH__ < 800", "double-arithmetic", "high"),
        ("__CUDA_ARCH__ < 600", "overload-collision", "high"),
    ],
)
def test_a_rewrite_leaves_the_fallback_for_old_gpus(scan, test, rule, wanted):
    code = (
        f"#if {test}\n__device__ double atomicAdd(double *p, double v) {{ return *p; }}\n#endif\n"
    )
    assert confidences(scan(code), rule) == [wanted]


@pytest.mark.parametrize(
    ("assembly", "wanted"),
    [
        ('"mov.u32 %0, %%laneid;" : "=r"(n)', "low"),
        ('"mov.u32 %0, %laneid;" : "=r"(n)', "high"),
        ('"ld.global.u32 %0, [%1];" : "=r"(n) : "l"(&n)', "high"),
    ],
)
def test_clang_reads_only_the_operands_of_unused_assembly(scan, assembly, wanted):
    code = f"__device__ inline void read(int &n) {{ asm({assembly}); }}\n{KERNEL}"
    assert confidences(scan(code), "inline-ptx") == [wanted]


def test_a_texture_reference_that_nothing_names_is_doubted(scan):
    assert confidences(scan(f"texture<float, 1> image;\n{KERNEL}"), "texture") == ["low"]


@pytest.mark.parametrize(("specifiers", "wanted"), [("__host__", "low"), ("", "high")])
def test_a_dispatcher_for_both_sides_may_launch_only_from_the_host(scan, specifiers, wanted):
    code = (
        f"{KERNEL}{specifiers} __device__ void start(int *v) {{\n"
        "#ifdef WITH_RUNTIME\n  live<<<1, 64>>>(v);\n#endif\n}\n"
        "__global__ void parent(int *v) { start(v); }\n"
    )
    assert confidences(scan(code), "device-launch") == [wanted]


def test_an_include_for_an_editor_is_in_no_build(scan):
    code = f"#ifdef __INTELLISENSE__\n#include <device_launch_parameters.h>\n#endif\n{KERNEL}"
    assert of_rule(scan(code), "unmapped-header") == []


@pytest.mark.parametrize(
    "code",
    [
        "__device__ void fail() {\n"
        "#ifdef __CUDA_ARCH__\n  DeviceAssert(0);\n#else\n  assert(false);\n#endif\n}\n",
        f"#if __CUDA_ARCH__ >= 200\n__launch_bounds__(64)\n#endif\n{KERNEL}",
        "#if __CUDA_ARCH__ >= 300\n__device__ int lift(int v) { return v; }\n#endif\n"
        "template <class T> __device__ T scan(T v) { return lift(v); }\n",
    ],
    ids=["both-stop", "attribute", "bare-template"],
)
def test_a_lost_branch_may_refuse_nothing(scan, code):
    found = of_rule(scan(code), "cuda-arch-guard")
    assert not any("blocked" in each.effects.values() for each in found)
