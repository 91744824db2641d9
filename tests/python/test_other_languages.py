import subprocess
import sys
from textwrap import dedent

import pytest
from outside import Case

TRITON = '''
    import triton
    import triton.language as tl

    @triton.jit
    def fast_tanh(x):
        return tl.inline_asm_elementwise(
            "tanh.approx.f32 $0, $1;", "=f,f", [x], dtype=tl.float32, is_pure=True, pack=1)

    @triton.autotune(configs=[], key=["n"])
    @triton.jit
    def activate(p, n):
        """
        @triton.jit
        def documented(): pass
        """
        tl.store(p, fast_tanh(tl.load(p + tl.program_id(0) % 32)))
'''


def test_triton_is_named_apart_and_its_ptx_flagged(scan):
    case = Case(
        scan, {"ops.py": TRITON, "tests/test_ops.py": TRITON, "k.cu": "__global__ void k(){}"}
    )
    assert case.names == ["k"]
    assert [(k.language, k.name) for k in case.result.other_kernels] == [("triton", "activate")]
    (finding,) = case.result.findings
    assert (finding.rule, str(finding.location)) == ("inline-ptx", "ops.py:6")


def test_ptx_in_a_variable(scan):
    text = """
        import triton.language as tl
        def f(x):
            code = "ex2.approx.f32 $0, $1;"
            return tl.inline_asm_elementwise(code, "=f,f", [x])
    """
    assert len(Case(scan, text).findings("inline-ptx")) == 1


def test_only_known_decorators_count(scan):
    text = """
        import cutlass.cute as cute
        import jax
        import warp as wp
        @cute.kernel
        def a(): pass
        @cute.jit
        def b(): pass
        @jax.jit
        def c(): pass
        @wp.kernel
        def d(): pass
    """
    assert [kernel.name for kernel in Case(scan, text).result.other_kernels] == ["a", "d"]


def test_files_without_cuda_source_never_load_the_parser(tmp_path):
    (tmp_path / "ops.py").write_text(dedent(TRITON))
    code = "import sys, cudascope; cudascope.scan(sys.argv[1], cache=False, jobs=1); "
    code += "assert 'libcst' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, str(tmp_path)], check=True)


@pytest.mark.parametrize(
    "text",
    [
        "if torch.cuda.get_device_capability() >= (8, 9):  # here\n  pass",
        "major, minor = torch.cuda.get_device_capability(0)\nfast = major >= 8  # here",
        "p = torch.cuda.get_device_properties(0)\nassert p.major * 10 + p.minor >= 80  # here",
        "def f():\n  return sm() in (80, 90)  # here\n"
        "def sm():\n  a, b = torch.cuda.get_device_capability()\n  return 10 * a + b",
        "if x:\n  pass\nelif int(cp.cuda.Device().compute_capability) < 80:  # here\n  pass",
        "ok = (x and\n  torch.cuda.get_device_capability()[0] == 9)  # here",
        "@skipif(cuda.get_current_device().compute_capability < (7, 5))  # here\ndef f(): pass",
        "c = torch.cuda.get_device_capability()\nname = f'{c[0]}{c[1]}'\nok = name == '90'  # here",
    ],
)
def test_capability_tests(scan, text):
    case = Case(scan, {"app.py": text + "\n"})
    assert [line.endswith("# here") for line in case.lines("capability-test", "hip")] == [True]
    assert case.findings("capability-test")[0].effects["hip"] == "manual"


@pytest.mark.parametrize(
    "text",
    [
        "print(torch.cuda.get_device_capability())",
        "p = torch.cuda.get_device_properties(0)\nok = p.total_memory > 8 and version.major >= 9",
        "def f():\n  m, _ = torch.cuda.get_device_capability()\ndef g(m):\n  return m > 8",
        "ok = torch.cuda.get_device_capability(0) == torch.cuda.get_device_capability(1)",
        "ok = not torch.version.hip and torch.cuda.get_device_capability() >= (9, 0)",
        "ok = torch.version.hip is None and torch.cuda.get_device_capability() >= (9, 0)",
        "if torch.version.cuda:\n  ok = torch.cuda.get_device_capability() >= (9, 0)",
        "def f():\n  if is_hip():\n    return False\n  return get_device_capability()[0] > 8",
    ],
)
def test_quiet_on_hip(scan, text):
    assert not Case(scan, {"app.py": text + "\n"}).findings("capability-test", "hip")


@pytest.mark.parametrize("test", ["torch.cuda.is_available()", "HAS_CUDA", "d.type == 'cuda'"])
def test_pytorch_says_cuda_on_rocm_too(scan, test):
    text = f"if {test}:\n  ok = torch.cuda.get_device_capability()[0] >= 8\n"
    assert Case(scan, {"app.py": text}).findings("capability-test", "hip")
