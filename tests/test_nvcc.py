"""The fixtures' kernels agree with what nvcc compiles."""

import shutil
from pathlib import Path

import pytest
from ptx_entries import compare

FIXTURES = Path(__file__).parents[1] / "fixtures"
CASES = sorted(
    path
    for path in (FIXTURES / "cases").iterdir()
    if any(b"__global__" in source.read_bytes() for source in path.glob("*.cu"))
)
#: A toolkit may come without cuBLAS and cuFFT, and no kernel depends on them.
STAND_INS = {
    "cublas_v2.h": """
        typedef struct cublasContext *cublasHandle_t;
        enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
        enum { CUBLAS_OP_N, CUBLAS_OP_T };
        cublasStatus_t cublasCreate(...), cublasDestroy(...), cublasSgemm(...);
    """,
    "cufft.h": """
        typedef int cufftHandle;
        typedef float2 cufftComplex;
        int cufftExecR2C(...), cufftExecC2R(...);
    """,
    "cublasLt.h": """
        typedef struct cublasLtLayout *cublasLtMatrixLayout_t;
        enum cublasLtOrder_t { CUBLASLT_ORDER_COL32, CUBLASLT_MATRIX_LAYOUT_ORDER };
        int cublasLtMatrixLayoutCreate(...), cublasLtMatrixLayoutSetAttribute(...);
    """,
}

pytestmark = pytest.mark.skipif(
    not (shutil.which("nvcc") and shutil.which("c++filt")), reason="nvcc is not installed"
)


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    headers = tmp_path_factory.mktemp("headers")
    for name, text in STAND_INS.items():
        (headers / name).write_text(text)
    return ["-arch=sm_90", f"-I{headers}"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_cases(case, flags):
    found = compare(case, flags)
    assert found.agreed
    assert not found.missed | found.invented | found.uninstantiated | found.inactive


def test_demo(flags):
    demo = FIXTURES / "demo"
    found = compare(demo, [*flags, f"-I{demo / 'include'}"])
    assert len(found.agreed) >= 8
    assert not found.missed | found.invented


def test_kernels_that_nvcc_leaves_out_are_listed_apart(flags):
    found = compare(FIXTURES / "launches", flags)
    assert found._asdict() == {
        "agreed": {
            "clear",
            "behind_a_macro",
            "after_the_type",
            "root_kernel",
            "grow_kernel",
            "fill",
        },
        "missed": set(),
        "invented": set(),
        "uninstantiated": {"never_instantiated"},
        "inactive": {"switched_off"},
    }
