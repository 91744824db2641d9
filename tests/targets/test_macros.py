import pytest

from cudascope.targets import CUDA, MacroState, load_targets

UNDEFINED, UNKNOWN, DEFINED = MacroState(False), MacroState(None), MacroState(True)
ONE = MacroState(True, 1)


@pytest.mark.parametrize(
    ("spec", "name", "host", "device"),
    [
        ("cuda", "__CUDA_ARCH__", UNDEFINED, DEFINED),
        ("cuda", "CUDART_VERSION", DEFINED, DEFINED),
        ("cuda", "__NVCC__", ONE, ONE),
        ("cuda", "__HIP_PLATFORM_AMD__", UNDEFINED, UNDEFINED),
        ("cuda", "GGML_USE_MUSA", UNDEFINED, UNDEFINED),
        ("cuda", "ENABLE_CUDNN", UNKNOWN, UNKNOWN),
        ("cuda", "DO_NOT_USE_HIP", UNKNOWN, UNKNOWN),
        ("cuda", "USE_HIPPO", UNKNOWN, UNKNOWN),
        ("hip", "__CUDA_ARCH__", UNDEFINED, UNDEFINED),
        ("hip", "__CUDACC_VER_MAJOR__", UNDEFINED, UNDEFINED),
        ("hip", "__HIP_PLATFORM_AMD__", ONE, ONE),
        ("hip", "__HIP_PLATFORM_NVIDIA__", UNDEFINED, UNDEFINED),
        ("hip", "__HIP_DEVICE_COMPILE__", UNDEFINED, ONE),
        ("hip", "HIP_VERSION_MAJOR", DEFINED, DEFINED),
        ("hip", "GGML_USE_HIP", ONE, ONE),
        ("hip", "DO_NOT_USE_HIP", UNKNOWN, UNKNOWN),
        ("hip", "GGML_USE_SYCL", UNDEFINED, UNDEFINED),
        ("hip", "__gfx942__", UNDEFINED, ONE),
        ("hip", "__gfx90a__", UNDEFINED, UNDEFINED),
        ("hip", "__AMDGCN_WAVEFRONT_SIZE__", UNDEFINED, UNDEFINED),
        ("hip", "__HIP_PLATFORM_HCC__", UNDEFINED, UNDEFINED),
        ("hip", "__AMDGCN__", ONE, ONE),
        ("hip:rdna", "__gfx1100__", UNDEFINED, ONE),
        ("gfx1101", "__gfx1101__", UNDEFINED, ONE),
        ("gfx1101", "__gfx1100__", UNDEFINED, UNDEFINED),
        ("hip:rdna", "__GFX9__", UNDEFINED, UNDEFINED),
        ("sycl", "__SYCL_DEVICE_ONLY__", UNDEFINED, ONE),
        ("sycl", "__CUDA_ARCH__", UNDEFINED, UNDEFINED),
        ("metal", "__CUDA_ARCH__", UNDEFINED, DEFINED),
        ("metal", "USE_ROCM", UNDEFINED, UNDEFINED),
    ],
)
def test_macro(spec, name, host, device):
    platform = CUDA if spec == "cuda" else load_targets([spec])[0]
    assert (platform.macro(name, False), platform.macro(name, True)) == (host, device)


def test_every_target_ports_the_code_under_cudacc():
    assert {target.macro("__CUDACC__", False) for target in load_targets(["all"])} == {ONE}
