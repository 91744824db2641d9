"""What an existing port saves, and what it never does."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from commandline import CLEAN, DEMO, HAZARD, project, run, scan_json
from hypothesis import given, settings
from hypothesis import strategies as st

import cudascope

TILED = """\
__global__ void NAME(float* v) {
    __shared__ float tile[16][16];
    tile[threadIdx.y][threadIdx.x] = v[threadIdx.x];
    __syncthreads();
    v[threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
"""
BALLOT = """\
__global__ void NAME(int* p) {
    unsigned votes = __ballot_sync(0xffffffff, p[threadIdx.x]);
    p[0] = __popc(votes);
}
"""
FIXED = """\
__global__ void NAME(int* p) {
#ifdef __HIP_PLATFORM_AMD__
    p[0] = __popcll(__ballot(p[threadIdx.x]));
#else
    unsigned votes = __ballot_sync(0xffffffff, p[threadIdx.x]);
    asm("mov.u32 %0, %%laneid;" : "=r"(p[1]));
    p[0] = __popc(votes);
#endif
}
"""
DOUBLE = "__global__ void NAME(double* v) { v[threadIdx.x] *= v[0]; }\n"
BLAS = "void NAME(cublasHandle_t h, float* v) { cublasSscal(h, 64, v, v, 1); }\n" + TILED.replace(
    "NAME", "NAME_tile"
)
HIP_BUILD = """\
project(p)
if(USE_HIP)
  enable_language(HIP)
  add_library(p {hip})
  set_source_files_properties({hip} PROPERTIES LANGUAGE HIP)
  target_compile_definitions(p PRIVATE USE_HIP)
else()
  enable_language(CUDA)
  add_library(p {cuda})
endif()
"""
SETUP = "from torch.utils.cpp_extension import CUDAExtension\nCUDAExtension('m', glob('**/*.cu'))\n"


def named(code, name):
    return code.replace("NAME", name)


def metal(*names):
    return "".join(f"kernel void {name}(device float* v) {{ v[0] *= 2; }}\n" for name in names)


def fault_weeks(estimate):
    return sum(row.weeks for row in estimate.ledger if row.rate.endswith((".wrong", ".blocked")))


FILES = st.dictionaries(
    st.sampled_from(["core/a.cu", "core/b.cu", "core/deep/c.cu", "extra/d.cu", "extra/e.cu"]),
    st.tuples(st.sampled_from([TILED, BALLOT, FIXED, DOUBLE, BLAS]), st.booleans()),
    min_size=1,
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(FILES, st.sets(st.sampled_from(["cmake", "setup", "metal", "config"])))
def test_a_folder_never_costs_more_than_its_project(chosen, evidence):
    names = {path: f"{Path(path).stem}{Path(path).stem}_step" for path in chosen}
    files = {path: named(code, names[path]) for path, (code, _) in chosen.items()}
    ported = [path for path, (_, is_ported) in chosen.items() if is_ported]
    others = {
        "cmake": ("CMakeLists.txt", HIP_BUILD.format(hip=" ".join(ported), cuda=" ".join(chosen))),
        "setup": ("setup.py", SETUP),
        "metal": ("metal/all.metal", metal(*(names[path] for path in ported))),
        "config": ("cudascope.toml", f"[ported.sycl]\nfiles = {ported}\n"),
    }
    with TemporaryDirectory() as folder:
        root = project(Path(folder), {"LICENSE": "", **files, **dict(map(others.get, evidence))})
        whole = cudascope.scan(root, cache=False, jobs=1).estimates
        for part in {(root / path).parent for path in chosen}:
            for target, alone in cudascope.scan(part, cache=False, jobs=1).estimates.items():
                assert alone.correct.likely <= whole[target].correct.likely + 1e-9
                assert alone.tuned.likely <= whole[target].tuned.likely + 1e-9


IDLE_BRANCHES = (
    "#ifdef USE_ROCM\n#include <hip/hip_runtime.h>\n#endif\n",
    "#if defined(__HIP_PLATFORM_AMD__)\n#define ON_AMD 1\n#else\n#define ON_AMD 0\n#endif\n",
    "#ifdef __HIPCC__\n#define cudaMalloc hipMalloc\n#define cudaFree hipFree\n"
    "#define cudaMemcpy hipMemcpy\n#endif\n",
    "#ifdef SYCL_LANGUAGE_VERSION\n#include <sycl/sycl.hpp>\n#endif\n",
)
DEMO_FILES = sorted(path.relative_to(DEMO) for path in DEMO.rglob("*.cu*"))


@pytest.fixture(scope="module", params=[{}, {"setup.py": SETUP}], ids=["plain", "extension"])
def demo(request, tmp_path_factory):
    root = project(shutil.copytree(DEMO, tmp_path_factory.mktemp("demo") / "demo"), request.param)
    return root, cudascope.scan(root, cache=False, jobs=1).estimates


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sets(st.tuples(st.sampled_from(DEMO_FILES), st.sampled_from(IDLE_BRANCHES)), min_size=1))
def test_an_if_that_removes_no_hazard_changes_little(demo, additions):
    original, before = demo
    with TemporaryDirectory() as folder:
        root = shutil.copytree(original, Path(folder) / "demo")
        for path, branch in sorted(additions):
            (root / path).write_text((root / path).read_text() + branch)
        after = cudascope.scan(root, cache=False, jobs=1).estimates
    for target, estimate in after.items():
        assert estimate.correct.likely == pytest.approx(before[target].correct.likely, rel=0.05)
        assert estimate.tuned.likely == pytest.approx(before[target].tuned.likely, rel=0.05)


def test_a_hip_build_saves_the_routine_work_and_none_of_a_live_fault(scan):
    files = {"a.cu": named(TILED, "blur") + HAZARD, "b.cu": named(TILED, "sharpen")}
    plain = scan(files).estimates["hip"]
    found = scan({**files, "CMakeLists.txt": HIP_BUILD.format(hip="a.cu", cuda="a.cu b.cu")})
    built = found.estimates["hip"]
    assert fault_weeks(built) == fault_weeks(plain) > 0
    assert built.kernels["a.cu::mark_warps"].risk == plain.kernels["a.cu::mark_warps"].risk
    assert built.kernels["a.cu::blur"].weeks == 0 < built.kernels["b.cu::sharpen"].weeks
    assert built.tuned.likely < built.from_scratch.tuned.likely
    assert built.from_scratch.tuned.likely == pytest.approx(plain.tuned.likely, rel=0.05)
    assert "It lacks 1 of 3 kernels: `sharpen`" in built.notes[0]


def test_removed_faults_credit_their_own_folder_alone(scan):
    files = {"done/a.cu": named(FIXED, "count") + named(TILED, "blur"), "new/b.cu": CLEAN}
    kernels = scan(files).estimates["hip"].kernels
    assert {id for id, each in kernels.items() if each.ported} == {
        "done/a.cu::count",
        "done/a.cu::blur",
    }


def test_a_kernel_that_hip_never_compiles_is_not_ported(scan):
    hidden = f"#ifndef __HIP_PLATFORM_AMD__\n{named(BALLOT, 'vote')}#endif\n"
    kernels = scan(named(FIXED, "count") + hidden).estimates["hip"].kernels
    assert [each.ported for each in kernels.values()] == [True, False]


def test_a_back_end_leaves_the_kernels_that_it_lacks(scan):
    cuda = named(DOUBLE, "scale_kernel") + named(BLAS, "blur") + named(DOUBLE, "scale_backward")
    found = scan({"cuda/a.cu": cuda, "metal/a.metal": metal("scale_f32", "kernel_blur_tile")})
    estimate = found.estimates["metal"]
    assert {kernel for row in estimate.ledger for kernel in row.kernels} == {
        "cuda/a.cu::scale_backward"
    }
    assert "It lacks 1 of 3 kernels: `scale_backward`" in estimate.notes[0]
    assert estimate.trial_kernel == "cuda/a.cu::scale_backward"
    assert (
        0 < fault_weeks(estimate) < estimate.tuned.likely < estimate.from_scratch.tuned.likely / 3
    )


def test_a_program_s_namesake_beside_it_is_no_back_end(tmp_path):
    files = {"LICENSE": "", "a-cuda/a.cu": CLEAN, "a-metal/a.metal": metal("fill")}
    assert cudascope.scan(project(tmp_path, files) / "a-cuda", cache=False).ports
    project(tmp_path, {"a-cuda/main.cpp": "int main() { return cudaDeviceReset(); }\n"})
    assert not cudascope.scan(tmp_path / "a-cuda", cache=False).ports
    whole = cudascope.scan(tmp_path, cache=False).estimates["metal"]
    assert not whole.is_credited and "`a-cuda/` has its own `main`" in whole.notes[0]


MAIN = "int main() { return cudaDeviceReset(); }\n"


@pytest.mark.parametrize(
    ("folder", "back_end", "more", "is_credited"),
    [
        ("src", "metal", {"src/main.cu": MAIN}, True),
        ("lib/cuda_c", "lib/metal_shaders", {}, True),
        ("ops/kernels", "src/apple/shaders", {}, True),
        ("cuda/bfs", "metal/bfs", {"cuda/bfs/main.cu": MAIN}, False),
        ("a-cuda", "examples/metal", {}, False),
    ],
)
def test_a_folder_sees_the_back_ends_that_its_project_does(
    tmp_path, folder, back_end, more, is_credited
):
    files = {"LICENSE": "", f"{folder}/a.cu": CLEAN, f"{back_end}/a.metal": metal("fill"), **more}
    root = project(tmp_path, files)
    whole, part = (cudascope.scan(p, cache=False).estimates["metal"] for p in (root, root / folder))
    assert whole.is_credited == part.is_credited == is_credited
    assert part.tuned.likely == pytest.approx(whole.tuned.likely)


def test_a_folder_does_not_take_the_back_end_of_another(tmp_path):
    files = {"LICENSE": "", "a-cuda/a.cu": CLEAN, "b-cuda/b.cu": CLEAN}
    root = project(tmp_path, {**files, "b-metal/b.metal": metal("fill")})
    assert not cudascope.scan(root / "a-cuda", cache=False).ports
    assert cudascope.scan(root / "b-cuda", cache=False).ports


def test_a_counterpart_covers_every_type_and_version_of_a_kernel(scan):
    stamp = "#define OP(T, N) __global__ void N(T* v) { v[threadIdx.x] *= 2; }\n"
    code = stamp + "OP(int, twice_u32)\nOP(float, twice_e5m2)\n" + named(TILED, "flip_kernel6")
    (port,) = scan({"a.cu": code, "a.metal": metal("twice", "flip")}).ports
    assert port.coverage == 1


@pytest.mark.parametrize(("twins", "ported"), [(3, 21), (2, 1)])
def test_a_large_back_end_that_mirrors_the_files_covers_their_kernels(scan, twins, ported):
    stems = ("unary", "binary", "ternary")
    files = {f"{s}.cu": "".join(named(DOUBLE, f"{s[0]}{op}") for op in "abcdefg") for s in stems}
    files["unary.cu"] += named(DOUBLE, "ua_backward")
    files |= {f"{stem}.metal": metal(*"wxyz") for stem in stems[:twins]}
    (port,) = scan({**files, "unary.metal": metal("ua", *"wxyz")}).ports
    assert len(port.kernels) == ported


def test_a_mirrored_file_whose_names_carry_over_still_lacks_the_rest(scan):
    names = {stem: [f"{stem}{op}" for op in "abcdefg"] for stem in ("unary", "binary", "ternary")}
    files = {f"{s}.cu": "".join(named(DOUBLE, name) for name in each) for s, each in names.items()}
    files |= {f"{stem}.metal": metal(*each[:5]) for stem, each in names.items()}
    (port,) = scan(files).ports
    assert len(port.kernels) == 15


def test_the_config_states_what_is_ported(tmp_path):
    files = {"old/a.cu": HAZARD, "new/b.cu": named(DOUBLE, "blur") + named(DOUBLE, "sum_rows")}
    plain = scan_json(project(tmp_path, files))
    config = '[ported.hip]\nfiles = ["old/"]\n[ported.metal]\nkernels = ["sum_*", "gone"]\n'
    found = scan_json(project(tmp_path, {"cudascope.toml": config}))
    ported = {k["name"]: [t for t, is_so in k["ported"].items() if is_so] for k in found["kernels"]}
    assert ported == {"blur": [], "sum_rows": ["metal"], "mark_warps": ["hip"]}
    for target in ("hip", "metal"):
        priced, before = found["targets"][target], plain["targets"][target]["weeks"]["tuned"]
        assert priced["weeks"]["tuned"]["likely"] < before["likely"]
        assert priced["from_scratch"]["tuned"] == before
    assert any(row["rate"] == "hip.fix.wrong" for row in found["targets"]["hip"]["ledger"])
    result = run("scan", tmp_path)
    assert "`gone` in ported.metal matches no kernel" in result.stderr
    assert "From scratch" in result.stdout


def test_the_config_can_set_the_scan_s_evidence_aside(scan):
    files = {"a.cu": CLEAN, "a.metal": metal("fill")}
    assert scan(files).estimates["metal"].is_credited
    denied = scan({**files, "cudascope.toml": "ported.metal.detect = false\n"})
    assert not denied.estimates["metal"].is_credited
