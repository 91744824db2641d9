"""CUDA in C++ strings, templates, notebooks and Cython counts, with findings on its own lines."""

import json

import pytest
from outside import Case

LANE = "out[threadIdx.x % 32] = __shfl_sync(mask, out[0], 0);"
HEAD = "__global__ void k(int *out) {"


def assert_found(case, name="k"):
    assert case.names == [name]
    assert "__global__" in case.text(case.kernels[name].location)
    (line,) = case.lines("warp-intrinsic")
    assert "__shfl_sync" in line
    assert case.lines("warp-size") == [line]
    assert case.blind_spots == []


@pytest.mark.parametrize(
    "statements",
    [
        f'const char *src = R"(\n{HEAD}\n{LANE}\n}})";',
        f'auto src = R"cuda(\nextern "C" {HEAD}\n{LANE}\n}})cuda"sv;',
        f'const char *src = "extern \\"C\\" {HEAD}\\n"\n"{LANE}\\n"\n"}}\\n";',
        f'const char *src = "{HEAD} \\n\\\n{LANE} \\n\\\n}}";',
        f'const char *src = "my_program\\n"\n"template <int N>\\n{HEAD} // a\\n"\n"{LANE}}}";',
        f'const char *src = "#define TWICE(x) \\\\\\n"\n" 2 * x\\n"\n"{HEAD}"\n"{LANE}}}";',
        f'std::string src = "__global__ void k(" + type + " *out) {{"\n"{LANE}" + tail + "}}";',
        f'auto src = std::string("__global__ void k(") + (a ? "int" : "long") + "*out) {{" +\n'
        f'"{LANE}}}";',
        f'const char *src = "__global__ void k(" TYPE " *out) {{"\n"{LANE}}}";',
        f'std::string src = "{HEAD}";\nif (mode == "fast")\n  src += "{LANE}";\nsrc += "}}";',
        f'ss << "#define N " << n << std::endl;\nss << "{HEAD}";\nss << "{LANE}" << "}}";',
        f'src.append("{HEAD}");\nsrc.append("{LANE}");\nsrc.append("}}");',
        f'auto src = fmt::format(R"(\n{{preamble}}\n__global__ void k({{T}} *out) {{{{\n'
        f'{{step}}const int n = {{}};\n{LANE}\n}}}})", a, b);',
        f'snprintf(src, n, "__global__ void k(%s *out) {{"\n"{LANE.replace("%", "%%")}}}", t);',
        f'const char *src = R"(__global__ void k(${{T}} *out) {{\n{LANE}\n${{tail}}\n}})";',
        f"const char *src = STRINGIFY(\n{HEAD}\n{LANE}\n}}\n);",
    ],
)
@pytest.mark.parametrize(
    "around", ["void build() {{\n{}\n}}", "struct Jit {{ void f() {{ {} }} }};"]
)
def test_a_kernel_in_a_cpp_string(scan, statements, around):
    assert_found(Case(scan, {"jit.cpp": around.format(statements)}))


def test_a_strings_finding_has_the_files_column(scan):
    text = f'const char *src = "{HEAD}\\n"\n  "  {LANE}\\n}}";'
    (finding,) = Case(scan, {"jit.cpp": text}).findings("warp-intrinsic")
    assert finding.location.column == text.split("\n")[1].index("__shfl_sync") + 1


def test_a_name_that_is_put_together_is_one_word(scan):
    text = 'auto s = "__global__ void fill_" + type + "(int *p) { *p = 1; }";'
    assert Case(scan, {"jit.cpp": text}).names == ["fill_type"]


def test_a_strings_kernel_is_launched_by_its_name_and_uses_the_files_headers(scan):
    case = Case(
        scan,
        {
            "lanes.h": "__device__ int first(int v) { return __shfl_sync(~0u, v, 0); }",
            "jit.cpp": """
            const char *a = R"(#include "lanes.h"
                extern "C" __global__ void spread(int *p) { *p = first(*p); })";
            const char *b = R"(extern "C" __global__ void clear(int *p) { *p = 0; })";
            void run(CUmodule module, void **args) {
              CUfunction f;
              cuModuleGetFunction(&f, module, "spread");
              cuLaunchKernel(f, 1, 1, 1, 64, 1, 1, 0, 0, args, 0);
            }""",
        },
    )
    assert {name: (k.warp_intrinsics, len(k.launches)) for name, k in case.kernels.items()} == {
        "spread": (True, 1),
        "clear": (False, 0),
    }


def test_jitify_launches_the_latest_kernel_of_a_name(scan):
    def run(name):
        return f"""
        void {name}(float *d, float *h) {{
          auto program = cache.program("p\\n__global__ void k(float *v) {{ *v = 1; }}");
          cudaMemcpy(d, h, 256, cudaMemcpyHostToDevice);
          auto instance = program.kernel("k").instantiate();
          instance.configure(1, 64).launch(d);
        }}"""

    kernels = scan({"jit.cpp": run("one") + run("two")}).kernels
    assert [[at.line for at in kernel.launches] for kernel in kernels] == [[6], [12]]
    assert {kernel.transfer for kernel in kernels} == {"staged"}


def test_a_string_stands_under_its_files_conditions_and_its_own(scan):
    ptx = 'asm("exit;");'
    text = f"""
        #if 0
        auto dead = R"(__global__ void dead() {{ {ptx} }})";
        #endif
        #ifndef USE_ROCM
        auto outer = R"(
        #if 1
        __global__ void outer() {{ {ptx} }}
        #endif
        )";
        #endif
        auto inner = R"(__global__ void inner() {{
        #ifndef USE_ROCM
          {ptx}
        #endif
        }})";
        auto open = R"(__global__ void open() {{ {ptx} }})";
        """
    case = Case(scan, {"jit.cpp": text})
    assert case.names == ["outer", "inner", "open"]
    assert [line.split()[1] for line in case.lines("inline-ptx", "hip")] == ["open"]


@pytest.mark.parametrize(
    "text",
    [
        'void f() { puts("__global__ functions must return void"); }',
        'bool f(std::string s) { return s.find("__global__") != s.npos; }',
        'const char *probe = "__global__ void probe() {}";',
        '// const char *s = "__global__ void k(int *p) { *p = 1; }";',
    ],
)
def test_a_string_that_defines_nothing_is_no_kernel(scan, text):
    case = Case(scan, {"jit.cpp": text})
    assert (case.names, case.blind_spots) == ([], [])


def test_a_kernel_whose_parts_are_out_of_sight_is_a_blind_spot(scan):
    case = Case(scan, {"jit.cpp": f'void f() {{ emit("{HEAD} int i;"); emit("}}"); }}'})
    assert case.names == ["k"]
    assert any("never closed" in reason for reason in case.blind_spots)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.cu.in", f"#cmakedefine FAST\n@EXTRA@\n__global__ void k(@T@ *out) {{\n{LANE}\n}}"),
        ("k.cuh.in", f"__global__ void k(${{T}} *out) {{\n{LANE}\n}}"),
        ("k.cu.mako", f"% for t in types:\n{HEAD}\n{LANE}\n}}\n% endfor"),
        (
            "k.cu.j2",
            "{# a note #}\n{% if wide %}\n__global__ void k({{ t | lower }} *out) {\n{% else %}\n"
            f"{HEAD}\n{{% endif %}}\n{LANE}\n}}",
        ),
        (
            "k_template.cu",
            f"__global__ void k({{% if a %}}int{{% else %}}long{{% endif %}} *out) {{\n{LANE}\n}}",
        ),
    ],
)
def test_a_kernel_in_a_template(scan, name, text):
    case = Case(scan, {name: text})
    assert_found(case)
    assert {finding.option for finding in case.result.findings} == {""}


def test_a_templates_placeholder_is_part_of_a_name(scan):
    text = "__global__ void fill_@T@_rows(@T@ *p) { *p = 1; }"
    assert Case(scan, {"fill.cu.in": text}).names == ["fill_T_rows"]


def test_a_template_stands_for_the_header_that_it_makes(scan):
    files = {
        "lanes.cuh.in": "__device__ @T@ first(@T@ v) { return __shfl_sync(~0u, v, 0); }",
        "k.cu": '#include "lanes.cuh"\n__global__ void k(int *p) { *p = first(*p); }',
    }
    case = Case(scan, files)
    assert (case.kernels["k"].warp_intrinsics, case.blind_spots) == (True, [])


def notebook(*cells, indent=1, split=True):
    def cell(text):
        source = text.splitlines(keepends=True) if split else text
        output = {"text": ["__global__ void printed(int *p) { *p = 1; }"], "source": "{"}
        return {"outputs": [output], "source": source, "cell_type": "code", "metadata": {}}

    prose = {"cell_type": "markdown", "source": ["__global__ void told(int *p) { *p = 1; }"]}
    return json.dumps({"cells": [prose, *map(cell, cells)], "nbformat": 4}, indent=indent)


NOTEBOOKS = [
    ["%%cuda\n#define TWICE(x) \\\n 2 * x\n" + f'extern "C" {HEAD}\n\t{LANE}\n}}'],
    ["!nvidia-smi", f"%%writefile k.cu\n// größe 😀\n{HEAD}\n{LANE}\n}}\n", "%%bash\nif ("],
    [
        "%matplotlib inline\nimport cupy as cp",
        f'k = cp.RawKernel(r"""\nextern "C" {HEAD}\n{LANE}\n}}""", "k")',
        "%timeit k((1,), (64,), (x,))",
    ],
]


@pytest.mark.parametrize("cells", NOTEBOOKS)
def test_a_kernel_in_a_notebook(scan, cells):
    assert_found(Case(scan, {"lab.ipynb": notebook(*cells)}))


@pytest.mark.parametrize("cells", NOTEBOOKS)
def test_a_notebook_on_one_line_gives_the_same_findings(scan, cells):
    saved = (notebook(*cells), notebook(*cells, indent=None, split=False))
    usual, compact = ([f.rule for f in scan({"lab.ipynb": text}).findings] for text in saved)
    assert usual == compact


def test_a_notebooks_cells_share_their_names(scan):
    case = Case(
        scan,
        {
            "lab.ipynb": notebook(
                "from numba import cuda\nimport numpy as np",
                "@cuda.jit\ndef double(v):\n    i = cuda.grid(1)\n    v[i] *= 2",
                "%%time\nv = cuda.to_device(np.ones(64))\ndouble[1, 64](v)",
            )
        },
    )
    (launch,) = case.kernels["double"].launches
    assert "double[1, 64](v)" in case.text(launch)
    assert case.kernels["double"].transfer == "staged"


def test_a_damaged_notebook_is_a_blind_spot(scan):
    (reason,) = Case(scan, {"lab.ipynb": notebook("x = 1")[:-9]}).blind_spots
    assert "not valid JSON" in reason


@pytest.mark.parametrize(
    "text",
    [
        f'cimport cython\ncdef str code = """\n{HEAD}\n{LANE}\n}}"""',
        "from libc.stdint cimport intptr_t\nimport cupy\n"
        "cdef class Op:\n    cdef int n\n"
        "    cpdef inline object run(self, const float[:] x, int *n) except *:\n"
        f"        cdef intptr_t p = <intptr_t>f(&x[0])\n        return cupy.RawKernel('''\n"
        f"{HEAD}\n{LANE}\n}}''', 'k')",
        f'cdef extern from *:\n    """\n    {HEAD}\n    {LANE}\n    }}\n    """\n    void go()',
    ],
)
def test_a_kernel_in_cython(scan, text):
    assert_found(Case(scan, {"ops.pyx": text}))


def test_cythons_calls_of_cuda_count_and_its_declarations_do_not(scan):
    text = """
        cdef extern from "cublas_v2.h":
            int cublasSgemm(void *handle, float *a)
            int cublasDgemm(void *handle, double *a)

        def multiply(size_t handle, size_t a):
            with nogil:
                status = cublasSgemm(<void*>handle, <float*>a)
        """
    assert Case(scan, {"blas.pyx": text}).lines("library-call") == [
        "status = cublasSgemm(<void*>handle, <float*>a)"
    ]
