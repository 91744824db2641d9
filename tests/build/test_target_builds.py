"""What a project's own HIP build compiles, and with which macros, decides what can break."""

import pytest
from outside import Case

import cudascope

PTX = 'asm("exit;");'
SOURCES = {
    "src/common.cu": f'#include "both.cuh"\n__global__ void common() {{ {PTX} }}',
    "src/fast.cu": f'#include "both.cuh"\n#include "mma.cuh"\n__global__ void fast() {{ {PTX} }}',
    "src/both.cuh": f"__device__ void both() {{ {PTX} }}",
    "src/mma.cuh": f"__device__ void mma() {{ {PTX} }}",
}
ALL = {"common.cu", "fast.cu", "both.cuh", "mma.cuh"}
HIP = "if(USE_HIP)\nenable_language(HIP)\nendif()\n"
SETUP = (
    "import os, torch\nfrom glob import glob\nfrom torch.utils.cpp_extension import CUDAExtension\n"
)


def blocked(result, target="hip"):
    found = (f for f in result.findings if f.rule == "inline-ptx")
    return {f.location.file.rpartition("/")[2] for f in found if f.effects.get(target) == "blocked"}


LEAVE_OUT = {
    "cmake-append": {
        "CMakeLists.txt": HIP + "set(S src/common.cu)\nif(USE_CUDA)\nlist(APPEND S src/fast.cu)\n"
        "endif()\nadd_library(a ${S})"
    },
    "cmake-remove-from-glob": {
        "CMakeLists.txt": HIP + "file(GLOB_RECURSE S *.cu)\nif(FOO_WITH_ROCM)\n"
        "list(REMOVE_ITEM S ${PROJECT_SOURCE_DIR}/src/fast.cu)\nendif()\nadd_library(a ${S})"
    },
    "cmake-filter": {
        "CMakeLists.txt": HIP + "file(GLOB S src/*.cu)\nif(USE_HIP)\n"
        'list(FILTER S EXCLUDE REGEX ".*fast\\\\.cu$")\nendif()\nadd_library(a ${S})'
    },
    "cmake-backend-and-subfolder": {
        "CMakeLists.txt": 'set(GPU "cpu" CACHE STRING "")\nif(${GPU} STREQUAL "cuda")\n'
        'set(TENSOR ON)\nelseif(GPU STREQUAL "hip")\nenable_language(HIP)\nset(TENSOR OFF)\n'
        "endif()\nadd_subdirectory(src)",
        "src/CMakeLists.txt": "add_library(a common.cu)\nif(NOT TENSOR)\nreturn()\nendif()\n"
        "target_sources(a PRIVATE fast.cu)",
    },
    "cmake-function-and-include": {
        "CMakeLists.txt": "include(Gpu)\nadd_op(common)\nif(NOT USE_HIP)\nadd_op(fast)\nendif()",
        "cmake/Gpu.cmake": HIP + "function(add_op name)\nadd_library(${name} src/${name}.cu)\n"
        "endfunction()",
    },
    "make-objects": {
        "Makefile": "OBJS = build/common.o\nifeq ($(GPU),hip)\nGPUCC = hipcc\nelse\nGPUCC = nvcc\n"
        "OBJS += build/fast.o\nendif\napp: $(OBJS)\n\t$(GPUCC) $^ -o $@\n"
        "build/%.o: src/%.cu\n\t$(GPUCC) -c $< -o $@\nclean:\n\trm -f build/fast.o\n"
    },
    "make-filter-out": {
        "Makefile": "S := $(wildcard src/*.cu)\nifdef USE_ROCM\nNVCC = hipcc\n"
        "S := $(filter-out %/fast.cu,$(S))\nendif\napp: $(S:.cu=.o)\n\t$(NVCC) $^\n"
    },
    "make-rule-for-each-compiler": {
        "Makefile": "app: src/common.cu src/fast.cu\n\tnvcc $^\namd: src/common.cu\n\thipcc $^\n"
    },
    "two-makefiles": {
        "Makefile": "app: src/common.cu src/fast.cu\n\tnvcc $^\n",
        "Makefile.hip": "app: src/common.cu\n\thipcc $^\n",
    },
    "setup-append": {
        "setup.py": SETUP + "s = ['src/common.cu']\nif torch.version.hip is None:\n"
        "    s.append(os.path.join('src', 'fast.cu'))\nCUDAExtension('a', s)"
    },
    "setup-function": {
        "setup.py": SETUP + "IS_ROCM = bool(torch.version.hip)\ndef sources():\n"
        "    extra = [] if IS_ROCM else ['fast']\n"
        "    return ['src/common.cu'] + [f'src/{name}.cu' for name in extra]\n"
        "setup(ext_modules=[CUDAExtension('a', sources=sources())])"
    },
    "setup-remove": {
        "setup.py": SETUP + "s = glob('src/*.cu')\nif torch.version.hip:\n"
        "    s.remove('src/fast.cu')\nCUDAExtension('a', s)"
    },
}


@pytest.mark.parametrize("build", LEAVE_OUT.values(), ids=LEAVE_OUT)
def test_what_the_hip_build_leaves_out_breaks_nothing_there(scan, build):
    result = scan(SOURCES | build)
    assert blocked(result) == {"common.cu", "both.cuh"}
    assert blocked(result, "metal") == ALL


KEEP = {
    "no-hip-build": "set(S src/common.cu)\nif(USE_CUDA)\nlist(APPEND S src/fast.cu)\nendif()",
    "hip-turns-cuda-on": "if(USE_HIP)\nenable_language(HIP)\nset(USE_CUDA ON)\nendif()\n"
    "set(S src/common.cu)\nif(USE_CUDA)\nlist(APPEND S src/fast.cu)\nendif()",
    "hip-inside-cuda": f"set(S src/common.cu)\nif(USE_CUDA)\n{HIP}"
    "list(APPEND S src/fast.cu)\nendif()",
    "a-feature-named-for-cuda": HIP + "set(S src/common.cu)\nif(FOO_CUDA_GRAPHS)\n"
    "list(APPEND S src/fast.cu)\nendif()",
    "removed-only-sometimes": HIP + "set(S src/common.cu src/fast.cu)\nif(USE_HIP AND OLD)\n"
    "list(REMOVE_ITEM S src/fast.cu)\nendif()",
    "hip-compiles-nothing-seen": HIP + "if(USE_CUDA)\nset(S src/common.cu src/fast.cu)\nendif()",
    "unclosed-if": HIP + "set(S src/common.cu)\nif(USE_CUDA)\nlist(APPEND S src/fast.cu)",
    "endless": HIP + "function(f)\nf()\nf()\nf()\nendfunction()\nf()\nset(S src/common.cu)",
}


@pytest.mark.parametrize("text", KEEP.values(), ids=KEEP)
def test_a_source_that_the_hip_build_may_compile_still_counts(scan, text):
    assert blocked(scan(SOURCES | {"CMakeLists.txt": text + "\nadd_library(a ${S})"})) == ALL


def test_what_is_left_out_is_reported_and_priced_as_unported(scan):
    whole = {"CMakeLists.txt": HIP + "add_library(a src/common.cu src/fast.cu)"}
    shim = {"src/both.cuh": "#ifdef USE_HIP\n#include <hip/hip_runtime.h>\n#endif"}
    part, full = (
        scan(SOURCES | shim | build, targets=["hip"])
        for build in (LEAVE_OUT["cmake-append"], whole)
    )
    (finding,) = (f for f in part.findings if f.location.file == "src/fast.cu")
    assert finding.effects == {"hip": "manual"}
    assert finding.verdicts["hip"].fix.startswith("The HIP build leaves this code out.")
    assert part.ports[0].coverage < full.ports[0].coverage
    assert part.estimates["hip"].tuned.likely > full.estimates["hip"].tuned.likely


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize("kind", ["cmake-function-and-include", "make-objects", "setup-append"])
def test_a_build_above_the_scanned_folder_is_read(tmp_path, kind):
    write(tmp_path, SOURCES | LEAVE_OUT[kind] | {"LICENSE": ""})
    assert blocked(cudascope.scan(tmp_path / "src", cache=False)) == {"common.cu", "both.cuh"}


def test_a_port_in_a_folder_beside_the_scanned_one_hides_nothing(tmp_path):
    top = HIP + "if(USE_HIP)\nadd_subdirectory(hip)\nelse()\nadd_subdirectory(src)\nendif()"
    files = {
        "LICENSE": "",
        "CMakeLists.txt": top,
        "src/CMakeLists.txt": "add_library(a common.cu fast.cu)",
        "hip/CMakeLists.txt": "add_library(a main.cu)",
        "hip/main.cu": "#include <hip/hip_runtime.h>",
    }
    write(tmp_path, SOURCES | files)
    assert blocked(cudascope.scan(tmp_path / "src", cache=False)) == ALL


def test_a_rescan_follows_an_edit_to_the_build(tmp_path):
    guarded = {"src/common.cu": f"__global__ void common() {{\n#ifdef TENSOR\n{PTX}\n#endif\n}}"}
    base = HIP + "add_library(a src/common.cu)\n"
    for rest in (
        "add_definitions(-DTENSOR)",
        "if(USE_CUDA)\nadd_definitions(-DTENSOR)\nendif()",
        "",
    ):
        write(tmp_path, guarded | {"CMakeLists.txt": base + rest})
        assert cudascope.scan(tmp_path).findings == cudascope.scan(tmp_path, cache=False).findings


def guarded(test):
    return f"__global__ void k() {{\n#if {test}\n{PTX}\n#endif\n}}"


@pytest.mark.parametrize(
    ("test", "files"),
    [
        ("!defined(BUILD_HIP)", {}),
        ("!defined(ON_AMD)", {"a.h": "#ifdef ON_AMD\n#include <hip/hip_runtime.h>\n#endif"}),
        (
            "!RADEON",
            {
                "a.h": '#if RADEON\n#include "shim.h"\n#else\n#include <cuda_runtime.h>\n#endif',
                "shim.h": "#pragma once\n#include <hip/hip_runtime.h>",
            },
        ),
        (
            "defined(GREEN)",
            {"a.h": "#ifdef GREEN\n#include <cuda.h>\n#else\n#include <hip/hip_runtime.h>\n#endif"},
        ),
        ("!defined(RED)", {"Makefile": "a: k.cu\n\tnvcc $^\nb: k.cu\n\thipcc -DRED $^\n"}),
        (
            "defined(HAS_MMA)",
            {
                "CMakeLists.txt": HIP + "add_library(a k.cu)\nif(NOT USE_HIP)\n"
                "target_compile_definitions(a PRIVATE HAS_MMA)\nendif()"
            },
        ),
        (
            "LANES == 32",
            {
                "setup.py": SETUP + "m = [('LANES', 64)] if torch.version.hip else []\n"
                "CUDAExtension('a', ['k.cu'], define_macros=m)"
            },
        ),
    ],
)
def test_a_projects_own_switch_keeps_code_from_hip(scan, test, files):
    result = scan({"k.cu": guarded(test)} | files)
    assert (blocked(result), blocked(result, "metal")) == (set(), {"k.cu"})


@pytest.mark.parametrize(
    ("test", "files"),
    [
        ("!defined(USE_AMD)", {"a.h": "#ifdef USE_AMD\n#include <amd.h>\n#endif"}),
        ("!defined(BF16)", {"a.h": "#ifdef BF16\n#include <hip/hip_runtime.h>\n#endif"}),
        ("!defined(FOO_HIP_GRAPHS)", {}),
    ],
)
def test_a_macro_that_only_looks_like_one_stays_unknown(scan, test, files):
    assert blocked(scan({"k.cu": guarded(test)} | files)) == {"k.cu"}


def option_of(scan, files):
    (finding,) = Case(scan, files).findings("inline-ptx")
    return finding.option


@pytest.mark.parametrize(
    ("test", "option"),
    [
        ("defined(FAST)", "FAST"),
        ("!defined(SLOW) && defined(FAST)", "FAST"),
        ("defined(A) || defined(B)\n#if defined(B)", "B"),
        ("defined(A)\n#if defined(B)", "A"),
        ("!defined(NDEBUG)\n#if LEVEL > 2", "LEVEL"),
        ("defined(_MSC_VER) && defined(FAST)", "FAST"),
        ("defined(CCCL_VERSION) && CCCL_VERSION >= 2008002", ""),
        ("CUDNN_MAJOR >= 8", ""),
        ("defined(WIN32)", ""),
        ("defined(BUILD_XPU)", ""),
        ("defined(GGML_USE_CANN) || defined(FAST)", "FAST"),
    ],
)
def test_the_option_is_the_switch_that_turns_the_code_on(scan, test, option):
    text = guarded(test).replace("#endif", "#endif\n" * (1 + test.count("#if")))
    assert option_of(scan, {"k.cu": text}) == option


def test_a_macro_that_the_build_always_sets_is_no_option(scan):
    files = {"k.cu": guarded("FAST"), "Makefile": "a: k.cu\n\tnvcc -DFAST $^\n"}
    assert option_of(scan, files) == ""


@pytest.mark.parametrize(
    ("name", "default", "option"),
    [("WITH_FAST", "OFF", "WITH_FAST"), ("WITH_FAST", "ON", ""), ("WITH_CUDA", "OFF", "")],
)
def test_a_source_that_is_built_on_request_names_the_builds_option(scan, name, default, option):
    build = f'option({name} "" {default})\nif({name})\nadd_library(a k.cu)\nendif()\n'
    files = {"k.cu": guarded("1"), "main.cu": ""}
    assert option_of(scan, files | {"CMakeLists.txt": build + "add_library(b main.cu)"}) == option
    # With no other GPU code, the option is the switch for CUDA itself.
    assert option_of(scan, files | {"CMakeLists.txt": build}) == ""


def test_one_programs_build_says_nothing_of_another(scan):
    make = "a: k.cu\n\tnvcc $^\nb: k.cu\n\thipcc -DRED $^\n"
    files = {"one/Makefile": make, "one/k.cu": guarded("!RED"), "two/j.cu": guarded("!RED")}
    assert blocked(scan(files)) == {"j.cu"}


def test_a_source_takes_the_macro_that_the_build_sets_with_it(scan):
    files = {
        "main.cu": '#if defined(HAS_75) || defined(HAS_80)\n#include "sm80.h"\n#endif',
        "sm80.h": "void run();",
        "sm80.cu": '#include "sm80.h"\n' + guarded("1"),
        "CMakeLists.txt": "if(75 IN_LIST ARCHS)\nadd_compile_definitions(HAS_75)\nendif()\n"
        "if(80 IN_LIST ARCHS)\ntarget_sources(a PRIVATE sm80.cu)\n"
        "add_compile_definitions(HAS_80)\nendif()",
    }
    assert option_of(scan, files) == "HAS_80"
