"""A launch gets the size that the host code leaves, and runs if the host code gets to it."""

import pytest
from spellings import rules_in_each

KERNEL = "__global__ void k@(int *v) { v[0] = 1; }\n"
TUNED = """struct Host@ {
  int t = 4096;
  void tune() { t = 256; }
  void go(int *v) { %s k@<<<1, t>>>(v); }
};"""
CALLED = "void go@(int *v, int t, int limit) { %s k@<<<1, t>>>(v); }"
RUN = "\nvoid run@(int *v, int limit) { %s; }"

TOO_LARGE = {
    "a member": TUNED % "" + RUN % "Host@().go(v)",
    "a `catch` that returns": CALLED % "try { f(); } catch (const Error &e) { return; }",
    "a `catch` that throws": CALLED % "try { f(); } catch (...) { t = 256; throw; }",
    "another test that exits": CALLED % "if (limit < 0) exit(1);",
}
SMALL_ENOUGH = {
    "a method sets the member": TUNED % "tune();" + RUN % "Host@ h; h.go(v)",
    "a pointer": CALLED % "int *p; p = &t; *p = 256;",
    "a clamp": CALLED % "if (t > limit) t = limit;",
    "a `throw`": CALLED % "if (t > 1024) throw Error();",
    "an `exit`": CALLED % 'if (t > 1024) { puts("too large"); exit(1); }',
}


def test_only_a_block_that_stays_too_large_is_found(scan):
    sources = {
        name: KERNEL + code + (RUN % "go@(v, 4096, limit)" if "go@" in code else "")
        for name, code in (TOO_LARGE | SMALL_ENOUGH).items()
    }
    found = rules_in_each(scan, sources)
    assert {name for name, rules in found.items() if "block-size" in rules} == set(TOO_LARGE)


@pytest.mark.parametrize("size", ["2048", "big ? 2048 : 256"])
@pytest.mark.parametrize(("limit", "is_found"), [(512, False), (4096, True)])
def test_a_return_keeps_a_size_from_its_launch(scan, size, limit, is_found):
    result = scan(f"""__global__ void k(int *v) {{ v[threadIdx.x] = 0; }}
    void run(int *v, bool big) {{
      int block = {size};
      if (block > {limit}) return;
      k<<<1, block>>>(v);
    }}""")
    assert any(each.rule == "block-size" for each in result.findings) == is_found


def test_a_size_that_a_callee_may_set_is_not_taken_for_its_first_value(scan):
    source = """struct Graph@ { unsigned n = 0; bool read(); void load(); unsigned size() const; };
    bool Graph@::read() { n = rand(); return true; }
    struct Reader@ { Reader@(Graph@ &g) { g.n = rand(); } };
    int fill@(Graph@ &g);
    __global__ void k@(int *v) { v[0] = 1; }
    void run@(int *v) { Graph@ g; %s; k@<<<(g.n - 1) / 256 + 1, 256>>>(v); }"""
    statements = [
        "g.load()",
        "if (!g.read()) exit(1)",
        "int count = fill@(g)",
        "Reader@ reader(g)",
        "library::load(g)",
        "CHECK(load(g.n))",
        "auto set = [&] { g.n = rand(); }; set()",
        "g.size()",
    ]
    found = rules_in_each(scan, {each: source % each for each in statements})
    assert [name for name, rules in found.items() if "grid-size" in rules] == ["g.size()"]


def test_a_launch_in_a_class_template_is_sized_beside_a_member(scan):
    result = scan("""__global__ void k(int *v) { v[0] = 1; }
    template <class T> struct Op { int *v; void run() { k<<<1, 2048>>>(v); } };
    void go() { Op<int>().run(); }""")
    assert "block-size" in [each.rule for each in result.findings]
