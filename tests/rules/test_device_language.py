import pytest
from marked import of_rules, only, related_lines, wanted

from cudascope.rules import RULES

CASES = {
    "recursion": """
__device__ bool odd(int n);
__device__ bool even(int n) { return n == 0 || odd(n - 1); } // device-recursion
__device__ bool odd(int n) { return n != 0 && even(n - 1); }
struct Node {
  Node *next;
  __device__ int length() const { return next ? 1 + next->length() : 1; } // device-recursion
};
struct Parser {
  __device__ int sum(int n) { return term(n); } // device-recursion
  __device__ int term(int n) { return n ? sum(n - 1) : 0; }
};
template <class T> __device__ void sort(T *v, int n) {
  if (n < 2) return;
  sort(v + n / 2, n / 2); // device-recursion
}
__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); } // device-recursion
__device__ int fib(int n, int m) { return n ? fib(m) : 0; }
__host__ __device__ int walk(int n) { return n ? walk(n - 1) : 0; } // device-recursion
__global__ void k(int *v) { v[0] = walk(v[1]); }
""",
    "no recursion": """
int host(int n) { return n ? host(n - 1) : 0; }
__host__ __device__ int unreached(int n) { return n ? unreached(n - 1) : 0; }
__device__ float2 fabsf(float2 v) { if (v.x) return make_float2(fabsf(v.x), 0); return v; }
__device__ int size(int n) { return n; }
__device__ int size(float *p) { return p ? size(1) : 0; }
namespace safe { __device__ float sqrt(float x) { return x > 0 ? ::sqrt(x) : 0; } }
template <int N> __device__ int down(int v) { return v ? down<N - 1>(v) : 0; }
template <class T, class... R> __device__ T sum(T a, R... rest) { return a ? a + sum(rest...) : a; }
template <class T> __device__ int depth(T t) { return t.ok ? depth(t.inner) : 0; }
template <int N> struct Step { __device__ static void go(int v) { if (v) Step<N - 1>::go(v); } };
struct Outer { Outside in; __device__ int get(int i) { return i ? in.get(i) : 0; } };
""",
    "function pointers": """
using Op = float (*)(float);
typedef float (*Old)(float);
typedef Old Older;
__device__ Older table[2]; // device-global
struct Task { void (*run)(int); Op op; };
__device__ float a(float (*f)(float)) { return (*f)(1); } // device-function-pointer
__device__ float b(Op f) { return f(1); } // device-function-pointer
__device__ float c(int i) { return table[i](1); } // device-function-pointer
__device__ float d(int i) { auto f = table[i]; return f(1); } // device-function-pointer
__device__ void e(Task *t) { t->run(1); } // device-function-pointer
__device__ void g(Task t) { t.op(1); } // device-function-pointer
template <float (*f)(float)> __device__ float fixed() { return f(1); }
template <class F> __device__ float functor(F op) { return op(1); }
float host(Op f) { return f(1); }
""",
    "virtuals": """
struct Shape {
  __device__ virtual ~Shape() {}
  virtual __device__ float area() const = 0; // device-virtual
};
struct Square : Shape { __device__ float area() const override { return 1; } };
template <class T> struct Never { virtual __device__ T &get() = 0; };
struct Host { virtual void run() {} __device__ void plain() {} };
__global__ void k(Shape *s, float *v) { v[0] = s->area(); }
""",
    "heap and printf": """
#define LOG(...) printf(__VA_ARGS__) // device-printf
#define SAY(...) printf(__VA_ARGS__)
struct Pool {
  __device__ void *malloc(int n) { return 0; }
  __device__ void *one() { return malloc(1); }
};
__device__ void *a(int n) { return malloc(n); } // device-heap
__device__ void b(Pool *p) { delete p; } // device-heap
__device__ void c(Pool *p) { p->malloc(1); new (p) Pool(); LOG("x"); }
__device__ Pool *d() { return new Pool(); } // device-heap
void host() { SAY("x"); free(malloc(1)); }
void mixed() {
  int *v = new int;
  each([] __device__ (int n) { free(0); }); // device-heap
}
__host__ __device__ void both() {
#ifndef __CUDA_ARCH__
  free(0);
#endif
}
__global__ void k() { both(); }
""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    ids = {rule.id for rule in RULES.values() if rule.category == "device-language"}
    assert of_rules(scan(code), ids) == wanted(code)


def test_a_hierarchy_is_one_finding_with_its_calls(scan):
    finding = only(scan(CASES["virtuals"]), "device-virtual")
    assert (set(related_lines(finding)), finding.kernels) == ({3, 6, 9}, ("main.cu::k",))


def test_printing_is_one_root_cause(scan):
    result = scan({f"{n}.cu": f'__global__ void {n}() {{ printf("x"); }}' for n in "ab"})
    assert [len(c.findings) for c in result.causes if c.rule == "device-printf"] == [2]


@pytest.mark.parametrize("word", ["ON_GPU", "AMREX_GPU_DEVICE"])
def test_a_lambda_is_device_code_through_a_macro_too(scan, word):
    def rules(specifier):
        closure = f'[=] {specifier} (int i) {{ double d = i; printf("%f", d); }}'
        code = f"#define ON_GPU __device__\nvoid run() {{ for_each(64, {closure}); }}\n"
        return {each.rule for each in scan(code).findings}

    assert rules(word) == rules("__device__") == {"device-printf", "double-arithmetic"}
