"""Ways for a value to get from where it is written to where a kernel uses it.

Each has the definitions before the kernel, the statements before the use, and the expression at
the use. `TYPE` and `VALUE` stand for the value. `@` makes a name unique, so that many inputs can
share one scan.
"""

from typing import NamedTuple


class Carrier(NamedTuple):
    before: str
    setup: str
    value: str
    head: str = "__global__ void k@(int *v)"
    host: str = "void run@(int *v) { k@<<<2, 256>>>(v); }"


BOX = "struct Box@ { TYPE w; };"
PADDING = "assert(x == x);\n" * 40

#: These carry any value.
DYNAMIC = {
    "direct": Carrier("", "", "VALUE"),
    "assignment": Carrier("", "TYPE w; w = VALUE;", "w"),
    "reassignment": Carrier("", "TYPE w = 7; w = VALUE;", "w"),
    "chained assignment": Carrier("", "TYPE w, x; w = x = VALUE;", "w"),
    "two declarators": Carrier("", "TYPE x = VALUE, w = x;", "w"),
    "braces": Carrier("", "TYPE w{VALUE};", "w"),
    "parentheses": Carrier("", "TYPE w(VALUE);", "w"),
    "auto": Carrier("", "const auto w = VALUE;", "w"),
    "decltype": Carrier("", "TYPE x = 0; decltype(x) w = VALUE;", "w"),
    "typedef": Carrier("typedef TYPE word@;", "word@ w = VALUE;", "w"),
    "casts": Carrier("using word@ = TYPE;", "", "static_cast<TYPE>((TYPE)word@(VALUE))"),
    "comma": Carrier("", "TYPE w, x; x = VALUE, w = x;", "w"),
    "added to zero": Carrier("", "TYPE w = 0; w += VALUE;", "w"),
    "or with zero": Carrier("", "TYPE w = 0; w |= VALUE;", "w"),
    "both branches": Carrier("", "TYPE w; if (v[9]) w = VALUE; else w = VALUE;", "w"),
    "known choice": Carrier("", "TYPE w = sizeof(int) == 4 ? VALUE : 7;", "w"),
    "inner scope": Carrier("", "TYPE w = VALUE; { TYPE w = 7; v[8] = w; }", "w"),
    "reference": Carrier("", "TYPE w; TYPE &r = w; r = VALUE;", "w"),
    "pointer": Carrier("", "TYPE w; TYPE *p = &w; *p = VALUE;", "w"),
    "indexed pointer": Carrier("", "TYPE w; TYPE *p = &w; p[0] = VALUE;", "w"),
    "array": Carrier("", "TYPE w[2] = {7, VALUE};", "w[1]"),
    "array stores": Carrier("", "TYPE w[2]; w[0] = VALUE; w[1] = 7;", "w[0]"),
    "helper with a reserved name": Carrier(
        "__device__ TYPE __same@(TYPE x) { return x; }", "", "__same@(VALUE)"
    ),
    "pair": Carrier("", "auto p = thrust::make_pair(7, VALUE);", "p.second"),
    "declared pair": Carrier("", "thrust::pair<TYPE, int> p(VALUE, 7);", "p.first"),
    "tuple": Carrier("", "auto t = std::make_tuple(7, VALUE, 9);", "std::get<1>(t)"),
    "tie": Carrier("", "TYPE w = 7, x; std::tie(w, x) = std::make_tuple(VALUE, 9);", "w"),
    "swap": Carrier("", "TYPE w = 7, x = VALUE; std::swap(w, x);", "w"),
    "exchange": Carrier("", "TYPE w = 7; v[8] = std::exchange(w, VALUE);", "w"),
    "default in a declaration": Carrier(
        "__device__ TYPE same@(TYPE x = VALUE);\n__device__ TYPE same@(TYPE x) { return x; }",
        "",
        "same@()",
    ),
    "virtual function": Carrier(
        "struct Base@ { __device__ virtual TYPE w() const { return 7; } };\n"
        "struct Own@ : Base@ { __device__ TYPE w() const override { return VALUE; } };\n"
        "__device__ TYPE get@(const Base@ &b) { return b.w(); }",
        "Own@ own;",
        "get@(own)",
    ),
    "out pointer": Carrier(
        "__device__ void get@(TYPE *x) { *x = VALUE; }", "TYPE w; get@(&w);", "w"
    ),
    "out reference": Carrier(
        "__device__ void get@(TYPE &x) { x = VALUE; }", "TYPE w; get@(w);", "w"
    ),
    "out parameter twice": Carrier(
        "__device__ void get@(TYPE *x) { *x = VALUE; }\n"
        "__device__ void via@(TYPE &x) { get@(&x); }",
        "TYPE x, w; via@(x); via@(w);",
        "w",
    ),
    "long helper": Carrier(
        f"__device__ TYPE same@(TYPE x) {{ {PADDING} return x; }}", "", "same@(VALUE)"
    ),
    "nested helpers": Carrier(
        "__device__ TYPE f0_@() { return VALUE; }\n"
        + "".join(f"__device__ TYPE f{n + 1}_@() {{ return f{n}_@(); }}\n" for n in range(12)),
        "",
        "f12_@()",
    ),
    "declared helper": Carrier(
        "__device__ TYPE get@();", "", "get@()", host="__device__ TYPE get@() { return VALUE; }"
    ),
    "returned reference": Carrier(
        "__device__ TYPE &at@(TYPE &x) { return x; }", "TYPE w = 7; at@(w) = VALUE;", "w"
    ),
    "overload": Carrier(
        "__device__ TYPE get@(float) { return 7; }\n__device__ TYPE get@(int) { return VALUE; }",
        "",
        "get@(1)",
    ),
    "generic helper": Carrier(
        "template <class T> __device__ auto same@(const T &x) { return x; }", "", "same@(VALUE)"
    ),
    "namespace": Carrier(
        "namespace a@ { namespace b { __device__ TYPE get() { return VALUE; } } }",
        "namespace c = a@::b;",
        "c::get()",
    ),
    "function pointer": Carrier(
        "__device__ TYPE get@() { return VALUE; }", "TYPE (*f)() = &get@;", "(*f)()"
    ),
    "macro": Carrier("#define SAME@(x) (x)\n#define GET@ SAME@(VALUE)", "", "GET@"),
    "declaring macro": Carrier("#define LET@(name) TYPE name = VALUE", "LET@(w);", "w"),
    "lambda": Carrier("", "auto get = [] { return VALUE; };", "get()"),
    "lambda called at once": Carrier("", "TYPE w = [&]() -> TYPE { return VALUE; }();", "w"),
    "lambda that sets": Carrier("", "TYPE w; auto set = [&] { w = VALUE; }; set();", "w"),
    "capture by value": Carrier(
        "", "TYPE w = VALUE; auto get = [=] { return w; }; w = 7;", "get()"
    ),
    "capture with a value": Carrier("", "auto get = [w = VALUE] { return w; };", "get()"),
    "lambda as argument": Carrier(
        "template <class F> __device__ TYPE call@(F f) { return f(); }",
        "",
        "call@([] { return VALUE; })",
    ),
    "member": Carrier(BOX, "Box@ b; b.w = VALUE;", "b.w"),
    "aggregate": Carrier(BOX, "Box@ b = {VALUE};", "b.w"),
    "designator": Carrier(BOX, "Box@ b{.w = VALUE};", "b.w"),
    "temporary": Carrier(BOX, "", "Box@{VALUE}.w"),
    "copied object": Carrier(BOX, "Box@ a{VALUE}; Box@ b = a; a.w = 7;", "b.w"),
    "local class": Carrier("", "struct { TYPE w; } b; b.w = VALUE;", "b.w"),
    "returned object": Carrier(BOX + "__device__ Box@ get@() { return {VALUE}; }", "", "get@().w"),
    "structured binding": Carrier(
        "struct Two@ { int x; TYPE w; };", "auto [x, w] = Two@{7, VALUE};", "w"
    ),
    "member by pointer": Carrier(
        BOX + "__device__ void set@(Box@ *b) { b->w = VALUE; }", "Box@ b; set@(&b);", "b.w"
    ),
    "nested member": Carrier(
        BOX + "struct Out@ { Box@ in; };", "Out@ b; b.in.w = VALUE;", "b.in.w"
    ),
    "default member": Carrier("struct Box@ { TYPE w = VALUE; };", "Box@ b;", "b.w"),
    "constructor body": Carrier(
        "struct Box@ { TYPE w; __device__ Box@() { this->w = VALUE; } };", "Box@ b;", "b.w"
    ),
    "initialiser list": Carrier(
        "struct Box@ { TYPE w; __device__ Box@(TYPE w) : w(w) {} };", "Box@ b(VALUE);", "b.w"
    ),
    "constructor outside": Carrier(
        "struct Box@ { TYPE w; __device__ Box@(); };\n__device__ Box@::Box@() : w{VALUE} {}",
        "Box@ b;",
        "b.w",
    ),
    "constructor of a base": Carrier(
        "struct Base@ { TYPE w; __device__ Base@(TYPE x) : w(x) {} };\n"
        "struct Box@ : Base@ { __device__ Box@() : Base@(VALUE) {} };",
        "Box@ b;",
        "b.w",
    ),
    "constructor of a member": Carrier(
        "struct In@ { TYPE w; __device__ In@(int, TYPE x) : w(x) {} };\n"
        "struct Box@ { In@ in; __device__ Box@() : in(7, VALUE) {} };",
        "Box@ b;",
        "b.in.w",
    ),
    "default constructor of a base": Carrier(
        "struct Base@ { TYPE w; __device__ Base@() : w(VALUE) {} };\nstruct Box@ : Base@ {};",
        "Box@ b;",
        "b.w",
    ),
    "accessor of two objects": Carrier(
        "struct Box@ { TYPE w = 7; __device__ TYPE *at() { return &w; } };",
        "Box@ a, b; a.at(); *b.at() = VALUE;",
        "b.w",
    ),
    "skipped operand": Carrier("", "TYPE w = VALUE; sizeof(int) == 8 && (w = 7);", "w"),
    "reference member": Carrier(
        "struct To@ { TYPE &x; __device__ To@(TYPE &x) : x(x) {}\n"
        "__device__ void set(TYPE y) { x = y; } };",
        "TYPE w = 7; To@ to(w); to.set(VALUE);",
        "w",
    ),
    "setter and getter": Carrier(
        "class Box@ { TYPE w; public: __device__ void set(TYPE x) { w = x; }\n"
        "__device__ TYPE get() const { return w; } };",
        "Box@ b; b.set(VALUE);",
        "b.get()",
    ),
    "functor": Carrier(
        "struct Get@ { __device__ TYPE operator()() const { return VALUE; } };", "", "Get@()()"
    ),
    "subscript operator": Carrier(
        "struct Get@ { __device__ TYPE operator[](int) const { return VALUE; } };",
        "Get@ g;",
        "g[0]",
    ),
    "object of a template's type": Carrier(
        "struct Get@ { __device__ TYPE get() const { return VALUE; } };",
        "G g;",
        "g.get()",
        "template <class G> __global__ void k@(int *v)",
        "void run@(int *v) { k@<Get@><<<2, 256>>>(v); }",
    ),
    "functor from the host": Carrier(
        "struct Get@ { __device__ TYPE operator()() const { return VALUE; } };",
        "",
        "g()",
        "template <class G> __global__ void k@(int *v, G g)",
        "void run@(int *v) { k@<<<2, 256>>>(v, Get@{}); }",
    ),
    "lambda from the host": Carrier(
        "",
        "",
        "g()",
        "template <class G> __global__ void k@(int *v, G g)",
        "void run@(int *v) { k@<<<2, 256>>>(v, [] __device__ () { return VALUE; }); }",
    ),
}


def _template(host, before=""):
    return Carrier(before, "", "W", "template <TYPE W> __global__ void k@(int *v)", host)


def _argument(host, before=""):
    return Carrier(before, "", "w", "__global__ void k@(int *v, TYPE w)", host)


def _member(body, before=BOX):
    host = f"void run@(int *v) {{ {body} k@<<<2, 256>>>(v, b); }}"
    return Carrier(before, "", "b.w", "__global__ void k@(int *v, Box@ b)", host)


#: These carry a constant.
STATIC = {
    "constant": Carrier("static constexpr TYPE kW@ = VALUE;", "", "kW@"),
    "static that isn't const": Carrier("", "static TYPE w = VALUE;", "w"),
    "member defined outside": Carrier(
        "struct Box@ { static const TYPE w@; };\nconst TYPE Box@::w@ = VALUE;", "", "Box@::w@"
    ),
    "object from `new`": Carrier(
        "",
        "",
        "w",
        "__global__ void k@(int *v, TYPE w)",
        "struct Host@ { TYPE w; Host@(TYPE x) : w(x) {}\n"
        "  void go(int *v) { k@<<<2, 256>>>(v, w); } };\n"
        "void run@(int *v) { auto *h = new Host@(VALUE); h->go(v); }",
    ),
    "object with an owner": Carrier(
        "",
        "",
        "w",
        "__global__ void k@(int *v, TYPE w)",
        "struct Host@ { TYPE w; Host@(TYPE x) : w(x) {} };\n"
        "void run@(int *v) { auto h = std::make_unique<Host@>(VALUE); k@<<<2, 256>>>(v, h->w); }",
    ),
    "list on the host": Carrier(
        "",
        "",
        "w",
        "__global__ void k@(int *v, TYPE w)",
        "void run@(int *v) { for (TYPE w : {VALUE}) k@<<<2, 256>>>(v, w); }",
    ),
    "static local": Carrier("", "static const TYPE w = VALUE;", "w"),
    "constant memory": Carrier("__constant__ const TYPE kW@ = VALUE;", "", "kW@"),
    "enum": Carrier("enum : TYPE { kOther@ = 7, kW@ = VALUE };", "", "kW@"),
    "enum class": Carrier("enum class E@ : TYPE { w = VALUE };", "", "(TYPE)E@::w"),
    "local enum": Carrier("", "enum : TYPE { w = VALUE };", "w"),
    "constant table": Carrier("constexpr TYPE kW@[] = {7, VALUE};", "", "kW@[1]"),
    "constant object": Carrier(BOX + "constexpr Box@ kBox@{VALUE};", "", "kBox@.w"),
    "default argument": Carrier("__device__ TYPE get@(TYPE x = VALUE) { return x; }", "", "get@()"),
    "default template argument": Carrier(
        "template <TYPE W = VALUE> __device__ TYPE get@() { return W; }", "", "get@()"
    ),
    "variable template": Carrier(
        "template <class T> constexpr TYPE kW@ = VALUE;", "", "kW@<float>"
    ),
    "integral constant": Carrier(
        "using W@ = std::integral_constant<TYPE, VALUE>;", "", "W@::value"
    ),
    "specialised trait": Carrier(
        "template <class T> struct Of@ { static constexpr TYPE w = 7; };\n"
        "template <> struct Of@<float> { static constexpr TYPE w = VALUE; };",
        "",
        "Of@<float>::w",
    ),
    "partly specialised trait": Carrier(
        "template <class T> struct Of@ { static constexpr TYPE w = 7; };\n"
        "template <class T> struct Of@<T *> { static constexpr TYPE w = VALUE; };",
        "",
        "Of@<float *>::w",
    ),
    "inherited trait": Carrier(
        "template <TYPE W> struct Base@ { static const TYPE w = W; };\n"
        "struct Of@ : Base@<VALUE> {};",
        "",
        "Of@::w",
    ),
    "conditional type": Carrier(
        "struct A@ { static const TYPE w = VALUE; };\nstruct B@ { static const TYPE w = 7; };",
        "using C = std::conditional_t<sizeof(int) == 4, A@, B@>;",
        "C::w",
    ),
    "test of a type": Carrier("", "TYPE w = std::is_same<float, double>::value ? 7 : VALUE;", "w"),
    "specialised function": Carrier(
        "template <class T> __device__ TYPE get@() { return 7; }\n"
        "template <> __device__ TYPE get@<int>() { return VALUE; }",
        "",
        "get@<int>()",
    ),
    "trait of the launch": Carrier(
        "struct In@ { enum : TYPE { w = VALUE }; };\nstruct Of@ { using In = In@; };",
        "using In = typename C::In;",
        "In::w",
        "template <class C> __global__ void k@(int *v)",
        "void run@(int *v) { k@<Of@><<<2, 256>>>(v); }",
    ),
    "template argument": _template("void run@(int *v) { k@<VALUE><<<2, 256>>>(v); }"),
    "template wrappers": _template(
        "template <TYPE W> void a@(int *v) { k@<W><<<2, 256>>>(v); }\n"
        "template <TYPE W> void b@(int *v) { a@<W>(v); }\nvoid run@(int *v) { b@<VALUE>(v); }"
    ),
    "method of a template": _template(
        "template <TYPE W> struct Go@ { void go(int *v) { k@<W><<<2, 256>>>(v); } };\n"
        "void run@(int *v) { Go@<VALUE> g; g.go(v); }"
    ),
    "dispatch macro": _template(
        "#define CASE@(n, w) case n: k@<w><<<2, 256>>>(v); break;\n"
        "void run@(int *v, int n) { switch (n) { CASE@(1, VALUE) default: break; } }"
    ),
    "dispatch to a lambda": _template(
        "#define WITH@(name, ...) [&] { constexpr TYPE name = VALUE; return __VA_ARGS__(); }()\n"
        "void run@(int *v) { WITH@(kW, [&] { k@<kW><<<2, 256>>>(v); }); }"
    ),
    "recursive dispatch": _template(
        "template <int N> void go@(int *v) {\n"
        "if constexpr (N < 3) go@<N + 1>(v); else k@<N == 3 ? VALUE : 7><<<2, 256>>>(v); }\n"
        "void run@(int *v) { go@<0>(v); }"
    ),
    "template as an argument": Carrier(
        "template <TYPE W> struct Of@ { static const TYPE w = W; };",
        "",
        "C<VALUE>::w",
        "template <template <TYPE> class C> __global__ void k@(int *v)",
        "void run@(int *v) { k@<Of@><<<2, 256>>>(v); }",
    ),
    "generic lambda": _template(
        "void run@(int *v) { auto go = [&](auto w) { k@<decltype(w)::value><<<2, 256>>>(v); };\n"
        "go(std::integral_constant<TYPE, VALUE>{}); }"
    ),
    "kernel pointer": _template("void run@(int *v) { auto f = k@<VALUE>; f<<<2, 256>>>(v); }"),
    "kernel as argument": _template(
        "template <class K, class... A> void go@(K f, A... a) { f<<<2, 256>>>(a...); }\n"
        "void run@(int *v) { go@(k@<VALUE>, v); }"
    ),
    "table of kernels": _template(
        "void run@(int *v, int n) { void (*f[])(int *) = {k@<VALUE>}; f[n]<<<2, 256>>>(v); }"
    ),
    "launch API": _template(
        "void run@(int *v) { void *a[] = {&v};\n"
        "cudaLaunchKernel((void *)k@<VALUE>, dim3(2), dim3(256), a, 0, 0); }"
    ),
    "kernel argument": _argument("void run@(int *v) { k@<<<2, 256>>>(v, VALUE); }"),
    "argument of wrappers": _argument(
        "void a@(int *v, TYPE w) { k@<<<2, 256>>>(v, w); }\n"
        "void b@(int *v, TYPE w) { a@(v, w); }\nvoid run@(int *v) { b@(v, VALUE); }"
    ),
    "out parameter on the host": _argument(
        "void get@(TYPE &x) { x = VALUE; }\n"
        "void run@(int *v) { TYPE w; get@(w); k@<<<2, 256>>>(v, w); }"
    ),
    "array of arguments": _argument(
        "void run@(int *v) { TYPE w = VALUE; void *a[] = {&v, (void *)&w};\n"
        "cudaLaunchCooperativeKernel((void *)k@, 2, 256, a); }"
    ),
    "launch with a config": _argument(
        "void run@(int *v) { cudaLaunchConfig_t c = {}; c.gridDim = 2; c.blockDim = 256;\n"
        "cudaLaunchKernelEx(&c, k@, v, VALUE); }"
    ),
    "member set on the host": _member("Box@ b; b.w = VALUE;"),
    "member built on the host": _member("Box@ b;", "struct Box@ { TYPE w; Box@() : w(VALUE) {} };"),
    "member set by a host helper": _member(
        "Box@ b; set@(&b);", BOX + "void set@(Box@ *b) { b->w = VALUE; }"
    ),
}


def carried(carrier, type, value, use):
    """A source in which `use` gets the value in place of its `USED`."""
    body = f"{carrier.setup}\n{use.replace('USED', carrier.value)}"
    code = f"{carrier.before}\n{carrier.head} {{\n{body}\n}}\n{carrier.host}\n"
    return code.replace("TYPE", type).replace("VALUE", value)


def findings_in_each(scan, sources, **options):
    """Scans named sources together, and gives the findings of each."""
    files = {f"{n}.cu": code.replace("@", str(n)) for n, code in enumerate(sources.values())}
    found = {file: [] for file in files}
    for finding in scan(files, all=True, **options).findings:
        found[finding.location.file].append(finding)
    return dict(zip(sources, found.values(), strict=True))


def rules_in_each(scan, sources, **options):
    """The ids of the rules that fire in each source."""
    found = findings_in_each(scan, sources, **options)
    return {name: {each.rule for each in findings} for name, findings in found.items()}


def labelled(scan, labels, sources):
    """The sources that have a finding with one of the labels: `RULE`, or `RULE FACT=VALUE`."""

    def has_label(finding):
        facts = (f"{finding.rule} {fact}={value}" for fact, value in finding.facts.items())
        return not labels.isdisjoint([finding.rule, *facts])

    found = findings_in_each(scan, sources)
    return [name for name, findings in found.items() if any(map(has_label, findings))]
