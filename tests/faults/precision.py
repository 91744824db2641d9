"""Doubles, fast math and FP8 in device code."""

from faults.routes import LONG, nested, routed


def kernel(body, before=""):
    return f"{before}\n__global__ void k@(float *v, int n) {{\n{body}\n}}\n"


def doubles(real):
    generic = "template <class T> __global__ void k@(T *v) { v[threadIdx.x] *= 2; }\n"
    configured = (
        "template <class C> __global__ void k@(void *p) {\n"
        "auto *v = (typename C::type *)p; v[threadIdx.x] *= 2; }\n"
    )

    def launched(body, before="", kernel=generic):
        return f"{kernel}{before}\nvoid run@({real} *v, float *f) {{ {body} }}\n"

    aliases = f"using r0_@ = {real};" + "".join(f"using r{n + 1}_@ = r{n}_@;" for n in range(10))
    wrappers = nested("T *v", "v", "k@<T><<<1, 64>>>(v);", "template <class T>")
    return {
        "chain of aliases": kernel("r10_@ x = v[0]; v[1] = x * x;", aliases),
        "macro": kernel("REAL@ x = v[0]; v[1] = x * x;", f"#define REAL@ {real}"),
        "traits in the kernel": kernel(
            "Traits@::type x = v[0]; v[1] = x * x;", f"struct Traits@ {{ using type = {real}; }};"
        ),
        "field": kernel("Sum@ s; s.x = v[0]; v[1] = s.x * s.x;", f"struct Sum@ {{ {real} x; }};"),
        "helper's template argument": kernel(
            f"v[0] = sq@<{real}>(v[1]);",
            "template <class T> __device__ T sq@(T x) { return x * x; }",
        ),
        "template argument": launched(f"k@<{real}><<<1, 64>>>(v);"),
        "deduced": launched("k@<<<1, 64>>>(v);"),
        "deduced from an offset": launched("k@<<<1, 64>>>(v + 4);"),
        "deduced from auto": launched("auto *p = v; k@<<<1, 64>>>(p);"),
        "deduced from a member": launched(
            "Box@ b{v}; k@<<<1, 64>>>(b.p);", f"struct Box@ {{ {real} *p; }};"
        ),
        "late launch": launched("k@<float><<<1, 64>>>(f);\n" * 30 + f"k@<{real}><<<1, 64>>>(v);"),
        "nested wrappers": launched(f"outer@<{real}>(v);", wrappers.replace("@(v)", "@<T>(v)")),
        "deducing wrapper": launched(
            "go@(v);", "template <class T> void go@(T *v) { k@<T><<<1, 64>>>(v); }"
        ),
        "traits at the launch": launched(
            "k@<Traits@::type><<<1, 64>>>(v);", f"struct Traits@ {{ using type = {real}; }};"
        ),
        "class template's argument": launched(
            f"Solver@<{real}> s; s.step(v);",
            "template <class T> struct Solver@ { void step(T *v) { k@<T><<<1, 64>>>(v); } };",
        ),
        "traits as the argument": launched(
            "k@<Config@><<<1, 64>>>(v);", f"struct Config@ {{ using type = {real}; }};", configured
        ),
        "decltype": launched(f"{real} x = 0; k@<decltype(x)><<<1, 64>>>(v);"),
        "conditional": launched(
            f"k@<std::conditional_t<sizeof(int) == 4, {real}, float>><<<1, 64>>>(v);"
        ),
    }


def literals(suffix):
    tenth = f"0.1{suffix}"
    macros = f"#define C0_@ {tenth}\n" + "".join(f"#define C{n + 1}_@ C{n}_@\n" for n in range(10))
    return {
        "direct": kernel(f"v[0] = v[1] * {tenth};"),
        "compound": kernel(f"v[0] *= -{tenth};"),
        "ternary": kernel(f"v[0] = v[1] * (n ? {tenth} : 0.2{suffix});"),
        "macro": kernel("v[0] = v[1] * C@;", f"#define C@ (2 * {tenth})"),
        "chain of macros": kernel("v[0] = v[1] * C10_@;", macros),
        "auto constant": kernel("v[0] = v[1] * c@;", f"constexpr auto c@ = {tenth};"),
        "auto local": kernel(f"const auto c = {tenth}; v[0] = v[1] * c;"),
        "macro's argument": kernel(
            f"v[0] = MUL@(v[1], {tenth});", "#define MUL@(a, b) ((a) * (b))"
        ),
        "lambda": kernel(f"auto f = [](float x) {{ return x * {tenth}; }}; v[0] = f(v[1]);"),
        "generic helper": kernel(
            f"v[0] = mul@(v[1], {tenth});",
            "template <class T> __device__ float mul@(float x, T y) { return x * y; }",
        ),
    }


def squashes(value):
    bounded = value != "v[1]"
    return routed(kernel("SETUP v[0] = tanhf(USED);"), "float", value, "__device__") | {
        "reassigned": kernel(f"float x = fminf(v[2], 9.f); x = {value}; v[0] = tanhf(x);"),
        "assigned afterwards": kernel(
            f"float x = {value}; v[0] = tanhf(x); x = {'v[2]' if bounded else 'fminf(x, 9.f)'};"
        ),
        "one branch": kernel(f"float x = {value}; if (n) x = fminf(x, 9.f); v[0] = tanhf(x);"),
    }


def encodings(limit):
    def scaled(value, before=""):
        return (
            f"{before}\n__global__ void k@(__nv_fp8_e4m3 *q, float v, int n) "
            f"{{ *q = __nv_fp8_e4m3(v / {value}); }}\n"
        )

    return {
        "direct": scaled(limit),
        "constant": scaled("kTop@", f"constexpr float kTop@ = {limit};"),
        "two constants": scaled(
            "kScale@", f"constexpr float kTop@ = {limit}; constexpr float kScale@ = kTop@;"
        ),
        "macro": scaled("TOP@", f"#define TOP@ {limit}"),
        "traits": scaled(
            "Range@::top", f"struct Range@ {{ static constexpr float top = {limit}; }};"
        ),
        "long helper": scaled(
            "top@(n)", f"__device__ float top@(int n) {{ {LONG} return {limit}; }}"
        ),
    }


FAULTS = {
    "double": ({"double-arithmetic"}, doubles("double"), doubles("float")),
    "double literal": ({"double-literal"}, literals(""), literals("f")),
    "fast math": ({"fast-math"}, squashes("v[1]"), squashes("fminf(v[1], 9.f)")),
    "FP8's limit": ({"fp8-encoding exposed=True"}, encodings("448.0f"), encodings("2.0f")),
}
