import pytest
from outside import Case

SOURCE = """
__global__ void scale(float *v) { extern __shared__ float s[]; v[threadIdx.x] *= s[0]; }
__global__ void idle(float *v) { v[0] = 0; }
"""
PYCUDA = f'''import numpy as np
import pycuda.driver as drv
from pycuda import gpuarray
from pycuda.compiler import SourceModule
mod = SourceModule("""{SOURCE}""")
scale = mod.get_function("scale")
'''
CUPY = f'''import cupy as cp
import numpy as np
source = """{SOURCE}"""
'''


def transfers(scan, text):
    case = Case(scan, {"app.py": text})
    assert not case.blind_spots
    assert len(case.kernels["scale"].launches) == 1
    assert case.kernels["idle"].transfer == "none"
    return case.kernels["scale"].transfer


@pytest.mark.parametrize(
    ("host", "transfer"),
    [
        ("scale(drv.InOut(a), block=(64, 1, 1))", "staged"),
        ("def f(a):\n  scale(drv.In(a[1:]), block=(64, 1, 1))", "staged"),
        ("d = drv.mem_alloc(9)\ndrv.memcpy_htod(d, a)\nscale(d, block=(64, 1, 1))", "staged"),
        ("d = drv.mem_alloc(9)\nscale(d, block=(64, 1, 1))\ndrv.memcpy_dtoh(a, d)", "staged"),
        ("d = gpuarray.to_gpu(a)\nscale.prepared_call((1, 1), (64, 1, 1), d.gpudata)", "staged"),
        ("d = gpuarray.empty(9)\nscale(d, block=(64, 1, 1))\nprint(d.get())", "staged"),
        ("d = drv.to_device(a)\ndef f():\n  scale(d, block=(64, 1, 1))", "staged"),
        ("def f(d):\n  scale(d, block=(8, 1, 1))\ndef g(a):\n  f(drv.to_device(a))", "staged"),
        ("one = np.zeros(1)\nscale(drv.Out(one), block=(64, 1, 1))", "readback"),
        ("d = drv.mem_alloc(9)\ne = drv.to_device(a)\nscale(d, block=(64, 1, 1))", "none"),
        (
            "class A:\n  def __init__(self, a):\n    self.d = drv.to_device(a)\n"
            "    self.k = mod.get_function('scale')\n"
            "  def run(self):\n    self.k(self.d, block=(64, 1, 1))",
            "staged",
        ),
    ],
)
def test_pycuda(scan, host, transfer):
    assert transfers(scan, PYCUDA + host + "\n") == transfer


@pytest.mark.parametrize(
    ("host", "transfer"),
    [
        ("k = cp.RawKernel(source, 'scale')\nx = cp.asarray(a)\nk((1,), (64,), (x,))", "staged"),
        ("k = cp.RawKernel(source, 'scale')\nx = cp.zeros(64)\nk((1,), (64,), (x,))", "none"),
        (
            "def get(name, x):\n  return module.get_function(f'{name}<{x.dtype}>')\n"
            "def f(x):\n  x = cp.asarray(x)\n  get('scale', x)((1,), (64,), (x,))",
            "none",
        ),
        ("k = module.get_function(f'sca{kind}')\nk((1,), (64,), (cp.asarray(a),))", "staged"),
        (
            "def get():\n  return cp.RawModule(code=source).get_function('scale')\n"
            "def f():\n  x = cp.ones(64)\n  get()(grid=(1,), block=(64,), args=(x,))\n"
            "  return cp.asnumpy(x)",
            "staged",
        ),
        (
            "def f():\n  x = cp.asarray(cp.ones(9))\n"
            "  cp.RawKernel(source, name='scale')((1,), (64,), (x,))",
            "none",
        ),
    ],
)
def test_cupy(scan, host, transfer):
    assert transfers(scan, CUPY + host + "\n") == transfer


def test_launch_shapes_are_checked_against_limits(scan):
    launch = "scale(d, block=shape, grid=(1, 1), shared=96 * 1024)"
    case = Case(scan, {"app.py": f"{PYCUDA}shape = (64, 32, 1)\n{launch}\n"})
    assert case.findings("block-size")[0].facts["threads"] == 2048
    assert case.findings("shared-capacity")[0].facts["bytes"] == 96 * 1024


def test_a_kernel_in_a_cu_file_is_launched_from_python(scan):
    host = """
        import cupy as cp
        kernel = cp.RawKernel(open("k.cu").read(), "scale")
        kernel((1,), (64,), (cp.asarray(data),))
    """
    case = Case(scan, {"k.cu": SOURCE, "run.py": host})
    assert [str(at) for at in case.kernels["scale"].launches] == ["run.py:3"]
    assert case.kernels["scale"].transfer == "staged"


def test_a_launch_of_an_unknown_kernel_is_a_blind_spot(scan):
    case = Case(scan, {"app.py": PYCUDA + "mod.get_function(pick())(d, block=(1, 1, 1))\n"})
    assert [spot.kind for spot in case.result.coverage.blind_spots] == ["launch"]


def test_a_kernel_chosen_in_a_branch(scan):
    host = "if fast:\n  k = scale\nelse:\n  k = mod.get_function('idle')\nk(d, block=(1, 1, 1))\n"
    case = Case(scan, {"app.py": PYCUDA + host})
    assert [len(kernel.launches) for kernel in case.result.kernels] == [1, 1]


def test_pinned_memory(scan):
    case = Case(scan, {"app.py": PYCUDA + "a = drv.pagelocked_empty(64, np.float32)\n"})
    assert case.lines("pinned-memory") == ["a = drv.pagelocked_empty(64, np.float32)"]
