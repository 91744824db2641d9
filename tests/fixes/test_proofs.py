"""Each kind of safe fix keeps nvcc's PTX, builds for AMD, and computes what NVIDIA does."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from commandline import ROOT, output, project, run, scan_json, tool

from cudascope.fixes.header import addition, parts

FIXTURES = ROOT / "fixtures" / "fixes"
KERNELS = sorted(path.stem for path in (FIXTURES / "lanes").glob("*.cu"))
#: These don't build for HIP at all before their fix, since they call what it lacks.
UNBUILDABLE = {"groups", "half_atomics", "intrinsics", "packed"}
LAUNCH = re.compile(r"void launch_\w+\(.*<<<1, (\d+)>>>.*")
#: The emulator has all that the fixtures use of these.
HEADERS = (
    "cooperative_groups.h", "cooperative_groups/reduce.h", "cooperative_groups/scan.h",
    "cub/warp/warp_reduce.cuh", "cuda_fp16.h", "hip/hip_cooperative_groups.h", "hip/hip_runtime.h",
    "hipcub/hipcub.hpp",
)  # fmt: skip
CUDA = ("-D__CUDA_ARCH__=900", "-DLANES=32")
HIP = ("-D__HIP__", "-D__HIP_PLATFORM_AMD__", "-D__HIP_DEVICE_COMPILE__")
#: Uses the names of the header that no fixture does.
OTHER_USES = """
#include <hip/hip_fp16.h>
struct __builtin_align__(16) __device_builtin__ Wide { float x; };
__global__ void __maxnreg__(32) uses(float4 *v, int *i, unsigned *u, nv_half2 *h, char4 *c) {
  __stwb(v, compat_ldcg(v + 1)), __stcg(v + 2, compat_ldca(v + 3)), v[4] = __ldcv(v + 5);
  *i = __dp4a(c[0], c[1], __ldlu(i)) + atomicCAS_block(i, 0, 1) + atomicInc_block(u, 4);
  *h = h2div(h[1], compat_atomic_add(h, h[2])), v->x = __tanhf(compat_atomic_add(&v->y, 1));
  *u = COMPAT_ALL_LANES == __ballot(*i);
  if (compat_warp32_any(*i) && compat_warp32_all(*i)) *u = compat_warp32_ballot(*i);
  *i = llmin(*i, ullmax(*u, 1)) + __nv_bswap32(*u) + __bfloat162ll_rd(__short2bfloat16_rn(*i));
  h->x = __double2half(*i);
  __brkpt();
}
float host(float x) { return compat_rcbrtf(x) + compat_normcdff(x) + COMPAT_DRIVER_VERSION; }
"""


def build(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    root = shutil.copytree(FIXTURES, tmp_path_factory.mktemp("fixed") / "tree")
    for folder in ("lanes", "dialect", "extension"):
        output("fix", root / folder, "--write")
    output("fix", root / "dialect" / "literals.cu", "--write", "--target=metal")
    return root


@pytest.fixture(scope="module")
def emulate(tmp_path_factory):
    """By kernel: its fault or `ok`, and what it wrote."""

    def emulate(root, flags, kernels=KERNELS):
        folder = shutil.copytree(root / "lanes", tmp_path_factory.mktemp("run") / "lanes")
        for header in HEADERS:
            (folder / header).parent.mkdir(parents=True, exist_ok=True)
            (folder / header).touch()
        lines, calls = [f'#include "{Path(__file__).with_name("emulator.h")}"'], []
        for name in kernels:
            text = (folder / f"{name}.cu").read_text()
            lines.append(LAUNCH.sub("", text))
            calls.append(f'emulator::run("{name}", {name}, {LAUNCH.search(text)[1]});')
        (folder / "main.cpp").write_text("\n".join([*lines, "int main() {", *calls, "}"]))
        build(tool("g++"), "-O0", "-w", "-I.", *flags, "main.cpp", "-o", "main", cwd=folder)
        rows = (line.split() for line in build("./main", cwd=folder).splitlines())
        return {name: (fault, values) for name, fault, *values in rows}

    return emulate


@pytest.fixture(scope="module")
def on_nvidia(emulate):
    results = emulate(FIXTURES, CUDA)
    assert all(set(values) != {"0"} for _, values in results.values())
    return results


@pytest.mark.parametrize("lanes", [32, 64])
def test_fixed_kernels_compute_what_nvidia_does(fixed, emulate, on_nvidia, lanes):
    results = emulate(fixed, [*HIP, f"-DLANES={lanes}"])
    assert [name for name in KERNELS if results[name] != on_nvidia[name]] == []


def test_unfixed_kernels_are_wrong_on_64_lanes(emulate, on_nvidia):
    kernels = sorted(set(KERNELS) - UNBUILDABLE)
    results = emulate(FIXTURES, [*HIP, "-DLANES=64"], kernels)
    right = {name for name in kernels if results[name][1] == on_nvidia[name][1]}
    # The values would be right in these alone, if HIP took their masks.
    assert {name: results[name][0] for name in right} == {
        "first_warp": "narrow-mask",
        "half_wave": "abort",
        "one_warp": "narrow-mask",
    }


def test_a_mask_of_64_ones_would_abort_in_a_partial_warp(emulate, tmp_path):
    root = shutil.copytree(FIXTURES, tmp_path / "tree")
    kernels = ["first_warp", "one_warp"]
    for path in (root / "lanes" / f"{name}.cu" for name in kernels):
        path.write_text(re.sub(r"\((0xffffffffu|~0u|-1)", "(~0ull", path.read_text()))
    results = emulate(root, [*HIP, "-DLANES=64"], kernels)
    assert [fault for fault, _ in results.values()] == ["abort", "abort"]


MIXED = """\
__global__ void NAME(const int *in, int *out) {
  int v = in[threadIdx.x];
  BODY
}
void launch_NAME(const int *in, int *out) { NAME<<<1, BLOCK>>>(in, out); }
"""
TREE = "for (int d = warpSize / 2; d; d /= 2) v OP __shfl_xor_sync(~0u, v | 1, d);"
#: By kernel: its block, and its code. In all but the first, half of a wavefront has no threads.
MIXES = {
    "short_tree": (
        "128",
        "for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(__activemask(), v, d);\n"
        "if (threadIdx.x % warpSize == 0) atomicAdd(out, v);",
    ),
    "one_warp": ("32", f"{TREE.replace('OP', '*=')} out[threadIdx.x] = v;"),
    "first_warp": ("128", f"if (threadIdx.x >= 32) return; {TREE.replace('OP', '*=')} *out = v;"),
    "last_lane": ("32", "out[threadIdx.x] = __shfl_sync(~0u, v, warpSize - 1);"),
}


def test_a_mix_of_widths_is_still_reported_until_the_unsafe_fix_settles_it(emulate, tmp_path):
    for name, (block, body) in MIXES.items():
        code = MIXED.replace("NAME", name).replace("BLOCK", block).replace("BODY", body)
        project(tmp_path, {f"lanes/{name}.cu": code})
    wide = [*HIP, "-DLANES=64"]
    expected = emulate(tmp_path, CUDA, MIXES)
    output("fix", tmp_path, "--write")
    assert [k for k, got in emulate(tmp_path, wide, MIXES).items() if got == expected[k]] == []
    findings = scan_json(tmp_path, "--target=hip")["findings"]
    wrong = {Path(each["file"]).stem for each in findings if each["effects"].get("hip") == "wrong"}
    assert wrong == set(MIXES)
    output("fix", tmp_path, "--write", "--unsafe")
    assert emulate(tmp_path, wide, MIXES) == expected


def test_a_sum_is_right_in_half_a_wavefront(emulate, tmp_path):
    body = f"{TREE.replace('OP', '+=').replace(' | 1', '')} out[threadIdx.x] = v;"
    code = MIXED.replace("NAME", "total").replace("BLOCK", "32").replace("BODY", body)
    expected = emulate(project(tmp_path, {"lanes/total.cu": code}), CUDA, ["total"])
    assert "warp-size-mixed" not in run("fix", tmp_path, "--write").stderr
    assert emulate(tmp_path, [*HIP, "-DLANES=64"], ["total"]) == expected


def test_nothing_wrong_or_blocked_is_left(fixed):
    def breaking(root):
        findings = scan_json(root, "--target=hip")["findings"]
        return [f for f in findings if f["effects"].get("hip") in ("wrong", "blocked")]

    assert {each["file"] for each in breaking(FIXTURES)} == {
        path.relative_to(FIXTURES).as_posix()
        for path in FIXTURES.glob("*/*.cu")
        if path.stem != "literals"
    }
    assert breaking(fixed) == []
    assert "x > 0.25f" in (fixed / "dialect" / "literals.cu").read_text()


def test_a_second_run_changes_nothing(fixed):
    again = run("fix", fixed)
    assert (again.stdout, again.stderr.splitlines()[0]) == ("", "Nothing to fix.")


def as_one_source(root, folder):
    """Copies a tree to `folder`, with one source that includes the rest, to compile only once."""
    shutil.rmtree(folder, ignore_errors=True)
    sources = sorted(shutil.copytree(root, folder).glob("*/*.cu"))
    includes = (f'#include "{path.relative_to(folder)}"\n' for path in sources)
    project(folder / "absent", {"torch/extension.h": ""})
    (folder / "all.cu").write_text("".join(includes))
    return folder


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_nvcc_emits_the_same_ptx(fixed, tmp_path):
    def ptx(root):
        folder = as_one_source(root, tmp_path / "tree")
        build("nvcc", "-std=c++17", "-arch=sm_90", "-Iabsent", "-ptx", "all.cu", cwd=folder)
        return (folder / "all.ptx").read_text()

    before = ptx(FIXTURES)
    assert "__assertfail" in before
    assert ptx(fixed) == before


needs_hip = pytest.mark.skipif(
    not (shutil.which("hipcc") and shutil.which("hipify-perl")), reason="hipcc is not installed"
)


def hipified(root, folder):
    as_one_source(root, folder)
    sources = [path for path in folder.glob("*/*") if path.is_file()]
    build("hipify-perl", "-inplace", "-quiet-warnings", *sources, cwd=folder)
    tiles = folder / "extension" / "tiles.cu"
    # PyTorch's translator does this as well.
    tiles.write_text(re.sub(r"\bstd(::m(?:in|ax)\()", r"\1", tiles.read_text()))
    return folder


@needs_hip
def test_hip_compiles_the_fixed_code_and_not_the_rest(fixed, tmp_path):
    before, after = hipified(FIXTURES, tmp_path / "before"), hipified(fixed, tmp_path / "after")
    hipcc = ("hipcc", "-std=c++17", "-xhip", "-Iabsent", "-O1", "-S", "-o", "out")
    for gpu in ("gfx942", "gfx1100"):
        build(*hipcc, f"--offload-arch={gpu}", "--offload-device-only", "all.cu", cwd=after)
    build(*hipcc, "--offload-arch=gfx942", "--offload-host-only", "all.cu", cwd=after)
    broken = ("dialect/spellings", "dialect/types", "extension/tiles", "lanes/intrinsics")
    for source in (f"{each}.cu" for each in broken):
        with pytest.raises(AssertionError, match="error"):
            build(*hipcc, "--offload-arch=gfx942", "--offload-device-only", source, cwd=before)


@needs_hip
def test_hip_compiles_every_part_of_the_header(tmp_path):
    uses = (
        f"__device__ int use{name}(int a) {{ return {name}(a{', 1' * ('int b' in part.text)}); }}\n"
        for name, part in parts().items()
        if "compat_packed" in part.needs
    )
    (tmp_path / "all.hip").write_text(addition(parts(), None) + OTHER_USES + "".join(uses))
    only_device = ("--offload-arch=gfx942", "--offload-device-only", "-S")
    build("hipcc", "-std=c++17", *only_device, "all.hip", "-o", "out", cwd=tmp_path)


def test_a_host_compiler_takes_the_header_on_either_platform(tmp_path):
    (tmp_path / "hip").mkdir()
    (tmp_path / "hip" / "hip_version.h").touch()
    (tmp_path / "twice.c").write_text(2 * addition(parts(), None))
    for flags in ([], ["-D__HIP_PLATFORM_AMD__"]):
        build(tool("gcc"), "-Wall", "-Werror", "-I.", *flags, "-c", "twice.c", cwd=tmp_path)
