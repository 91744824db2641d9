"""What the index finds in one C++ text."""

import pytest

from cudascope.frontend import lines
from cudascope.frontend.cpp.index import index_cpp
from cudascope.frontend.cpp.mentions import mentions
from cudascope.model.index import Kind

KERNEL = "__global__ void live(int *p) { *p = 1; }\n"


def found(text, *kinds):
    definitions = index_cpp(text, "cuda").definitions
    return [
        f"{each.scope}::{each.name}" if each.scope else each.name
        for each in definitions
        if each.kind in (kinds or (Kind.FUNCTION,))
    ]


def gaps(text):
    return [note.value for note in index_cpp(text, "cuda").notes if note.kind == "gap"]


@pytest.mark.parametrize(
    "before",
    [
        "// __global__ void dead() {}\n",
        "// runs on \\\n__global__ void dead() {}\n",
        "/* __global__ void dead() {} */",
        "/*/ __global__ void dead() {} */",
        'auto s = "__global__ void dead() {}";',
        'auto s = "\\" __global__ void dead() {}";',
        'auto s = R"x( )" __global__ void dead() {} )x";',
        'auto s = "/*";',
        "char a = '\"', b = '{', c = '\\'';",
        "char c = u8'{'; void (*f)() = [] { switch (c) { case'{':; } };",
        "int n = 1'000'000; int m = 0xff'ff;",
        "#if 0\n__global__ void dead() {\n#endif\n",
        "#if 1\n#else\n__global__ void dead() {}\n#endif\n",
        "#if 0\ndon't\n#endif\n",
        "#error can't (go on\n",
        "DECLARE_THING(a, b)\n",
        "template __global__ void other<int>(int *);",
        'extern "C" ',
    ],
)
def test_what_stands_before_a_kernel_neither_counts_nor_hides_it(before):
    assert found(before + KERNEL) == ["live"]
    assert gaps(before + KERNEL) == []


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("UNKNOWN_EXPORT __global__ void k() {}", "k"),
        ("__global__ void __launch_bounds__(128, 2) k(int n) {}", "k"),
        ("__global__ BOUNDS(N * 2) void k(int n) {}", "k"),
        ("__global__ void BOUNDS(128) k(int n) {}", "k"),
        ("template <int N = (1 > 2), class T = V<int>> __global__ void k(T t) {}", "k"),
        ("[[deprecated]] __attribute__((global)) void k() {}", "k"),
        ("namespace a::b { namespace { void f() {} } }", "a::b::f"),
        ("template <class T> auto S<T>::get() const -> std::pair<T, T> {}", "S::get"),
        ("struct S { S() : a{1}, b(2) {} };", "S::S"),
        ("struct S { public: ~S() {} };", "S::~S"),
        ("struct S { bool operator<(S o) const {} };", "S::operator<"),
        ("struct __align__(16) S : B<int> { void operator()(int) {} };", "S::operator()"),
        ("struct P make() {}", "make"),
        ("void f() const LOCKED(m) {}", "f"),
        ("void größe() {}", "größe"),
    ],
)
def test_the_name_of_a_function(text, name):
    assert found(text) == [name]


@pytest.mark.parametrize("continuation", ["\\\n", "\\ \n", "\\\n\\\n"])
def test_a_continuation_may_stand_anywhere_in_a_kernel(continuation):
    for at in range(len(KERNEL)):
        text = KERNEL[:at] + continuation + KERNEL[at:]
        (kernel,) = index_cpp(text, "cuda").definitions
        assert (kernel.name, kernel.header) == ("live", "__global__ void")
        assert len(kernel.text) == kernel.end - kernel.start
        assert gaps(text) == []


def test_a_continuation_inside_the_words_of_a_directive():
    (macro,) = index_cpp("#def\\\nine TW\\\nI\\\nCE(x) x + \\\nx\n", "cuda").definitions
    assert (macro.name, macro.header, macro.text.split()) == ("TWICE", "(x)", ["x", "+", "x"])


def test_a_continuation_joins_no_words_in_a_comment_or_a_string():
    text = '// a\\\nb\nauto s = "c\\\nd";'
    (variable,) = index_cpp(text, "cuda").definitions
    assert variable.text == 'auto s = "c\\\nd"'


def test_a_kernel_with_split_words_is_assessed(scan):
    text = "__glo\\\nbal__ void k(int *p) { *p = __shfl_do\\\nwn_sync(~0u, *p, 1); }\n"
    split, whole = scan(text), scan(text.replace("\\\n", ""))
    assert [kernel.name for kernel in split.kernels] == ["k"]
    assert [each.rule for each in split.findings] == [each.rule for each in whole.findings] != []


@pytest.mark.parametrize(
    ("text", "kind", "names"),
    [
        ("constexpr int a = f(1, 2), b = 3;", Kind.CONSTANT, ["a", "b"]),
        ("enum { A = 1 << 2, B };", Kind.CONSTANT, ["A", "B"]),
        ("enum class E : int { A };", Kind.CONSTANT, ["E::A"]),
        ("__constant__ const float w[2] = {1, 2};", Kind.VARIABLE, ["w"]),
        ("struct S { int a : 3, *b; } s;", Kind.VARIABLE, ["S::a", "S::b", "s"]),
        ("void (*hook)(int);", Kind.VARIABLE, ["hook"]),
        ("typedef void (CUDART_CB *Done)(int);", Kind.ALIAS, ["Done"]),
        ("int apply(Real *x);", Kind.PROTOTYPE, ["apply"]),
        ("typedef struct { int a; } P, *Q;", Kind.ALIAS, ["Q"]),
        ("using R = cub::WarpReduce<int>; typedef int I;", Kind.ALIAS, ["R", "I"]),
        ("__global__ void k(int *);", Kind.PROTOTYPE, ["k"]),
        ("#define A 1\n  #  define B(x) \\\n x\n", Kind.MACRO, ["A", "B"]),
    ],
)
def test_other_definitions(text, kind, names):
    assert found(text, kind) == names


def test_a_long_comment_before_a_definition_counts_towards_no_limit():
    comment = "// words\n" * 200_000
    text = f"{comment}constexpr int n = 32;{comment}{KERNEL}"
    assert found(text, Kind.CONSTANT, Kind.FUNCTION) == ["n", "live"]
    assert gaps(text) == []


def test_every_balanced_branch_is_kept():
    text = "#if A\nvoid a() {}\n#elif B\nvoid b() {}\n#else\nvoid c() {}\n#endif\n"
    assert found(text) == ["a", "b", "c"]


def test_branches_that_split_a_header_or_braces():
    header = "#ifdef A\nvoid f(int a) {\n#else\nvoid f(long a) {\n#endif\n}\n"
    loop = "void g() {\n#if A\nfor (;;) {\n#else\nwhile (1) {\n#endif\n}\n}\n"
    assert found(header + KERNEL) == ["f", "f", "live"]
    assert found(loop + KERNEL) == ["g", "g", "live"]
    assert gaps(header + loop) == []


def test_a_macro_that_opens_a_namespace_and_a_kernel_declared_in_a_function():
    text = "NAMESPACE(ops) {\n" + KERNEL + "}\nTEST(a, b) { __global__ void other(); }"
    assert found(text) == ["live", "TEST"]
    assert gaps(text) == []


def test_a_kernel_that_cannot_be_read_is_a_gap():
    assert gaps("__global__ void (k)(int *p) {}") == [
        "a `__global__` here couldn't be read as a kernel"
    ]


def test_an_unclosed_function_costs_no_later_kernel():
    text = "void f() { if (x) {\n}\n" + KERNEL + "}"
    assert found(text) == ["f", "live"]
    assert gaps(text) == ["a `{` is never closed"]


def test_prose_about_kernels_is_no_gap():
    assert (
        gaps('void f() { puts("declare it as __global__ void k(int *)"); if (x) { g(); } }') == []
    )


def test_includes():
    unit = index_cpp('#include <a/b.h>\n# include "c\\d.h" // e\n// #include "f.h"\n', "cpp")
    assert [(each.path, each.quoted) for each in unit.includes] == [
        ("a/b.h", False),
        ("c/d.h", True),
    ]


def test_lines_of_code_and_of_cuda():
    text = "// cudaFree\n\nint mycudaFree;\nvoid f() {\n  cudaFree(p);\n  k<<<1, 1>>>();\n}\n"
    unit = index_cpp(text, "cuda")
    assert unit.code_lines == 5
    assert list(lines.unpack(unit.cuda_lines)) == [5, 6]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("return a + a * 32;", "a 32"),
        ("p->x + q.y (1)", "p .x q .y( 1"),
        ("cub :: Scan<T>::\n  Storage", "cub::Scan( T ::Storage"),
        ("k<< <g, b>> >(x)", "k <<< g b x"),
        ("a<<b; c<=d; e ? f :g", "a b c d e f g"),
        ("Args... args", "Args args"),
    ],
)
def test_mentions(code, expected):
    assert mentions(code) == expected
