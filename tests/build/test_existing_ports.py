import pytest

import cudascope

CUDA = """#include <cuda_runtime.h>
__global__ void scale_rows(float *v) {
  v[threadIdx.x] *= 2;
}
void run(float *v) {
  cudaMalloc(&v, 256);
  scale_rows<<<1, 64>>>(v);
  cudaDeviceSynchronize();
  cudaFree(v);
}
"""
HIP = CUDA.replace("cuda_runtime", "hip/hip_runtime").replace("cuda", "hip")
SYCL = "#include <sycl/sycl.hpp>\nvoid scale_rows(sycl::queue q) {\n" + "  q.wait();\n" * 8 + "}\n"
METAL = "kernel void scale_rows(device float *v) {\n" + "  v[0] *= 2;\n" * 8 + "}\n"
SHIM = "#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n{}#endif\n".format(
    "".join(f"#define cuda{name} hip{name}\n" for name in ("Malloc", "Free", "DeviceSynchronize"))
)
SETUP = "from torch.utils.cpp_extension import CUDAExtension\nCUDAExtension('m', [{}])\n"
BRANCHES = "".join(f"#ifdef USE_ROCM\n#define V{n} 1\n#endif\n" for n in range(3))


def ports(result):
    return {(port.target, port.kind): port.coverage for port in result.ports}


def test_back_ends_are_measured_and_left_out(scan):
    files = {"a-cuda/a.cu": CUDA, "a-hip/a.cu": HIP, "sycl/a.cpp": SYCL, "apple/a.metal": METAL}
    result = scan({**files, "a-hip/Makefile": "F = -Xcompiler -Wall\n"}, all=True)
    assert [kernel.id for kernel in result.kernels] == ["a-cuda/a.cu::scale_rows"]
    assert ports(result) == {(name, "back-end"): 1.0 for name in ("hip", "metal", "sycl")}
    assert [(part.reason, part.kernels) for part in result.coverage.left_out] == [("port", 1)]
    assert not [finding for finding in result.findings if finding.category == "build"]


def test_a_port_is_scanned_when_it_is_all_there_is(scan):
    result = scan({"a.cu": HIP})
    assert result.summary.kernel_count == 1
    assert ports(result) == {("hip", "hipified"): 1.0}


def test_cuda_in_a_folder_named_for_a_target_is_still_cuda(scan):
    result = scan({"hip/a.cu": CUDA, "hip/b.cu": HIP})
    assert [kernel.location.file for kernel in result.kernels] == ["hip/a.cu"]


def test_an_extension_is_hipified_as_far_as_it_builds(scan):
    files = {"a.cu": CUDA, "b.cu": CUDA}
    assert ports(scan({**files, "setup.py": SETUP.format("'a.cu'")})) == {("hip", "hipified"): 0.5}
    everything = SETUP.format("*glob('**/*.cu')")
    assert ports(scan({**files, "setup.py": everything})) == {("hip", "hipified"): 1.0}


def test_the_setup_script_above_a_scanned_folder_is_seen(tmp_path):
    (tmp_path / "csrc").mkdir()
    (tmp_path / "csrc/a.cu").write_text(CUDA)
    (tmp_path / "setup.py").write_text(SETUP.format("'csrc/a.cu'"))
    (tmp_path / "LICENSE").touch()
    assert ports(cudascope.scan(tmp_path / "csrc", cache=False)) == {("hip", "hipified"): 1.0}


@pytest.mark.parametrize(
    "files",
    [
        {"a.cu": "#ifdef __HIP_PLATFORM_AMD__\n#define LANES 64\n#endif\n" + CUDA},
        {"a.cu": BRANCHES + CUDA},
        {"a.cu": '#include "third_party/shim.h"\n' + CUDA, "third_party/shim.h": SHIM},
        {"a.cu": CUDA, "third_party/lib/hip/a.cu": HIP},
        {"a.cu": CUDA, "examples/sycl/a.cpp": SYCL},
        {"a.cu": '#include "shim.h"\n' + CUDA, "shim.h": SHIM},
        {"a.cu": "#include <torch/extension.h>\n" + BRANCHES + CUDA},
        {"a.cu": CUDA, "sycl/a.cpp": SYCL.partition("{")[0] + '{ throw Missing("later"); }\n'},
        {"a.cu": CUDA, "a.metal": "kernel void scale_rows(device float *v) {}\n"},
        {"a.cu": CUDA, "other/a.metal": METAL.replace("scale_rows", "blur")},
        {"a.cu": CUDA, "setup.py": "# CUDAExtension('m', ['a.cu'])\nimport json\njson.load(f)\n"},
    ],
    ids=[
        "stray",
        "unmapped",
        "vendored-shim",
        "vendored",
        "demo",
        "renames",
        "branches",
        "refusal",
        "empty",
        "unrelated",
        "comment",
    ],
)
def test_what_is_no_port(scan, files):
    assert not scan(files).ports
