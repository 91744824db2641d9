"""The advice for HIP and SYCL compiles. fixtures/advice holds each replacement that it names."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from cudascope.rules import RULES
from cudascope.targets import load_targets, lookup
from cudascope.targets.catalog import listed_names
from cudascope.targets.schema import DATA, read_layers

ADVICE = Path(__file__).parents[2] / "fixtures" / "advice"
SOURCES = {"hip": ADVICE / "advice.hip", "sycl": ADVICE / "advice.sycl.cpp"}

#: Words in the advice that are no code to compile: what is being replaced, parts of names, build
#: settings, and libraries that don't come with the compiler.
NOT_COMPILED = {
    "hip": """
        __CUDA_ARCH__ __block_size__ __builtin_align__ hip_bfloat16 hipEventCreate
        hipGraphInstantiate hipStreamGetCaptureInfo mma cub cuh 0xffffffffULL cooperative_groups
        reduce _block _fnuz _sync atomic __gfx __ __builtin_amdgcn_ ifndef
        CMAKE_HIP_ARCHITECTURES HIP LANGUAGE PYTORCH_ROCM_ARCH TORCH_HIP_VERSION HSA_XNACK hipcc
        HIPBLAS_USE_HIP_HALF hipcub WarpScan hpp rocwmma thrust system
    """,
    "sycl": """
        __CUDA_ARCH__ DPCT_COMPATIBILITY_TEMP alignas f icpx fsycl no fp64
        sycl_ext_oneapi_non_uniform_groups
    """,
}
#: The options that the advice gives, with a value where they need one.
FLAGS = {
    "hip": [
        "--offload-arch=gfx942", "-Wno-register", "-ffast-math", "-fgpu-rdc", "-gline-tables-only",
        "-munsafe-fp-atomics",
    ],
    "sycl": ["-fno-sycl-id-queries-fit-in-int", "-fp-model=precise", "-fsycl-targets=spir64"],
}  # fmt: skip
OTHER_TOOLS_FLAGS = {"-lineinfo", "-experimental"}


def needs(compiler):
    return pytest.mark.skipif(not shutil.which(compiler), reason=f"{compiler} is not installed")


def quoted(family):
    """What the target's own advice has in backticks, less its placeholders."""
    cases = (
        case for group in read_layers(DATA / f"{family}.toml")[0].rules.values() for case in group
    )
    return {code for case in cases for code in case.fix.split("`")[1::2] if "{" not in code}


def build(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-4000:]


def replacements(*statuses):
    """The names in HIP's runtime that the catalog gives, up to ROCm 7.1."""
    (hip,) = load_targets(["hip"])
    apis = (api for api in map(lookup, listed_names()) if api.library in ("runtime", "driver"))
    found = (hip.replacement(api) for api in apis)
    current = (r for r in found if re.fullmatch(r"ROCm (6\.\d|7\.[01])\+?", r.version))
    return sorted({r.name for r in current if r.status in statuses and r.name.isidentifier()})


@pytest.mark.parametrize("family", SOURCES)
def test_the_sources_hold_all_that_the_advice_names(family):
    code = {text for text in quoted(family) if not text.startswith("-") and text not in RULES}
    words = {word for text in code for word in re.findall(r"\w+", text)}
    known = {*re.findall(r"\w+", SOURCES[family].read_text()), *NOT_COMPILED[family].split()}
    assert sorted(word for word in words - known if not lookup(word)) == []


@pytest.mark.parametrize("family", SOURCES)
def test_every_option_in_the_advice_is_tried(family):
    options = {text.partition("=")[0] for text in quoted(family) if text.startswith("-")}
    assert options - OTHER_TOOLS_FLAGS == {flag.partition("=")[0] for flag in FLAGS[family]}


@needs("hipcc")
@pytest.mark.parametrize("gpu", ["gfx942", "gfx90a", "gfx1030", "gfx1100", "gfx1201"])
def test_hip_device_code(gpu, tmp_path):
    # Only generating code shows whether a GPU has a built-in function.
    only_device = (f"--offload-arch={gpu}", "--offload-device-only", "-S")
    build("hipcc", "-std=c++17", *only_device, SOURCES["hip"], "-o", tmp_path / "out")


@needs("hipcc")
def test_hip_host_code_and_options():
    options = (*FLAGS["hip"], "-Werror=unknown-warning-option", "--offload-host-only")
    build("hipcc", "-std=c++17", *options, "-fsyntax-only", SOURCES["hip"])


@needs("hipcc")
def test_hips_headers_declare_the_catalogs_replacements(tmp_path):
    source = tmp_path / "names.hip"
    headers = (
        "hip_runtime.h",
        "hip_gl_interop.h",
        "hiprtc.h",
        "hip_math_constants.h",
        "hip_fp16.h",
    )
    source.write_text("".join(f"#include <hip/{header}>\n" for header in headers))
    options = ("--offload-arch=gfx942", "--offload-host-only", "-E", "-dD")
    build("hipcc", "-std=c++17", *options, source, "-o", tmp_path / "out")
    declared = set(re.findall(r"\w+", (tmp_path / "out").read_text(errors="replace")))
    wanted = replacements("available", "similar")
    assert len(wanted) > 1000
    assert [name for name in wanted if name not in declared] == []


@needs("icpx")
def test_sycl_code_and_options(tmp_path):
    options = ("-fsycl", "-fsycl-device-only", *FLAGS["sycl"], "-c")
    build("icpx", *options, SOURCES["sycl"], "-o", tmp_path / "out")
