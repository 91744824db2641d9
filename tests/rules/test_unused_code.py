"""A fault in code that nothing runs says so, and has low confidence if the code was given up."""

import pytest
from marked import only

LIVE = "__global__ void live(int *v) { USE; }\nvoid run(int *v) { live<<<1, 64>>>(v); LAUNCH; }\n"
KERNEL = "__global__ void k(int *v) { if (threadIdx.x > *v) return; __syncthreads(); }\n"
VOTE = "__device__ unsigned vote(int n) { return __ballot(n); }\n"
MASKED = "__device__ int first(int n) { return __shfl_sync(0xffffffff, n, 0); }\n"


def confidence(scan, code, rule, use="", launch=""):
    result = scan(code + LIVE.replace("USE", use).replace("LAUNCH", launch))
    finding = only(result, rule)
    is_waiting = finding.confidence != "low" and "Nothing in the project runs" in finding.message
    return "high, unused" if is_waiting else finding.confidence


@pytest.mark.parametrize(
    ("launch", "wanted"),
    [
        ("", "high, unused"),
        ("\n#if 0\nk<<<1, 64>>>(v);\n#endif\n", "high, unused"),
        ("int mode = 2; if (mode == 1) k<<<1, 64>>>(v)", "low"),
        ("int mode = 1; if (mode == 1) k<<<1, 64>>>(v)", "high"),
        ("int mode = 2; parse(mode); if (mode == 1) k<<<1, 64>>>(v)", "high"),
        ("int mode = 2; std::cin >> mode; if (mode == 1) k<<<1, 64>>>(v)", "high"),
        ("int mode = 2; mode--; if (mode == 1) k<<<1, 64>>>(v)", "high"),
        ("int mode = 2; int &m = mode; m = *v; if (mode == 1) k<<<1, 64>>>(v)", "high"),
        ("enlist((void *)k)", "high"),
        ("lookup(*v)<<<1, 64>>>(v)", "high"),
    ],
)
def test_a_kernel_runs_only_through_a_live_launch(scan, launch, wanted):
    assert confidence(scan, KERNEL, "divergent-barrier", launch=launch) == wanted


def test_kernels_that_are_launched_out_of_sight_are_in_use(scan):
    assert only(scan(KERNEL), "divergent-barrier").confidence == "high"
    assert only(scan(VOTE), "ballot-truncated").confidence == "high"
    assert confidence(scan, f'extern "C" {KERNEL}', "divergent-barrier") == "high"


@pytest.mark.parametrize(
    ("more", "use", "wanted"),
    [
        ("", "", "high, unused"),
        ("", "*v = vote(*v)", "high"),
        ("__device__ int outer(int n) { return vote(n); }\n", "", "high, unused"),
        ("__global__ void idle(int *v) { *v = vote(*v); }\n", "", "high, unused"),
        ("#define JOIN(a, b) a##b\n", "*v = JOIN(vo, te)(*v)", "high"),
        ("__device__ int vote(float x) { return x > 0; }\n", "", "high, unused"),
        ("__device__ int vote(float x) { return vote(int(x)); }\n", "*v = vote(1.f)", "high"),
        ("int tally(int n) { int vote = n; return vote; }\n", "", "high, unused"),
        ("", "int n = vote(*v); { int vote = n; *v = vote; }", "high"),
        ("__device__ unsigned (*table)(int) = vote;\n", "", "high"),
    ],
)
def test_a_function_runs_only_through_live_code(scan, more, use, wanted):
    assert confidence(scan, VOTE + more, "ballot-truncated", use) == wanted


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        (MASKED, "high"),
        (f"template <int N> {MASKED}", "low"),
        (f"template <int N> {MASKED}__device__ int idle() {{ return first<1>(2); }}\n", "high"),
    ],
)
def test_a_compiler_refuses_unused_code_unless_it_is_a_bare_template(scan, code, wanted):
    assert confidence(scan, code, "mask-32-bit") == wanted


@pytest.mark.parametrize(
    ("head", "operand", "targets", "wanted"),
    [
        ("__device__ inline", "r", ["hip"], "low"),
        ("__device__ inline", "l", ["hip"], "high"),
        ("template <int N> __device__", "l", ["hip"], "high"),
        ("__host__ __device__ inline", "l", ["hip"], "low"),
        ("__device__ inline", "l", ["sycl", "metal"], "low"),
    ],
)
def test_unused_ptx_stops_only_a_compiler_that_refuses_its_operands(
    scan, head, operand, targets, wanted
):
    code = f'{head} void fetch(int *p) {{ asm("prefetch.L2 [%0];" :: "{operand}"(p)); }}\n'
    result = scan(code + LIVE.replace("USE", "").replace("LAUNCH", ""), targets=targets)
    assert only(result, "inline-ptx").confidence == wanted


def test_a_helper_is_given_up_with_its_kernel(scan):
    code = f"{VOTE}__global__ void k(int *v) {{ *v = vote(*v); }}\n"
    launch = "int mode = 2; if (mode == 1) k<<<1, 64>>>(v)"
    assert confidence(scan, code, "ballot-truncated", launch=launch) == "low"


def test_unused_code_is_counted_and_priced_in_full(scan):
    result = scan(KERNEL + LIVE.replace("USE", "").replace("LAUNCH", ""))
    assert len(result.kernels) == 2
    assert [f.confidence for f in result.priced if f.rule == "divergent-barrier"] == ["high"]


@pytest.mark.parametrize(
    ("path", "main", "wanted"),
    [
        ("old.h", "int main() {}", "low"),
        ("old.h", '#include "old.h"\nint main() { k<<<1, 64>>>(0); }', "high"),
        ("old.h", "int main() { nvrtcCreateProgram(&p, read(path), 0, 0, 0, 0); }", "high"),
        ("old.h", "", "high"),
        ("include/lib/old.h", "int main() {}", "high"),
    ],
)
def test_a_program_does_not_compile_a_header_that_it_never_includes(scan, path, main, wanted):
    header = "__global__ void k(int *v) {\n  register int n = *v;\n"
    header += "  if (threadIdx.x > n) return;\n  __syncthreads();\n}\n"
    live = LIVE.replace("USE", "").replace("LAUNCH", "")
    result = scan({path: header, "main.cu": f"{live}{main}\n"})
    found = [only(result, rule).confidence for rule in ("divergent-barrier", "register-keyword")]
    assert found == [wanted] * 2
