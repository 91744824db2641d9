"""The IR of one definition, and the repairs that it takes."""

import msgspec
import pytest

from cudascope.frontend import units
from cudascope.frontend.cpp import lower as lowering
from cudascope.frontend.cpp.index import index_cpp
from cudascope.frontend.cpp.lower import lower
from cudascope.model import ir, limits
from cudascope.pipeline.runtime import analysis_runtime


def code(text, name=None):
    definitions = index_cpp(text, "cuda").definitions
    with analysis_runtime():
        return lower(next(each for each in definitions if name in (None, each.name)))


def body(statements):
    return code(f"__device__ void f() {{\n{statements}\n}}")


def nodes(lowered, kind):
    return [node for node in ir.walk(*lowered.roots()) if isinstance(node, kind)]


def calls(lowered):
    return [call.name for call in nodes(lowered, ir.Call)]


def depth(root):
    level, count = [root], 0
    while level:
        level, count = [child for node in level for child in node.children() if child], count + 1
    return count


@pytest.mark.parametrize(
    "statements",
    [
        "CHECK(probe(x))\nx = 1;",
        "if (x) CHECK(probe(x))\nelse x = 1;",
        "FOR_EACH(i, n) { probe(i); }",
        "PRAGMA_UNROLL\nfor (;;) probe();",
        "if (x) PRAGMA_UNROLL for (;;) probe();",
        '_Pragma("unroll") for (;;) probe();',
        "STEP_20 STEP_20 STEP_20 STEP_20 x = probe();",
        "if CONSTEXPR_IF (N > 1) probe();",
        "auto g = [=] __host__ __device__ (int i) { probe(i); };",
        "auto g = [&] LAMBDA_SPACE (int i) FORCE_INLINE { probe(i); };",
        "float *RESTRICT p = probe(), *__restrict q;",
        "__shared__ __align__(16) char s[4]; probe(s);",
        "auto n = decltype(size(a)){} + probe();",
        "x = unsigned(probe());",
        "typename T::template U<int> u; probe(u);",
        'log("a" NAME "b" STR(x) "c"FMT, probe());',
        "SWAP(int, a, unsigned long, probe());",
        "TIMED(start(); probe(););",
        "switch (x) { case 1 ... 3: probe(); }",
        "LOCALS(int64_t, a, probe()); LOCALS(size_t, b, c);",
        "auto p = new const float *[probe()];",
        'auto s = R"(a)"; probe(s); auto t = R"(b)";',
        "REDUCE(a, +, , probe());",
        'asm volatile("mov.u32 %0, %%laneid;" : "=r"(x) :: "memory"); probe();',
        'int größe = probe("é");',
    ],
)
def test_repair_keeps_the_calls(statements):
    lowered = body(statements)
    assert lowered.unparsed == ()
    assert "probe" in calls(lowered)


def test_a_macro_that_is_a_statement_stays_in_the_ir():
    lowered = body("x = 1;\nSYNC_BLOCK\nx += 2;")
    assert [type(item) for item in lowered.body.items] == [ir.Assign, ir.Name, ir.Assign]


def test_a_macro_that_is_a_value_stays_in_its_list():
    (decl,) = nodes(body("int a[] = {\n  FIRST\n};"), ir.Decl)
    assert [item.id for item in decl.value.items] == ["FIRST"]


def test_a_macro_before_a_declaration_is_kept_as_a_word():
    (decl,) = nodes(body("SHARED_MEM float tile[32];"), ir.Decl)
    assert (decl.name, decl.type.name.id, decl.type.words) == ("tile", "float", ("SHARED_MEM",))


def test_another_project_s_empty_macro_erases_no_type():
    (decl,) = nodes(code("#define DOUBLE\nvoid f() { DOUBLE x = 1; }", "f"), ir.Decl)
    assert decl.type.name.id == "DOUBLE"


@pytest.mark.parametrize(
    "launch", ["k<<<g, b>>>(x);", "k << <g, b >> > (x);", "n::k<V<int>><<<g, (b >> 1)>>>(x);"]
)
def test_launches(launch):
    (found,) = nodes(body(launch), ir.Launch)
    assert (found.callee.id, len(found.config), len(found.args)) == ("k", 2, 1)


def test_assembly_is_the_same_with_and_without_the_parser():
    text = """void f(int x) {
        puts("asm(no)");
        asm volatile("{ mov.u32 %0, (a:b);" "}" : "=r"(x) : "r"(g(h(x))), "n"(1));
        if (x) __asm__("exit;");
    }"""
    (definition,) = index_cpp(text, "cuda").definitions
    found = units.assembly_of(definition, "cuda")
    assert [each.template for each in found] == ["{ mov.u32 %0, (a:b);}", "exit;"]
    assert msgspec.msgpack.encode(found) == msgspec.msgpack.encode(nodes(code(text), ir.Asm))


def test_spans_count_characters_of_the_source():
    text = '/* é 漢 */ void f() { g("ü", wanted); }'
    (name,) = [node for node in nodes(code(text), ir.Name) if node.id == "wanted"]
    assert text[name.at : name.end] == "wanted"


def test_references_and_unnamed_defaults():
    lowered = code("void f(std::array<int, 2> &a, float (&b)[4], Tag = {}, T* = nullptr) {}")
    assert lowered.unparsed == ()
    assert [param.name for param in lowered.params] == ["a", "b", "", ""]
    assert [param.value is not None for param in lowered.params] == [False, False, True, True]


@pytest.mark.parametrize(
    "params",
    [
        "const float *__restrict__ a, T const& b, int **c, const size_t n",
        "int a, unsigned b, int c",
        "int a, int b[4], float c = 1",
        "T, struct S, const T, T const",
        "void",
    ],
)
def test_plain_parameters_are_what_the_parser_gives(params, monkeypatch):
    text = f"void f({params}) {{ g(); }}"
    quick = msgspec.msgpack.encode(code(text))
    monkeypatch.setattr(lowering, "plain_parameters", lambda text, opening, base: ([], opening))
    assert quick == msgspec.msgpack.encode(code(text))


def test_a_variable_with_arguments_is_no_prototype():
    (decl,) = nodes(body("dim3 grid(a, b);"), ir.Decl)
    assert [item.id for item in decl.value.items] == ["a", "b"]


def test_a_launch_in_a_macro():
    lowered = code("#define RUN(k, n) \\\n  k##_kernel<<<n, 32>>>(x); \\\n  sync()")
    assert nodes(lowered, ir.Launch)[0].callee.id == "k##_kernel"
    assert calls(lowered) == ["sync"]


@pytest.mark.parametrize(
    "statements",
    [
        "if (x) {}" + " else if (x) probe();" * 1000,
        "x = 0" + " + probe()" * 1000 + ";",
        "x = " + "x ? probe() : " * 1000 + "0;",
        "a" + ".probe()" * 1000 + ";",
    ],
    ids=["else-if", "sum", "choice", "members"],
)
def test_a_long_chain_is_read_whole_into_shallow_ir(statements):
    lowered = body(statements)
    assert lowered.unparsed == ()
    assert calls(lowered) == ["probe"] * 1000
    assert depth(lowered.body) < 2 * limits.NESTING


def test_one_of_many_declarators():
    text = "constexpr int " + ", ".join(f"v{i} = {i}" for i in range(100)) + ";"
    for number in (0, 32, 99):
        (decl,) = nodes(code(text, f"v{number}"), ir.Decl)
        assert (decl.name, decl.type.name.id, decl.value.value) == (f"v{number}", "int", number)


def test_text_that_does_not_parse_is_marked_and_the_rest_is_read():
    lowered = body("before();\nint = @ ) 3;\nafter();")
    assert lowered.unparsed
    assert {"before", "after"} <= set(calls(lowered))


def test_a_fault_in_lowering_costs_one_definition(scan, monkeypatch):
    def faulty(definition):
        return 1 / 0 if definition.name == "unlucky" else lower(definition)

    monkeypatch.setattr(lowering, "lower", faulty)
    text = "".join(
        f"__global__ void {name}(int *p) {{ *p = __shfl_down_sync(~0u, *p, 1); }}\n"
        for name in ("unlucky", "lucky")
    )
    assessment = scan(text, jobs=1)
    assert assessment.summary.kernel_count == 2
    assert [(spot.kind, spot.line) for spot in assessment.coverage.blind_spots] == [("unparsed", 1)]
    assert 2 in {finding.location.line for finding in assessment.findings}


def test_ir_is_the_same_ahead_and_on_demand():
    text = "__global__ void k(int *p) { int a, b; p[threadIdx.x] = a; }"
    (ahead,) = units.index_text(text, "cuda").definitions
    assert ahead.code
    late = units.code_of(msgspec.structs.replace(ahead, code=b""))
    assert msgspec.msgpack.encode(late) == ahead.code
    every = list(ir.walk(*late.roots()))
    assert len(set(every)) == len(every)
