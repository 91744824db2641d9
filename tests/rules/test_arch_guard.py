import pytest
from marked import only, reported, wanted

WORK = "v[threadIdx.x] *= 2;"


def kernel(text):
    return f"__global__ void k(float *v) {{\n{text}\n}}\n"


#: The effect on HIP.
GUARDS = {
    kernel(f"#ifdef __CUDA_ARCH__\n{WORK}\n#endif"): "wrong",
    kernel(f"#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ >= 530)\n{WORK}\n#endif"): "wrong",
    kernel(f"#if __CUDA_ARCH__ < 700\nreturn;\n#else\n{WORK}\n#endif"): "wrong",
    kernel(f"#if __CUDA_ARCH__ < 700\nreturn;\n#endif\n{WORK}"): "wrong",
    kernel(f"{WORK}\n#if __CUDA_ARCH__ >= 600\natomicAdd(v, 1);\n#endif"): "wrong",
    kernel(f"#if __CUDA_ARCH__ >= 800\n{WORK}\n#else\n(void)v;\n#endif"): "wrong",
    kernel(f"#if CUDART_VERSION >= 11080\n{WORK}\n#endif"): "wrong",
    kernel(f"#if __CUDACC_VER_MAJOR__ >= 11\n{WORK}\n#endif"): "wrong",
    "#define AMPERE 800\n" + kernel(f"#if __CUDA_ARCH__ >= AMPERE\n{WORK}\n#endif"): "wrong",
    "#if __CUDA_ARCH__ >= 800\n#define FAST\n#endif\n"
    + kernel(f"#ifdef FAST\n{WORK}\n#endif"): "wrong",
    "__device__ float f(float v) {\n#if __CUDA_ARCH__ >= 800\nreturn v * v;\n"
    "#else\nreturn 0;\n#endif\n}": "wrong",
    kernel(f"#if __CUDA_ARCH__ >= 800\n{WORK}\n#else\n__trap();\n#endif"): "blocked",
    kernel(f"#if __CUDA_ARCH__ >= 800\n{WORK}\n#else\nassert(0);\n#endif"): "blocked",
    "#if CUDART_VERSION < 11000\n#error too old\n#endif\n" + kernel(WORK): "blocked",
    "#if __CUDA_ARCH__ >= 800\n__device__ void f() {}\n#endif\n" + kernel("f();"): "blocked",
    kernel(f"#if __CUDA_ARCH__ >= 350\nv[0] = __ldg(v);\n#else\n{WORK}\n#endif"): "slow",
    kernel(f"#if __CUDA_ARCH__ >= 800\nv[0] = 1; return;\n#endif\n{WORK}"): "slow",
    kernel(f"#if __CUDA_ARCH__ >= 800\nif (v[0]) v[0] = 1; else\n#endif\n{WORK}"): "slow",
    kernel('#ifdef __CUDA_ARCH__\nasm volatile("" : "+f"(v) :: "memory");\n#endif'): None,
    "void tune(cublasHandle_t h) {\n#if CUDART_VERSION >= 11000\n"
    "cublasSetMathMode(h, 3);\n#endif\n}": "manual",
    kernel(f"#if __CUDA_ARCH__ >= 900\ncudaGridDependencySynchronize();\n#endif\n{WORK}"): None,
    kernel(f"#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600\n{WORK}\n#endif"): None,
    kernel(f"#if __CUDA_ARCH__ >= 800 || defined(USE_ROCM)\n{WORK}\n#endif"): None,
    kernel(f"#if __CUDA_ARCH__ >= 800\n{WORK}\n#elif defined(__HIPCC__)\nv[0] = 1;\n#endif"): None,
    kernel(f"#ifndef __HIPCC__\n#if __CUDA_ARCH__ >= 800\n{WORK}\n#endif\n#endif"): None,
    "#ifdef __HIPCC__\n#define __CUDA_ARCH__ 1300\n#endif\n"
    + kernel(f"#if __CUDA_ARCH__ >= 800\n{WORK}\n#endif"): None,
    "#if CUDART_VERSION >= 11080\n#include <cuda_fp8.h>\n#endif\n" + kernel(WORK): None,
}


@pytest.mark.parametrize(("code", "effect"), GUARDS.items())
def test_effect_on_hip(scan, code, effect):
    found = [f for f in scan(code, targets=["hip"]).findings if f.category == "arch-guard"]
    assert [f.effects["hip"] for f in found] == ([effect] if effect else [])


def test_a_guard_for_hip_still_loses_the_work_on_sycl(scan):
    code = kernel(f"#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)\n{WORK}\n#endif")
    finding = only(scan(code), "cuda-arch-guard")
    assert (finding.location.line, finding.effects) == (2, {"sycl": "wrong"})
    assert finding.kernels == ("main.cu::k",)


CAPABILITIES = """
struct Device { int level; };
static int generation() {
  int major = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  return major;
}
void fill(Device *d, const cudaDeviceProp *p) { d->level = 10 * p->major + p->minor; }
bool is_fast(int sm) { return sm >= 80; } // capability-test
int pick(Device d, cudaDeviceProp a, cudaDeviceProp b) {
  if (generation() == 9) return 1; // capability-test
  if (d.level < 89) return 2; // capability-test
  if (at::cuda::getCurrentDeviceProperties()->major > 7) return 3; // capability-test
  if (a.major != b.major || a.major != expected) return 4;
  if (d.level > 0x1000000) return 7;
#ifdef __HIP_PLATFORM_AMD__
  if (a.major > 8) return 5;
#endif
  switch (a.major) { case 8: return 6; } // capability-test
  return is_fast(a.major * 10 + a.minor);
}"""


def test_capabilities_are_followed_to_their_tests(scan):
    assert reported(scan(CAPABILITIES), "arch-guard") == wanted(CAPABILITIES)


@pytest.mark.parametrize(("bound", "effect"), [(3, "manual"), (8, "wrong")])
def test_only_a_recent_capability_picks_a_wrong_path(scan, bound, effect):
    code = "__global__ void old() {}\n"
    code += f"void run(cudaDeviceProp p) {{ if (p.major < {bound}) old<<<1, 1>>>(); }}\n"
    result = scan(code)
    assert only(result, "capability-test").effects["hip"] == effect


NEIGHBOURS = """
void listed(cudaDeviceProp p) {
  int facts[2] = {p.major, p.multiProcessorCount};
  if (facts[0] >= 8) puts("new"); // capability-test
  if (facts[1] >= 80) puts("large");
}
void stored(cudaDeviceProp p) {
  int facts[2];
  facts[0] = p.major;
  facts[1] = p.multiProcessorCount;
  if (facts[0] >= 8) puts("new"); // capability-test
  if (facts[1] >= 80) puts("large");
}
void derived(cudaDeviceProp p) {
  auto driver = driver_version(p);
  if (driver.major >= 8) puts("recent");
}"""


def test_what_lies_beside_a_capability_is_none(scan):
    assert reported(scan(NEIGHBOURS), "arch-guard") == wanted(NEIGHBOURS)


def test_a_capability_returns_from_a_helper_only_to_the_call_that_passed_it(scan):
    result = scan("""int same(int n) { return n; }
    void log(const cudaDeviceProp &p) { if (same(p.major) < 8) puts("old"); }
    void size(int rows) { if (same(rows) < 8) puts("small"); }""")
    assert [f.location.line for f in result.findings if f.rule == "capability-test"] == [2]
