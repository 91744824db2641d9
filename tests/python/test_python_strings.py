import pytest
from outside import Case

LANE = "out[threadIdx.x % 32] = __shfl_sync(mask, out[0], 0);"


def test_findings_land_on_the_python_line_and_column(scan):
    case = Case(
        scan,
        '''
        import cupy as cp

        größe = 1
        total = cp.RawKernel(r"""
        extern "C" __global__ void total(float *v) {
            float x = v[threadIdx.x];
            for (int d = 16; d > 0; d >>= 1)
                x += __shfl_down_sync(0xffffffff, x, d);
            v[0] = x;
        }""", "total")
        ''',
    )
    assert case.text(case.kernels["total"].location).startswith('extern "C" __global__')
    assert case.lines("warp-size") == ["for (int d = 16; d > 0; d >>= 1)"]
    (shuffle,) = case.findings("warp-intrinsic")
    assert (shuffle.location.line, shuffle.location.column) == (8, 14)
    assert case.result.sizes[0].device_lines == 6


@pytest.mark.parametrize(
    "expression",
    [
        f'("__global__ void k(int *out) {{\\n"\n "  {LANE}\\n"\n "}}\\n")',
        f'"__global__ void k(int *out) {{" + \\\n "{LANE}" + \\\n "}}"',
        f'"__global__ void k(int *out) {{"\nsrc += "{LANE}"\nsrc += "}}"',
        f'"\\n".join(["__global__ void k(int *out) {{",\n "{LANE}",\n "}}"])',
        f'textwrap.dedent("""\\\n  __global__ void k(int *out) {{ {LANE} }}""")',
        f'b"""extern \\"C\\" __global__ void k(int *out) {{ printf("%d\\\\n", 1);\n{LANE} }}"""',
        f'"""__global__ void k(%s *out) {{\n{LANE.replace("%", "%%")} }}""" % "int"',
        f'"""__global__ void k(%(t)s *out) {{\n{LANE.replace("%", "%%")} }}""" % settings()',
        f'"""__global__ void k(%(t)s *out) {{\n{LANE.replace("%", "%%")} }}"""',
        f'"""__global__ void k({{t}} *out) {{{{\n{LANE} }}}}""".format(t=kind)',
        f'"""__global__ void k({{t}} *out) {{{{\n{LANE} }}}}"""',
        f'f"""{{preamble}} __global__ void k({{kinds[0]}} *out) {{{{\n{LANE} }}}}"""',
        f'Template("""__global__ void k(${{t}} *out) {{\n{LANE} $tail }}""").substitute(t="int")',
        f'"""__global__ void k({{{{ t }}}} *out) {{ {{% if a %}}\n{LANE} {{% endif %}} }}"""',
        f'"""__global__ void NAME(int *out) {{\n{LANE} }}""".replace("NAME", "k")',
        f"'''__global__ void {{}}(int *out) {{{{\n{LANE} }}}}'''.format(\"k\")",
    ],
)
def test_every_way_to_write_a_source(scan, expression):
    case = Case(scan, {"app.py": f"src = {expression}\n"})
    assert case.names == ["k"]
    assert [finding.location.line for finding in case.findings("warp-intrinsic")] == [2]
    assert [finding.location.line for finding in case.findings("warp-size")] == [2]
    assert not case.blind_spots


def test_a_python_constant_is_the_line_to_change(scan):
    case = Case(
        scan,
        '''
        WARP = 32
        SOURCE = f"""
        __global__ void k(int *out) {{
            int lane = threadIdx.x % {WARP};
            out[lane] = __shfl_sync(__activemask(), lane, 0);
        }}"""
        ''',
    )
    (finding,) = case.findings("warp-size")
    assert case.text(finding.location) == "WARP = 32"
    assert "int lane = threadIdx.x % {WARP};" in [case.text(s.location) for s in finding.related]


def test_values_are_filled_in_where_the_template_is_used(scan):
    case = Case(
        scan,
        '''
        TILE = 128
        TEMPLATE = """
        #define TILE %(TILE)d
        __global__ void turn_%(suffix)s(%(real)s *v) {
            __shared__ %(real)s tile[TILE][TILE];
            tile[threadIdx.y][threadIdx.x] = v[0];
        }"""

        def build():
            return TEMPLATE % {"TILE": TILE, "real": "double", "suffix": "f64"}
        ''',
    )
    assert case.names == ["turn_f64"]
    assert case.findings("shared-capacity")[0].facts["bytes"] == 128 * 128 * 8


def test_a_shared_preamble_is_read_once_and_reached(scan):
    case = Case(
        scan,
        """
        HELP = "__device__ int first(int v) { return __shfl_sync(mask, v, 0); }\\n"
        A = HELP + "__global__ void a(int *v) { *v = first(*v); }"
        B = HELP + "__global__ void b(int *v) { *v = 0; }"
        """,
    )
    assert {name: k.warp_intrinsics for name, k in case.kernels.items()} == {"a": True, "b": False}
    assert len(case.findings("warp-intrinsic")) == 1


def test_each_string_has_its_own_macros_and_kernels(scan):
    case = Case(
        scan,
        '''
        from pycuda.compiler import SourceModule

        small = SourceModule("""#define N 16
        __global__ void fill(float *v) { __shared__ float s[N]; v[0] = s[0]; }""")
        large = SourceModule("""#define N 4096
        __global__ void fill(float *v) { __shared__ float s[N]; v[0] = s[0]; }""")
        large.get_function("fill")(buffer, block=(64, 1, 1))
        ''',
    )
    found = [(k.id, k.hand_tuned_shared, len(k.launches)) for k in case.result.kernels]
    assert found == [("app.py::small::fill", False, 0), ("app.py::large::fill", True, 1)]


def test_prose_and_documentation_are_not_code(scan):
    case = Case(
        scan,
        '''
        """For example: __global__ void shown(float *v) { v[0] = 1; }"""
        # __global__ void commented(float *v) { }

        def check(text):
            """__global__ void documented() { }"""
            if "__global__" not in text:
                raise ValueError("expected a __global__ function (one per file); found none")
        ''',
    )
    assert not case.names
    assert not case.blind_spots
    assert [size.code_lines for size in case.result.sizes] == [0]


def test_a_generators_template_is_checked_but_not_counted(scan):
    case = Case(scan, f'SHAPE = """__global__ void ${{name}}(int *out) {{ {LANE} }}"""\n')
    assert not case.names
    assert case.findings("warp-intrinsic")
    assert "named at run time" in case.blind_spots[0]


def test_load_inline_launches_from_its_own_cpp(scan):
    case = Case(
        scan,
        '''
        from torch.utils.cpp_extension import load_inline

        cuda = """
        #include <torch/extension.h>
        __global__ void square(float *v) { v[threadIdx.x] *= v[threadIdx.x]; }
        void run(torch::Tensor t) { square<<<1, 64>>>(t.data_ptr<float>()); }
        """
        load_inline("m", "void run(torch::Tensor t);", cuda, extra_cuda_cflags=["-lineinfo"])
        ''',
    )
    assert [at.line for at in case.kernels["square"].launches] == [6]
    assert [(port.kind, port.coverage) for port in case.result.ports] == [("hipified", 1.0)]
    assert len(case.findings("nvcc-flag")) == 1


def test_conditions_in_a_string_are_judged_per_target(scan):
    case = Case(
        scan,
        '''
        src = """
        __global__ void k(unsigned *v) {
        #ifndef __HIP_PLATFORM_AMD__
            asm("mov.u32 %0, %%clock;" : "=r"(v[0]));
        #endif
        }"""
        ''',
    )
    assert set(case.findings("inline-ptx")[0].effects) == {"sycl", "metal"}


def test_python_that_does_not_parse_keeps_its_strings(scan):
    case = Case(
        scan,
        f'''
        def old():
            exec "pass"
            src = """__global__ void k(int *out) {{
            {LANE} }}"""
        print "done"
        other = "__global__ void fine() {{ }}"
        ''',
    )
    assert case.names == ["k", "fine"]
    assert case.findings("warp-intrinsic")[0].location.line == 4
    assert case.blind_spots == ["this Python didn't parse, so only its strings were read"]


@pytest.mark.parametrize(
    "rest",
    [
        " + " + "(" * 5000 + "x" + ")" * 5000,
        " + x" * 20_000,
        "\n" + "src = src + src\n" * 60,
        " + " + "-" * 3000 + "x",
        " + (",
    ],
    ids=["nested", "long", "doubling", "signs", "unclosed"],
)
def test_extreme_python_still_gives_the_kernel(scan, rest):
    case = Case(scan, {"app.py": 'src = "__global__ void k() { }"' + rest + "\n"})
    assert case.names == ["k"]


def test_comments_suppress_in_python_and_in_its_strings(scan):
    case = Case(
        scan,
        f'''
        a = "__global__ void a(int *out) {{ {LANE} }}"  # cudascope: ignore[warp-size] fine
        b = """__global__ void b(int *out) {{
            {LANE}  // cudascope: ignore[warp-size] fine
        }}"""
        ''',
    )
    assert not case.findings("warp-size")
    assert len(case.result.hidden) == 2


def test_an_elementwise_fragment_is_checked_and_named_apart(scan):
    case = Case(
        scan,
        """
        import cupy
        add = cupy.ElementwiseKernel(
            "T x", "T y",
            "y = __shfl_xor_sync(0xffffffff, x, 1)",
            "swap")
        """,
    )
    assert not case.names
    assert [(k.language, k.name) for k in case.result.other_kernels] == [
        ("CuPy elementwise", "swap")
    ]
    assert case.findings("warp-mask")[0].location.line == 4
