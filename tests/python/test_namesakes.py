"""Scripts in one folder often give their kernels the same name."""

SCRIPT = """import pycuda.driver as driver
from pycuda.compiler import SourceModule

module = SourceModule("__global__ void scale(float *v) { v[threadIdx.x] *= 2; }")
module.get_function("scale")(%s, block=(64, 1, 1))
"""


def test_a_script_launches_its_own_kernel(scan):
    result = scan({"a.py": SCRIPT % "driver.InOut(values)", "b.py": SCRIPT % "pointer"})
    found = {k.id: ([place.file for place in k.launches], k.transfer) for k in result.kernels}
    assert found == {"a.py::scale": (["a.py"], "staged"), "b.py::scale": (["b.py"], "none")}
