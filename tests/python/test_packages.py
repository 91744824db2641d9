"""A Python project's NVIDIA-only dependencies are work, with or without a kernel."""

import json

import pytest
from outside import Case

from cudascope.model.grammars import grammar
from cudascope.targets import TARGET_NAMES
from cudascope.targets.packages import replacements


def found(scan, name, text):
    case = Case(scan, {name: text, "main.py": "print(1)"})
    return {f.facts["package"]: case.text(f.location) for f in case.findings("nvidia-package")}


@pytest.mark.parametrize(
    ("name", "text", "package", "line"),
    [
        ("a.py", "import os, tensorrt as trt", "tensorrt", "tensorrt"),
        ("a.py", "def f():\n    from flash_attn.ops import (\n  x)", "flash-attn", "from"),
        ("a.py", "from nvidia import dali", "dali", "dali"),
        ("a.py", "from cuda import cudart", "cuda-python", "cudart"),
        ("a.py", "from cudf import *", "cudf", "cudf"),
        ("a.pyx", "cimport cython\nimport cupy", "cupy", "cupy"),
        ("requirements.txt", "numpy\ncupy_cuda12x>=13  # arrays", "cupy", "cupy"),
        ("requirements.txt", "torch==2.4.0+cu121 \\\n  --hash=sha256:1", "pytorch", "torch"),
        (
            "requirements.in",
            "--extra-index-url https://download.pytorch.org/whl/cu124",
            "pytorch",
            "-",
        ),
        ("requirements/gpu.txt", "jax\njax[k8s, cuda12]", "jax", "cuda12"),
        ("gpu-requirements.txt", "git+https://a.b/c.git#egg=tinycudann", "tinycudann", "git"),
        ("requirements.txt", "https://a.b/flash_attn-2.7+cu12-cp311.whl", "flash-attn", "whl"),
        ("environment.yml", "dependencies:\n  - rapidsai::cuml=24.10", "cuml", "cuml"),
        (
            "pyproject.toml",
            '[project]\ndependencies = [\n "a",\n "tensorrt-cu12",\n]',
            "tensorrt",
            "cu12",
        ),
        ("pyproject.toml", '[tool.poetry.dependencies]\nfaiss-gpu = "^1.7"', "faiss", "faiss"),
        ("Pipfile", '[packages]\npycuda = "*"', "pycuda", "pycuda"),
        (
            "setup.cfg",
            "[options]\ninstall_requires =\n  a\n  xformers>=0.1",
            "xformers",
            "xformers",
        ),
        ("setup.py", "import setuptools\nsetup(install_requires=[\n'pynvml'])", "nvml", "pynvml"),
        (
            "a.ipynb",
            json.dumps(
                {
                    "cells": [
                        {"cell_type": "code", "source": ["x = 1\n", "!pip install -q cudf-cu12"]}
                    ]
                },
                indent=1,
            ),
            "cudf",
            "pip",
        ),
    ],
)
def test_a_package_is_found_on_its_line(scan, name, text, package, line):
    packages = found(scan, name, text)
    assert list(packages) == [package]
    assert line in packages[package]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "import torch, jax, faiss, onnxruntime, numba\n# import tensorrt\n'import cupy'"),
        ("a.py", "from .tensorrt import build\nfrom apex import views\nimport cupyish"),
        ("requirements.txt", "torch==2.4.0+rocm6.1\ncupy-rocm-5-0\nfaiss-cpu\njax\n# tensorrt"),
        ("pyproject.toml", '[project]\nname = "tensorrt"\nkeywords = ["cupy"]'),
        ("pyproject.toml", '[[tool.mypy.overrides]]\nmodule = ["tensorrt"]'),
        ("tensorrt/__init__.py", "from tensorrt.core import x"),
    ],
)
def test_what_is_no_such_dependency(scan, name, text):
    assert found(scan, name, text) == {}


def test_each_target_has_its_replacement_and_its_weeks(scan):
    result = scan({"a.py": "import tensorrt\nimport cupy\n", "requirements.txt": "tensorrt\n"})
    engine, arrays, _ = result.findings
    assert engine.effects == dict.fromkeys(("hip", "sycl", "metal"), "blocked")
    for target, word in (("hip", "MIGraphX"), ("sycl", "OpenVINO"), ("metal", "Core ML")):
        assert word in engine.verdicts[target].fix
        assert result.estimates[target].tuned.likely > 0
        assert not any("nothing to port" in note for note in result.estimates[target].notes)
    assert arrays.effects == {"hip": "manual", "sycl": "blocked", "metal": "blocked"}
    assert [cause.subject for cause in result.causes] == ["TensorRT", "CuPy"]


@pytest.mark.parametrize(
    ("name", "text", "effect", "option"),
    [
        ("a.py", "try:\n    import tensorrt\nexcept ImportError:\n    pass", "manual", ""),
        ("a.py", "try:\n    import tensorrt\nexcept ImportError:\n    raise X()", "blocked", ""),
        ("a.py", "if __name__ == '__main__':\n    import tensorrt", "blocked", ""),
        ("a.py", "if is_trt_available():\n    import tensorrt", "manual", ""),
        ("a.py", "if torch.version.hip is None:\n    import tensorrt", None, ""),
        (
            "pyproject.toml",
            '[project.optional-dependencies]\nfast = ["tensorrt"]',
            "manual",
            "fast",
        ),
        ("pyproject.toml", '[dependency-groups]\ngpu = ["tensorrt-cu12>=10"]', "manual", "gpu"),
        ("setup.py", "import setuptools\ns(extras_require={'trt': ['tensorrt']})", "manual", "trt"),
    ],
)
def test_a_package_that_the_project_can_do_without(scan, name, text, effect, option):
    (finding,) = scan({name: text}).findings
    assert (finding.effects.get("hip"), finding.option) == (effect, option)


def test_a_list_for_one_platform_spares_those_with_their_own(scan):
    files = {"requirements-cuda.txt": "tensorrt", "requirements-rocm.txt": "numpy"}
    assert set(scan(files).findings[0].effects) == {"sycl", "metal"}
    marked = {"requirements.txt": 'tensorrt; sys_platform != "darwin"'}
    assert set(scan(marked).findings[0].effects) == {"hip", "sycl"}


def test_every_package_has_its_replacements():
    assert set(replacements()) == set(grammar("packages")["packages"])
    assert {name for each in replacements().values() for name in each} <= {*TARGET_NAMES, "any"}


@pytest.mark.parametrize(
    ("package", "is_verified"), [("flash-attn", True), ("spconv-cu120", False)]
)
def test_a_replacement_is_unverified_unless_it_was_checked(scan, package, is_verified):
    (finding,) = scan({"requirements.txt": package}).findings
    assert finding.verdicts["hip"].verified == is_verified
