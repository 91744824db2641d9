"""A verdict doesn't depend on the length of a chain, or on how much code stands beside it."""

import pytest

from cudascope.model import limits

LIVE = "__global__ void live(int *v) { *v = 1; }\nvoid go(int *v) { live<<<1, 64>>>(v); }\n"
LOAD = "template <class T> __global__ void f0(const T *in, T *out) { *out = __ldg(in); }\n"
HALVES = 'AT_DISPATCH_FLOATING_TYPES_AND_HALF(t, "k", [&] {{ {} }})'
FIRST = "__device__ int f0(int n) { return __shfl_sync(0xffffffff, n, 0); }\n"
FLAG = "#if __CUDA_ARCH__ >= 800\n{}#define FAST 1\n#endif\n"
LOSES_WORK = "__global__ void k(float *v) {\n#ifdef FAST\n  v[0] *= 2.f;\n#endif\n}\n"
GUARDED = "__device__ void f0(float *v) {\n#if __CUDA_ARCH__ >= 800\n  v[0] *= 2.f;\n#endif\n}\n"
ON_NVIDIA = "#ifdef __CUDA_ARCH__\n  {}(v);\n#else\n  v[1] = 0.f;\n#endif\n"
GCD = "__device__ int gcd(int a, int b) { return b ? rest(b, a % b) : a; }\n"


def lines(pattern, n, first=1):
    """A line for each number up to `n`, which stands for `@`. `$` is the number before it."""
    numbered = (pattern.replace("@", str(i)).replace("$", str(i - 1)) for i in range(first, n + 1))
    return "".join(f"{line}\n" for line in numbered)


def dispatch_through_templates(n):
    code = LOAD + "template <class T> void g0(T *a) { f0<T><<<1, 64>>>(a, a); }\n"
    code += lines("template <class T> void g@(T *a) { g$<T>(a); }", n)
    return code + f"void run(int t) {{ {HALVES.format(f'g{n}<scalar_t>(a);')}; }}\n"


def dispatch_through_macros(n):
    code = LOAD + "#define GO0() f0<scalar_t><<<1, 64>>>(a, a)\n" + lines("#define GO@() GO$()", n)
    return code + f"void run(int t) {{ {HALVES.format(f'GO{n}();')}; }}\n"


def dispatch_in_the_last_user(n):
    code = LOAD + "#define GO() f0<scalar_t><<<1, 64>>>(a, a)\n"
    code += lines('void run@(int t) { AT_DISPATCH_FLOATING_TYPES(t, "k", [&] { GO(); }); }', n)
    return code + f"void run(int t) {{ {HALVES.format('GO();')}; }}\n"


def own_dispatch_macros(n):
    code = LOAD + "#define DISPATCH0(...) AT_DISPATCH_CASE(at::ScalarType::Half, __VA_ARGS__)\n"
    code += lines("#define DISPATCH@(...) DISPATCH$(__VA_ARGS__)", n)
    return code + f"void run() {{ DISPATCH{n}([&] {{ f0<scalar_t><<<1, 64>>>(a, a); }}); }}\n"


def kernel_through_locals(n):
    code = "#include <torch/extension.h>\n__global__ void k() {}\nvoid run() {\n  auto f0 = k;\n"
    code += lines("  auto f@ = f$;", n)
    return code + f"  cudaFuncSetCacheConfig(f{n}, cudaFuncCachePreferL1);\n}}\n"


def enumerator_through_macros(n):
    code = "#define T0 CUDA_R_32F\n" + lines("#define T@ T$", n)
    return code + f"void run() {{ cublasGemmEx({'x, ' * 17}T{n}, algorithm); }}\n"


def wrappers_of_a_guarded_helper(n):
    code = "#ifdef __CUDA_RUNTIME_H__\ninline void f0() { cudaDeviceSynchronize(); }\n#endif\n"
    return code + lines("#define f@() f$()", n) + f"void finish() {{ f{n}(); }}\n"


def dependent_through_aliases(n):
    code = "struct A { template <int N> __device__ int at(); };\n"
    code += "template <class T0> __global__ void k(int *v) {\n" + lines("  using T@ = T$;", n)
    return code + f"  T{n} tile;\n  *v = tile.at<1>();\n}}\n"


def nested_constructor(n):
    code = "struct S0 { float v = 0; };\n" + lines("struct S@ { S$ inner; };", n)
    return code + f"__global__ void k() {{ __shared__ S{n} s[8]; }}\n"


def narrowed_through_constants(n):
    code = "dim3 shape(int n0) {\n" + lines("  const int n@ = n$ + 1;", n)
    return code + f"  dim3 grid{{n{n}, 1}};\n  return grid;\n}}\n"


def member_among_namesakes(n):
    code = lines("struct S@ { __device__ int size() { return 1; } };", 5 * n)
    return code + "struct Cell { __device__ int size(); };\nint Cell::size() { return 1; }\n"


def template_among_namesakes(n):
    code = lines("struct S@ { __device__ int twice() { return 1; } };", 5 * n)
    code += "template <class T> __device__ T twice(T x) { return x + x; }\n"
    return code + "template <> int twice(int x) { return 2 * x; }\n"


def version_through_macros(n):
    code = "#define V0 CUDART_VERSION\n" + lines("#define V@ V$", n)
    return code + f"int major() {{ return V{n} / 1000; }}\n"


def version_in_the_last_user(n):
    code = "#define V CUDART_VERSION\n#ifdef __NVCC__\n" + lines("int v@() { return V; }", n)
    return code + "#endif\nint major() { return V / 1000; }\n"


def operator_in_the_last_user(n):
    code = "__host__ __device__ float2 operator*(float2 a, float2 b) { return a; }\n"
    code += lines("__device__ float f@(float2 a) { return a.x; }", 6 * n)
    return code + "__global__ void k(float2 *x, float2 by) { x[0] = x[0] * by; }\n"


def device_pointer_through_aliases(n):
    code = "typedef CUdeviceptr P0;\n" + lines("typedef P$ P@;", n - 1)
    return code + f"void clear(P{n - 1} base) {{ cuMemsetD8(base + 4, 0, 4); }}\n"


def function_pointer_through_aliases(n):
    code = "typedef float (*F0)(float);\n" + lines("typedef F$ F@;", n)
    return code + f"__global__ void k(F{n} f, float *v) {{ v[0] = f(v[0]); }}\n"


def function_pointer_through_locals(n):
    code = "__global__ void k(float (*f0)(float), float *v) {\n" + lines("  auto f@ = f$;", n)
    return code + f"  v[0] = f{n}(v[0]);\n}}\n"


def nested_vector(n):
    code = "struct S1 { float3 v; };\n" + lines("struct S@ { S$ inner; };", n, first=2)
    return code + f"__global__ void k(S{n} *all) {{}}\n"


def long_cycle(n):
    code = f"__device__ int f{n}(int a);\n__device__ int f0(int a) {{ return a ? f{n}(a) : 0; }}\n"
    return code + lines("__device__ int f@(int a) { return f$(a - 1); }", n)


def cycle_among_overloads(n):
    code = lines("struct S@ {}; __device__ int rest(S@ a) { return 0; }", n)
    code += "__device__ int rest(int a, int b);\n" + GCD
    return code + "__device__ int rest(int a, int b) { return gcd(a, b); }\n"


def recursion_after_many_jumps(n):
    code = "__device__ int down(int a) {\n" + lines("  while (a > @) { a /= 2; continue; }", n)
    return code + "  if (!a) return 0;\n  return down(a - 1);\n}\n"


def loss_in_the_last_test(n):
    tests = "__device__ int f@() {\n#ifdef FAST\n  return 2;\n#else\n  return 1;\n#endif\n}"
    return FLAG.format("") + lines(tests, n) + LOSES_WORK


def loss_of_the_last_macro(n):
    return FLAG.format(lines("#define HAS@ 1", n)) + LOSES_WORK


def call_of_the_last_lost_function(n):
    code = "#if __CUDA_ARCH__ >= 800\n" + lines("__device__ int f@() { return 1; }", n)
    return code + f"#endif\n__global__ void k(int *v) {{ *v = f{n}(); }}\n"


def loss_below_bypassed_callers(n):
    code = GUARDED + lines("__device__ void f@(float *v) { f$(v); }", n)
    return code + f"__global__ void k(float *v) {{\n{ON_NVIDIA.format(f'f{n}')}}}\n"


def loss_with_many_bypassed_callers(n):
    return GUARDED + lines(f"__global__ void k@(float *v) {{\n{ON_NVIDIA.format('f0')}}}", n)


def stand_in_far_below(n):
    code = GUARDED.removesuffix("}\n") + lines("#ifdef TRACE@\n  note();\n#endif", n)
    return code + "#ifdef __HIP_PLATFORM_AMD__\n  v[0] += v[0];\n#endif\n}\n"


def stub_with_a_long_comment(n):
    comment = lines("  // Older GPUs lack the instruction, so there is nothing to do.", n)
    return GUARDED.replace("#endif", f"#else\n{comment}  (void)v;\n#endif")


def fallback_beside_each_use(n):
    code = '#ifdef FAST\n__device__ void f(int &n) { asm("brev.b32 %0, %0;" : "+r"(n)); }\n#endif\n'
    use = "__global__ void k@(int *v) {\n#ifdef FAST\n  f(*v);\n#else\n  *v = flip(*v);\n#endif\n}"
    return code + lines(use, n)


def switch_through_macros(n):
    code = '#define SAY0(x) printf("%d", x)\n' + lines("#define SAY@(x) SAY$(x)", n)
    return code + f"__global__ void k(int *v) {{\n#ifdef TRACE\n  SAY{n}(*v);\n#endif\n}}\n"


def shared_through_macros(n):
    code = "#define ON_CHIP1 __shared__\n" + lines("#define ON_CHIP@ ON_CHIP$", n, first=2)
    return code + f"__global__ void k(float *v) {{ ON_CHIP{n} float s[256]; *v = s[1]; }}\n"


def managed_through_macros(n):
    code = "#define BOTH1 __managed__\n" + lines("#define BOTH@ BOTH$", n, first=2)
    return code + f"BOTH{n} int total;\n"


def unreached_print_through_macros(n):
    code = '#define SAY1() printf("x")\n' + lines("#define SAY@() SAY$()", n, first=2)
    return code + f"__device__ void f() {{ SAY{n}(); }}\n"


def below_unused_functions(n):
    code = '__device__ void f0() { printf("x"); }\n' + lines("__device__ void f@() { f$(); }", n)
    return code + LIVE


def among_unused_functions(n):
    code = '__device__ void f0() { printf("x"); }\n' + lines("__device__ void f@() { f0(); }", n)
    return code + LIVE


def below_unused_templates(n):
    code = lines("template <int N> __device__ int f@(int n) { return f$<N>(n); }", n)
    return f"template <int N> {FIRST}{code}{LIVE}"


def below_unused_macros(n):
    code = "#define M0(n) __shfl_sync(0xffffffff, n, 0)\n" + lines("#define M@(n) M$(n)", n)
    return code + LIVE


def verdicts(result, rule):
    """What is said of the first finding of a rule."""
    found = (each for each in result.findings if each.rule == rule)
    return [(f.effects, f.confidence, f.option, f.facts) for f in found][:1]


def lost(result):
    return [spot.reason for spot in result.coverage.blind_spots if spot.kind == "value"]


ROUTES = [
    (dispatch_through_templates, "missing-overload"),
    (dispatch_through_macros, "missing-overload"),
    (dispatch_in_the_last_user, "missing-overload"),
    (own_dispatch_macros, "missing-overload"),
    (kernel_through_locals, "missing-overload"),
    (enumerator_through_macros, "missing-overload"),
    (wrappers_of_a_guarded_helper, "header-guard-macro"),
    (dependent_through_aliases, "dependent-name"),
    (nested_constructor, "shared-constructor"),
    (narrowed_through_constants, "braced-initializer"),
    (member_among_namesakes, "specifier-mismatch"),
    (template_among_namesakes, "specifier-mismatch"),
    (version_through_macros, "toolkit-macro-in-code"),
    (version_in_the_last_user, "toolkit-macro-in-code"),
    (operator_in_the_last_user, "vector-operator"),
    (device_pointer_through_aliases, "device-pointer-integer"),
    (function_pointer_through_aliases, "device-function-pointer"),
    (function_pointer_through_locals, "device-function-pointer"),
    (nested_vector, "vector3-layout"),
    (long_cycle, "device-recursion"),
    (cycle_among_overloads, "device-recursion"),
    (recursion_after_many_jumps, "device-recursion"),
    (loss_in_the_last_test, "cuda-arch-guard"),
    (loss_of_the_last_macro, "cuda-arch-guard"),
    (call_of_the_last_lost_function, "cuda-arch-guard"),
    (loss_below_bypassed_callers, "cuda-arch-guard"),
    (loss_with_many_bypassed_callers, "cuda-arch-guard"),
    (stand_in_far_below, "cuda-arch-guard"),
    (stub_with_a_long_comment, "cuda-arch-guard"),
    (fallback_beside_each_use, "inline-ptx"),
    (switch_through_macros, "device-printf"),
    (shared_through_macros, "shared-memory"),
    (managed_through_macros, "managed-memory"),
    (unreached_print_through_macros, "device-printf"),
    (below_unused_functions, "device-printf"),
    (among_unused_functions, "device-printf"),
    (below_unused_templates, "mask-32-bit"),
]


@pytest.mark.parametrize(("source", "rule"), ROUTES)
def test_a_long_route_gives_the_verdict_of_a_short_one(scan, source, rule):
    short, long = scan(source(1)), scan(source(35))
    assert verdicts(long, rule) == verdicts(short, rule) != []
    assert lost(long) == []


def test_a_macro_that_only_unused_macros_name_is_not_priced(scan):
    for length in (1, 35):
        result = scan(below_unused_macros(length))
        assert "mask-32-bit" in {each.rule for each in result.findings}
        assert "mask-32-bit" not in {each.rule for each in result.priced}


@pytest.mark.parametrize(
    ("source", "rule", "past"),
    [
        (narrowed_through_constants, "braced-initializer", limits.WALK_STEPS + 1),
        (loss_in_the_last_test, "cuda-arch-guard", limits.MACRO_TESTS),
        (below_unused_functions, "device-printf", limits.WALK_STEPS + 1),
    ],
)
def test_the_end_of_the_budget_is_a_blind_spot(scan, source, rule, past):
    short, long = scan(source(1)), scan(source(past))
    assert verdicts(long, rule) != verdicts(short, rule)
    assert lost(long) != []
