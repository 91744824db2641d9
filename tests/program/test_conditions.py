"""`#if` is judged per target."""

import pytest

EVERY = {"hip", "sycl", "metal"}


def targets_of_sync(result):
    return {t for f in result.findings if f.rule == "warp-intrinsic" for t in f.verdicts}


@pytest.mark.parametrize(
    ("before", "test", "expected"),
    [
        ("", "defined(SOMETHING)", EVERY),
        ("", "defined(__HIP_PLATFORM_AMD__)", {"hip"}),
        ("", "!defined(USE_ROCM) && UNKNOWN > 3", {"sycl", "metal"}),
        ("", "0 && UNKNOWN", set()),
        ("#define LEVEL 2\n", "LEVEL * 2 == 3", set()),
        ("#define LEVEL 2\n#undef LEVEL\n#define LEVEL 3\n", "LEVEL == 2", set()),
        ("#ifdef __HIPCC__\n#define ON_AMD\n#endif\n", "defined(ON_AMD)", {"hip"}),
    ],
)
def test_a_branch_counts_for_the_targets_that_may_compile_it(scan, before, test, expected):
    result = scan(f"{before}__global__ void k() {{\n#if {test}\n__syncwarp();\n#endif\n}}\n")
    assert targets_of_sync(result) == expected


@pytest.mark.parametrize(("value", "expected"), [("1", EVERY), ("0", set()), (None, set())])
def test_the_users_macros_decide(scan, value, expected):
    code = "__global__ void k() {\n#if FAST\n__syncwarp();\n#endif\n}\n"
    assert targets_of_sync(scan(code, defines={"FAST": value})) == expected


def test_a_shim_that_one_target_includes_clears_only_that_target(scan):
    result = scan({
        "shim.h": "#define __syncwarp() __builtin_amdgcn_wave_barrier()\n",
        "main.cu": '#ifdef __HIPCC__\n#include "shim.h"\n#endif\n'
                   "__global__ void k() { __syncwarp(); }\n",
    })  # fmt: skip
    assert targets_of_sync(result) == {"sycl", "metal"}


def test_a_source_file_behind_an_optional_header_is_optional(scan):
    result = scan({
        "main.cu": '#ifdef WITH_FFT\n#include "fft.h"\n#endif\n__global__ void always() {}\n',
        "fft.h": "void transform();\n",
        "fft.cu": '#include "fft.h"\n__global__ void twiddle() {}\n',
    })  # fmt: skip
    assert {k.name: k.option for k in result.kernels} == {"always": "", "twiddle": "WITH_FFT"}


@pytest.mark.parametrize("name", ["train.cu", "train.cuh"])
def test_one_includers_macro_does_not_switch_code_off(scan, name):
    result = scan({
        name: "__global__ void k() {\n#ifndef TESTING\n__syncwarp();\n#endif\n}\n",
        "check.cu": f'#define TESTING\n#include "{name}"\n',
        "profile.cu": f'#include "{name}"\n',
    })  # fmt: skip
    assert targets_of_sync(result) == EVERY
    assert {finding.option for finding in result.findings} == {""}


@pytest.mark.parametrize(
    ("switch", "option"), [("GPU", ""), ("APP_USE_CUDA", ""), ("GPU_FFT", "GPU_FFT")]
)
def test_the_switch_for_cuda_itself_is_no_option(scan, switch, option):
    (kernel,) = scan(f"#ifdef {switch}\n__global__ void k() {{}}\n#endif\n").kernels
    assert kernel.option == option


@pytest.mark.parametrize(("value", "option"), [('"generic/fill.cu"', ""), ("0", "GENERIC_FILE")])
def test_a_macro_by_which_a_file_includes_itself_is_no_option(scan, value, option):
    text = f"#ifndef GENERIC_FILE\n#define GENERIC_FILE {value}\n#else\n__global__ void k() {{}}\n"
    (kernel,) = scan({"generic/fill.cu": text + "#endif\n"}).kernels
    assert kernel.option == option
