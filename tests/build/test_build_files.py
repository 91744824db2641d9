import pytest
from outside import Case

MAKEFILE = """
    # nvcc -lineinfo would help
    NVCC ?= /usr/local/cuda/bin/nvcc
    CXXFLAGS = -O3 -std=c++17 -march=native
    NVCCFLAGS = -O3 \\
        --use_fast_math \\
        -Xptxas -v -G \\
        -gencode arch=compute_80,code=sm_80
    LDLIBS = -lm -lcurl
    LDLIBS += -lcublas -lcudart
    all:
    \t@echo "built with nvcc -rdc=true"
    \t$(NVCC) $(NVCCFLAGS) main.cu $(LDLIBS)
    \tcmake -G Ninja cuda
"""


def flags(case, target=None):
    return [finding.facts["flag"] for finding in case.findings("nvcc-flag", target)]


def test_makefile(scan):
    case = Case(scan, {"Makefile": MAKEFILE})
    assert [(f.rule, f.location.line) for f in case.result.findings] == [
        ("cuda-toolchain", 2),
        ("nvcc-flag", 5),
        ("nvcc-flag", 6),
        ("nvcc-flag", 6),
        ("cuda-architectures", 7),
        ("cuda-link", 9),
        ("cuda-link", 9),
    ]
    assert flags(case) == ["--use_fast_math", "-Xptxas", "-G"]


def test_one_root_cause_for_each_kind(scan):
    case = Case(scan, {f"app{n}/Makefile": MAKEFILE for n in range(5)})
    assert sorted(cause.id for cause in case.result.causes) == [
        "cuda-architectures:build",
        "cuda-link:cublas",
        "cuda-link:runtime",
        "cuda-toolchain:build",
        "nvcc-flag:build",
    ]


def test_cmake(scan):
    text = """
        project(cuda_démo LANGUAGES CXX CUDA)  # not --use_fast_math
        #[[ set(CMAKE_CUDA_ARCHITECTURES 70) ]]
        if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
          set(CMAKE_CUDA_ARCHITECTURES "80;90")
        endif()
        message(STATUS "nvcc builds for ${CMAKE_CUDA_ARCHITECTURES}")
        add_library(cublas a.cu)
        target_compile_options(cublas PRIVATE -O3
          $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr -lineinfo>
          # -Xptxas=-v
        )
        set_target_properties(cublas PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
        target_link_libraries(cublas PRIVATE Threads::Threads
          CUDA::cufft
          curand
          ${CUDA_cusparse_LIBRARY})
    """
    case = Case(scan, {"CMakeLists.txt": text})
    assert sorted({f.location.line for f in case.result.findings}) == [1, 4, 9, 12, 14, 15, 16]
    assert flags(case) == ["--expt-relaxed-constexpr", "-lineinfo", "-rdc=true"]
    assert [f.facts["library"] for f in case.findings("cuda-link")] == [
        "cufft",
        "curand",
        "cusparse",
    ]


def test_setup_py(scan):
    text = """
        import os
        from torch.utils.cpp_extension import CUDAExtension
        parser.add_argument("--use_fast_math")
        os.environ["TORCH_CUDA_ARCH_LIST"] = "8.0"
        gencode = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 90)]
        CUDAExtension("m", ["m.cu"], libraries=["m", "cublas"], extra_compile_args={
            "cxx": ["-O3"],
            "nvcc": ["-O3", "-U__CUDA_NO_HALF_OPERATORS__",
                     "--threads", "4"]})
    """
    case = Case(scan, {"setup.py": text})
    assert [(f.rule, f.location.line) for f in case.result.findings] == [
        ("cuda-architectures", 4),
        ("cuda-architectures", 5),
        ("cuda-link", 6),
        ("nvcc-flag", 9),
    ]


BRANCHED = {
    "Makefile": [
        "ifeq ($(USE_HIP),1)\nCC = hipcc\nelse\nF = -lineinfo\nendif\n",
        "NV = -lineinfo\nifdef USE_HIP\nF = -O3\nelse\nF = $(NV)\nendif\n",
        "ifndef USE_ROCM\nF = -lineinfo\nendif\n",
        "ifeq ($(GPU),cuda)\nF = -lineinfo\nelse ifeq ($(GPU),hip)\nCC = hipcc\nendif\n",
        "ifneq ($(HIPCC),)\nF = -O3\nelse\nF = -lineinfo\nendif\n",
    ],
    "CMakeLists.txt": [
        "if(WITH_HIP)\nenable_language(HIP)\nelse()\nadd_compile_options(-lineinfo)\nendif()\n",
        "if(WITH_CUDA)\nadd_compile_options(-lineinfo)\nendif()\n"
        "if(WITH_HIP)\nenable_language(HIP)\nendif()\n",
    ],
    "setup.py": [
        "if torch.version.hip:\n  nvcc = []\nelse:\n  nvcc = ['-lineinfo']\n",
        "if torch.version.hip is None:\n  nvcc = ['-lineinfo']\n",
        "nvcc = ['-lineinfo']\nif IS_ROCM:\n  flags = []\nelse:\n  flags = nvcc\n",
        "def more():\n  return ['-lineinfo']\nif not IS_ROCM:\n  nvcc = more()\n",
        "nvcc = ['-O3'] if IS_ROCM else ['-lineinfo']\n",
        "nvcc = ['-lineinfo'] if not IS_ROCM else []\n",
        "def nvcc():\n  if is_hip():\n    return []\n  return ['-lineinfo']\n",
    ],
}


@pytest.mark.parametrize(("name", "text"), [(n, t) for n, ts in BRANCHED.items() for t in ts])
def test_a_branch_that_hip_skips_counts_only_for_the_others(scan, name, text):
    case = Case(scan, {name: text})
    assert (flags(case, "hip"), flags(case, "sycl")) == ([], ["-lineinfo"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Makefile", "ifdef USE_CUDA\nF = -lineinfo\nendif\n"),
        ("Makefile", "ifdef USE_HIP\n$(error no)\nelse\nNVCCFLAGS = -lineinfo\nendif\n"),
        ("Makefile", "ifdef USE_HIP\nCC = hipcc\nendif\nF = -lineinfo\n"),
        ("CMakeLists.txt", "if(WITH_CUDA)\nadd_compile_options(-lineinfo)\nendif()\n"),
        ("setup.py", "if ship:\n  pass\nelse:\n  nvcc = ['-lineinfo']\n"),
        ("setup.py", "nvcc = ['-lineinfo']\nif torch.version.hip:\n  nvcc += ['-O2']\n"),
    ],
)
def test_without_such_a_branch_it_counts_for_hip(scan, name, text):
    assert flags(Case(scan, {name: text}), "hip") == ["-lineinfo"]


def test_clangs_option_counts_only_for_an_nvidia_architecture(scan):
    case = Case(scan, {"Makefile": "A = --cuda-gpu-arch=mp_22\nB = --cuda-gpu-arch=sm_80\n"})
    assert case.lines("cuda-architectures") == ["B = --cuda-gpu-arch=sm_80"]


def test_a_folder_for_each_platform(scan):
    files = {
        "cuda/CMakeLists.txt": "enable_language(CUDA)\n",
        "hip/CMakeLists.txt": "enable_language(HIP)\n",
    }
    assert set(Case(scan, files).findings("cuda-toolchain")[0].effects) == {"sycl", "metal"}


def test_files_without_cuda_add_no_code(scan):
    files = {"Makefile": "all:\n\tcc a.c\n", "CMakeLists.txt": "project(a C)\n", "a.py": "x = 1\n"}
    result = Case(scan, files).result
    assert [size.code_lines for size in result.sizes] == [0, 0, 0]
    assert result.coverage.lines == 4


@pytest.mark.parametrize("name", ["Makefile", "Makefile.inc", "CMakeLists.txt"])
def test_suppression_comments(scan, name):
    case = Case(scan, {name: "set(CUDA_FLAGS -lineinfo)  # cudascope: ignore[nvcc-flag] kept\n"})
    assert (len(case.result.findings), len(case.result.hidden)) == (0, 1)


def test_a_library_that_cmake_looks_for(scan):
    text = "project(x CUDA)\nfind_package(CUDNN REQUIRED)\nfind_package(CURL)\n"
    links = [f for f in scan({"CMakeLists.txt": text}).findings if f.rule == "cuda-link"]
    assert [(f.location.line, f.subject) for f in links] == [(2, "cuDNN")]


def test_an_option_added_to_the_list_that_nvcc_gets(scan):
    text = """
        args, host = ["-O3"], []
        args.append("--threads")
        args += ["--threads=4"]
        host.append("--threads=2")
        CUDAExtension("m", ["m.cu"], extra_compile_args={"nvcc": args, "cxx": host})
    """
    assert flags(Case(scan, {"setup.py": text})) == ["--threads", "--threads=4"]
