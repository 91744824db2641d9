import pytest
from marked import of_rules, only, related_lines, wanted

from cudascope.analysis.gpu.ptx import Instruction, principal

RULES = {"inline-ptx", "mma-ptx", "async-copy", "tensor-memory-accelerator", "thread-block-cluster"}

CASES = {
    "spellings": r"""
__device__ void a(int &v) { __asm__ __volatile__("popc.b32 %0, %0;" : "+r"(v)); } // inline-ptx
__device__ void b(int &v) { __asm("brev.b32 %0, %0;" : "+r"(v)); } // inline-ptx
__device__ void c() { asm("trap;"); } // inline-ptx
__device__ void d(int &v) { asm(R"(clz.b32 %0, %0;)" : "+r"(v)); } // inline-ptx
__device__ void r(int &v) { asm volatile(R"ptx( // inline-ptx
  bfind.u32 %0, %0;
)ptx" : "+r"(v)); }
OUTSIDE_INLINE void e() { asm volatile("bar.sync 1, 64;"); } // inline-ptx
void f() { run([] __device__ () { asm("membar.gl;"); }); } // inline-ptx
""",
    "text from macros": r"""
#define LOAD "ld.global.nc.f32"
#define APPLY(op, v) asm(op " %0, %0;" : "+f"(v)) // inline-ptx
#define READ(reg, v) asm("mov.u32 %0, %%" #reg ";" : "=r"(v)) // inline-ptx
__device__ void a(float &v, float *p) { asm(LOAD " %0, [%1];" : "=f"(v) : "l"(p)); } // inline-ptx
__device__ void b(float &v, int &i) { APPLY("ex2.approx.f32", v); READ(smid, i); }
""",
    "other assembly": r"""
long tick() { long t; asm volatile("rdtsc" : "=A"(t)); return t; }
void neon() { asm("vadd.f32 q0, q1, q2"); asm("mul.lo.s32 a, b, c;"); }
__host__ __device__ void both() { asm("add.w r0, r1"); asm("mov %%eax, %%ebx"); asm("fence.i"); }
__device__ void amd() { asm volatile("s_waitcnt lgkmcnt(0)"); asm("v_add_f32 %0, %1, %2"); }
__device__ void note() { asm volatile("// ld.global.f32 v;"); asm volatile("" ::: "memory"); }
""",
}
FAMILIES = r"""
__device__ void a() { asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0};"); } // mma-ptx
__device__ void b() { asm("wgmma.fence.sync.aligned;"); } // mma-ptx
__device__ void c() { asm("cp.async.commit_group;\n" ::); } // async-copy
__device__ void d() { asm("cp.async.bulk.wait_group 0;"); } // tensor-memory-accelerator
__device__ void e() { asm("barrier.cluster.arrive;"); } // thread-block-cluster
__device__ void f() { asm("mov.u32 %0, %%cluster_ctarank;"); } // thread-block-cluster
"""


def test_a_features_instruction_is_inline_ptx_too(scan):
    features = wanted(FAMILIES)
    assert of_rules(scan(FAMILIES), RULES) == features | {(n, "inline-ptx") for n, _ in features}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    assert of_rules(scan(code), RULES) == wanted(code)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p ld.global.u32 %0, [%2]; }", ("ld.global.u32",)),
        (
            "{\nLOOP:\n@!p mbarrier.try_wait.shared::cta.b64 p;\n}",
            ("mbarrier.try_wait.shared::cta.b64",),
        ),
        ("mov.u32 %0, %%lanemask_lt;", ("mov.u32", "lanemask_lt")),
        ("mov.b64 {%0, %1}, %2;", ("mov.b64",)),
        ("cvta.to.shared.u64 a, %0; cp.async.ca [a];", ("cp.async.ca", "", "async-copy")),
    ],
)
def test_the_instruction_that_a_statement_is_about(template, expected):
    assert principal(template) == Instruction(*expected)


def test_a_branch_that_hip_skips_clears_hip_only(scan):
    result = scan("""
__device__ int lane() {
  int id;
#ifdef __HIP_PLATFORM_AMD__
  id = __lane_id();
#else
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
#endif
  return id;
}""")
    assert only(result, "inline-ptx").effects == {"sycl": "manual", "metal": "manual"}


def test_repeats_in_a_function_are_one_finding(scan):
    result = scan("__device__ void f() {\n" + 'asm("lop3.b32 %0, %1, %2, %3, 1;");\n' * 3 + "}")
    finding = only(result, "inline-ptx")
    assert (finding.location.line, set(related_lines(finding)), finding.facts["places"]) == (
        2,
        {3, 4},
        3,
    )


def test_a_file_of_wrappers_is_one_finding_that_their_kernels_reach(scan):
    wrappers = (f'__device__ void f{n}() {{ asm("mma.sync.m{n} %0;"); }}\n' for n in range(50))
    finding = only(scan("".join(wrappers) + "__global__ void k() { f49(); }"), "mma-ptx")
    assert (finding.facts["places"], finding.kernels) == (50, ("main.cu::k",))
