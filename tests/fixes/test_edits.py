"""Which edits `fix` makes, which need a review, and which it refuses."""

import re

import pytest
from commandline import project, run, scan_json

from cudascope.fixes import planner
from cudascope.model.fix import COMPAT_HEADER


def kernel(body, top=""):
    return f"{top}\n__global__ void k(int *v, float *x) {{\n  {body}\n}}\n"


BALLOT = "__ballot_sync(0xffffffff, v[threadIdx.x])"
LANE = "int lane = threadIdx.x % warpSize;"
SHUFFLE = kernel("v[0] = __shfl_xor_sync(0xffffffff, v[1], 1);")

UNSAFE = {
    "mixed-width": (
        kernel(f"if (threadIdx.x % 32 == 0) v[threadIdx.x / warpSize] = __popc({BALLOT});"),
        "threadIdx.x / COMPAT_WARP32",
    ),
    "constant-width": (
        kernel("__shared__ int s[1024 / warpSize]; v[0] = s[0];"),
        "1024 / COMPAT_WARP32",
    ),
    "sync": (
        kernel(
            "__shared__ int s[32];\n  s[threadIdx.x] = __any_sync(__activemask(), v[0]);\n"
            "  const int other = s[threadIdx.x ^ 1];\n  v[threadIdx.x] = other;"
        ),
        "  __syncwarp(); const int other",
    ),
    "recent-gpu": (
        kernel("\n#if __CUDA_ARCH__ >= 800\n  v[0] = 1;\n#endif"),
        "#if __CUDA_ARCH__ >= 800 || defined(__HIP_DEVICE_COMPILE__)\n",
    ),
    "old-toolkit": (
        kernel("v[0] = 1;", "#if CUDART_VERSION < 11000\n#error old\n#endif"),
        "#if CUDART_VERSION < 11000 && !defined(__HIP_PLATFORM_AMD__)\n",
    ),
    "no-whole-warp": (
        kernel(
            "for (int i = 0; i < blockDim.x / warpSize; ++i) v[threadIdx.x] += v[32 + i];",
            "void run(int *v) { k<<<1, 32>>>(v, 0); }",
        ),
        "blockDim.x / COMPAT_WARP32",
    ),
    "assertion": (
        kernel("assert(__all_sync(0xffffffff, v[0]));", "#include <assert.h>"),
        "COMPAT_WARP32_MASK",
    ),
    "compared-version": (
        kernel("", "bool is_old(int driver) { return driver < CUDART_VERSION; }"),
        "driver < COMPAT_RUNTIME_VERSION",
    ),
    "all-lanes": (
        kernel(f"{LANE} unsigned m = {BALLOT}; if (lane == 0 && m == 0xffffffff) v[0] = 1;"),
        "m == COMPAT_ALL_LANES",
    ),
    "merged-types": (
        kernel("", "void check(cudaError_t status) {}\nvoid check(CUresult status) {}"),
        "!defined(__HIP__)\nvoid check(CUresult status) {}\n#endif\n",
    ),
}


@pytest.mark.parametrize(("code", "edited"), UNSAFE.values(), ids=UNSAFE)
def test_an_edit_that_needs_a_review_needs_the_flag(fix, code, edited):
    text, said = fix(code)
    assert (text, "--unsafe would fix" in said) == (code, True)
    text, said = fix(code, "--unsafe")
    assert (edited in text, "\nReview " in said) == (True, True)
    assert fix(text, "--unsafe")[1].startswith("Nothing to fix.")


REFUSED = {
    "stored-ballot": (kernel(f"{LANE} v[lane] = {BALLOT};"), "in a way that needs 32 bits"),
    "reversed-ballot": (kernel(f"{LANE} v[lane] = __brev({BALLOT});"), "needs 32 bits"),
    "complement": (kernel(f"{LANE} v[lane] = __popc(~{BALLOT});"), "needs 32 bits"),
    "sign-bit": (kernel(f"{LANE} int m = {BALLOT}; v[lane] = m < 0;"), "needs 32 bits"),
    "last-bit": (kernel(f"{LANE} unsigned m = {BALLOT}; v[lane] = m >> 31 & 1;"), "needs 32 bits"),
    "shared-declaration": (
        kernel(f"{LANE} unsigned m = {BALLOT}, n = 3; v[lane] = __popc(m) - n;"),
        "shares its declaration",
    ),
    "argument-list": (
        kernel("v[0] = GET(v[1], 0);", "#define GET(...) __shfl_sync(~0u, __VA_ARGS__)"),
        "as a list",
    ),
    "own-overload": (
        kernel(
            "v[0] = __shfl_up_sync(0xffffffff, v[1], 1);",
            "__device__ Half __shfl_up_sync(unsigned mask, Half v, unsigned by);",
        ),
        "has an overload of `__shfl_up_sync`",
    ),
    "assembly": (
        kernel('\n#ifdef __CUDA_ARCH__\n  asm("trap;"); v[0] = 1;\n#endif'),
        "holds assembly",
    ),
    "own-name": (f"int COMPAT_FULL_MASK;{SHUFFLE}", "has a `COMPAT_FULL_MASK` of its own"),
    "new-finding": (
        kernel("\n#ifdef __CUDA_ARCH__\n  v[0] = __fadd_ru(x[1], x[2]);\n#endif"),
        "withheld: it would add a finding of `unsupported-api` to a.cu",
    ),
}


@pytest.mark.parametrize(("code", "reason"), REFUSED.values(), ids=REFUSED)
def test_what_isnt_understood_is_left_by_hand(fix, code, reason):
    text, said = fix(code, "--unsafe")
    assert text == code
    assert reason in said.partition("Left to do by hand")[2]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.py", f"import cupy\nk = cupy.RawKernel(r'''{SHUFFLE}''', 'k')\n"),
        ("a.cpp", f'const char *source = R"({SHUFFLE})";\n'),
        ("a.cu.in", SHUFFLE),
    ],
)
def test_code_that_isnt_literal_source_is_not_edited(fix, name, code):
    text, said = fix({name: code}, "--unsafe")
    assert text == code
    assert "mask-32-bit" in said.partition("Left to do by hand")[2]


def test_a_withheld_fix_doesnt_take_its_neighbour_with_it(fix):
    text, said = fix(REFUSED["new-finding"][0] + SHUFFLE.replace(" k(", " other("))
    assert ("COMPAT_FULL_MASK" in text, "HIP_DEVICE" in text) == (True, False)
    assert "withheld" in said


def test_a_fix_that_breaks_the_syntax_is_withheld(fix, monkeypatch):
    def careless(bench, hazard, draft):
        draft.edits.append(bench.place(hazard).replace(hazard.span.start, hazard.span.end, "("))

    monkeypatch.setitem(planner.FIXERS, "register-keyword", careless)
    code = kernel("register int a = v[1]; v[0] = a;")
    text, said = fix(code)
    assert (text, "it would add a parse error" in said) == (code, True)


def test_suppressed_and_ignored_findings_stay(fix):
    quiet = SHUFFLE.replace("1);", "1); // cudascope: ignore[mask-32-bit] NVIDIA only")
    assert fix(quiet)[0] == quiet
    assert fix(SHUFFLE, "--ignore=warp-mask")[0] == SHUFFLE


def test_a_macros_body_is_edited_once_for_all_its_uses(fix):
    macro = "#define NEXT(v) \\\n  __shfl_down_sync(0xffffffff, (v), 1)"
    text, _ = fix(kernel("v[0] = NEXT(v[1]) + NEXT(v[2]);", macro))
    assert "\\\n  __shfl_down_sync(COMPAT_FULL_MASK, (v), 1, COMPAT_WARP32)\n" in text


def test_a_vote_with_no_mask_keeps_to_its_warp_too(fix):
    text, said = fix(kernel("if (__any(v[threadIdx.x]) && threadIdx.x % 32 == 0) v[0] += 1;"))
    assert ("compat_warp32_any(v[" in text, "warp-size-mixed" in said) == (True, True)
    assert "0 of them wrong or blocked" in said


def test_an_added_width_puts_no_blame_on_the_distance(fix):
    body = (
        "constexpr unsigned steps(kX * kY / 32);\n"
        "  for (int d(steps / 2); d > 0; d /= 2) x[0] += __shfl_down_sync(~0u, x[threadIdx.x], d);"
    )
    assert "d, COMPAT_WARP32)" in fix(kernel(body, "constexpr unsigned kX(16), kY(16);"))[0]


def test_a_mask_in_brackets_is_wrapped_whole(fix):
    text, _ = fix(kernel("v[0] = __any_sync((1u << v[1]) - (1), v[2]);"))
    assert "__any_sync(COMPAT_WARP32_MASK((1u << v[1]) - (1)), v[2])" in text


def test_a_ports_own_64_is_the_hardwares_width(fix):
    top = "#ifdef __HIP_PLATFORM_AMD__\n#define WARP_SIZE 64\n#else\n#define WARP_SIZE 32\n#endif"
    text, _ = fix(
        kernel(f"int n = __popc({BALLOT}); if (threadIdx.x % WARP_SIZE == 0) v[0] += n;", top)
    )
    assert "compat_popc(__ballot_sync(COMPAT_FULL_MASK," in text


def test_a_widened_ballot_may_be_kept_as_a_truth_value(fix):
    code = kernel(f"{LANE} unsigned m = {BALLOT}; bool some = m; v[lane] = some + __popc(m);")
    assert "compat_lane_mask m" in fix(code)[0]


def test_rows_of_32_threads_keep_their_shuffles_to_themselves(fix):
    body = "v[32 * threadIdx.y + threadIdx.x] = __shfl_sync(__activemask(), v[threadIdx.y], 0);"
    text, said = fix(kernel(body) + "void run(int *v) { k<<<1, dim3(32, 4)>>>(v, 0); }")
    assert ("0, COMPAT_WARP32)" in text, "0 of them wrong" in said) == (True, True)


def test_a_launch_that_the_devices_width_sizes_is_too(fix):
    host = "void run(cudaDeviceProp p, int *v) { k<<<1, p.warpSize>>>(v, 0); }\n"
    assert "compat_popc(" in fix(kernel(f"v[0] = __popc({BALLOT});") + host)[0]


def test_hip_source_is_edited_in_its_own_spelling(fix):
    code = (
        "#include <hip/hip_runtime.h>\n"
        "void run(hipEvent_t *e) { hipDeviceSynchronize(); hipEventCreate(e, 0); }\n"
        "__global__ void k(int *v) { hipError_t e; v[0] = __shfl_sync(0xffffffff, v[1], 0); }\n"
    )
    assert fix({"a.hip": code})[0] == (
        code.replace("runtime.h>\n", f'runtime.h>\n#include "{COMPAT_HEADER}"\n')
        .replace("Create(", "CreateWithFlags(")
        .replace("0xffffffff, v[1], 0", "COMPAT_FULL_MASK, v[1], 0, COMPAT_WARP32")
    )


@pytest.mark.parametrize(
    "body",
    [
        "for (int d = 32; d; d /= 2) x[0] += __shfl_down_sync(0xffffffff, x[threadIdx.x], d);",
        "v[threadIdx.x] = __shfl_sync(0xffffffff, v[threadIdx.x], 63);",
        "const int half = 1 << 4; x[0] += __shfl_down_sync(0xffffffff, x[threadIdx.x], 2 * half);",
        "auto sum = [](float y) { return y + __shfl_down_sync(0xffffffff, y, 32); };",
    ],
)
def test_hip_source_for_64_lanes_is_not_cut_to_32(fix, body):
    text, _ = fix({"a.hip": kernel(body, "#include <hip/hip_runtime.h>")})
    assert body.replace("0xffffffff", "COMPAT_FULL_MASK") in text


def test_a_literal_that_changes_the_rounding_needs_a_review(fix):
    code = kernel("x[0] = x[1] * 0.1 + x[2] * M_PI;")
    assert fix(code, "--target=metal")[0] == code
    assert "x[1] * 0.1f + x[2] * float(M_PI);" in fix(code, "--target=metal", "--unsafe")[0]


def test_a_source_that_is_compiled_at_run_time_gets_no_include_unasked(fix):
    loader = "import cupy\nmodule = cupy.RawModule(code=open('a.cu').read())\n"
    text, said = fix({"a.cu": SHUFFLE, "load.py": loader})
    assert (text, "load.py may compile a.cu at run time" in said) == (SHUFFLE, True)


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        ("// Licence\n\n// About k.", "// Licence\n\n@\n// About k."),
        ("#ifndef K_H\n#define K_H\n", "#ifndef K_H\n#define K_H\n@\n"),
        ("#pragma once\n#ifdef X\n#include <x.h>\n#endif", "#pragma once\n@\n#ifdef X"),
        ("#include <a.h>\nnamespace n {\n#include <b.h>\n}", "#include <a.h>\n@\nnamespace"),
        ("#include <a.h> /* two\nlines */", "#include <a.h> /* two\nlines */\n@\n"),
    ],
)
def test_the_include_goes_at_the_top_level(fix, top, expected):
    text, _ = fix(top + SHUFFLE + "#endif\n" * ("K_H" in top))
    assert text.startswith(expected.replace("@", f'#include "{COMPAT_HEADER}"'))


def test_a_file_that_is_included_in_braces_gets_the_header_from_outside_them(fix, tmp_path):
    body = kernel(f"{LANE} unsigned m = {BALLOT}; v[lane] = __popc(m);")
    outer = 'namespace n {\n#include "all.inl"\n}\n'
    text, _ = fix({"a.cu": outer, "all.inl": '#include "k.inl"\n', "k.inl": body})
    assert text == f'#include "{COMPAT_HEADER}"\n{outer}'
    assert "compat_lane_mask m" in (tmp_path / "k.inl").read_text()


@pytest.mark.parametrize(("folder", "flags"), [("third_party/x", []), ("tests", ["--all"])])
def test_the_product_takes_no_header_from_other_code(fix, tmp_path, folder, flags):
    run("fix", project(tmp_path / folder, {"k.cuh": SHUFFLE}), "--write")
    text, _ = fix({"src/a.cu": kernel("v[0] = __dp4a(v[1], v[2], 0);")}, *flags)
    assert f'#include "{COMPAT_HEADER}"' in text
    assert "dp4a" not in (tmp_path / folder / COMPAT_HEADER).read_text()


def test_a_later_run_extends_the_header_and_keeps_the_line_numbers(fix, tmp_path):
    checked = "#include <assert.h>\n__device__ void check(int v) { assert(v); }"
    first, _ = fix({"lib/a.cu": checked + SHUFFLE})
    header = tmp_path / "lib" / COMPAT_HEADER
    assert set(re.findall(r"COMPAT_\w+", header.read_text())) == {"COMPAT_FULL_MASK"}
    mine = header.read_text() + "// mine"
    header.write_text(mine)
    second, _ = fix(
        {
            "lib/a.cu": first.replace("#line 2\n", "#line 1\n#include <builtin_types.h>\n"),
            "app/b.cu": kernel("v[0] = __dp4a(v[1], v[2], __shfl_xor_sync(~0u, v[3], 1));"),
        }
    )
    assert "#endif\n#line 2\n__device__ void check" in second
    assert second.count(COMPAT_HEADER) == 1
    assert f'#include "../lib/{COMPAT_HEADER}"' in (tmp_path / "app" / "b.cu").read_text()
    assert header.read_text().startswith(f"{mine}\n")
    assert header.read_text().count("#ifndef") == 2


def test_fixing_is_no_port_and_costs_the_other_targets_nothing(tmp_path):
    root = project(tmp_path, {"a.cu": "#include <cuda_bf16.h>\n#include <helper_math.h>" + SHUFFLE})
    before = scan_json(root)
    run("fix", root, "--write")
    after = scan_json(root)
    assert after["ports"] == []
    assert after["summary"] == before["summary"]
    fixed = {"unmapped-header", "mask-32-bit"}
    rules = [
        {f["rule"] for f in each["findings"] if "hip" in f["effects"]} for each in (before, after)
    ]
    assert rules[1] == rules[0] - fixed
    weeks = [each["targets"]["metal"]["weeks"]["tuned"]["likely"] for each in (before, after)]
    assert weeks[1] == pytest.approx(weeks[0], rel=0.05)


def test_fix_takes_one_target(tmp_path):
    result = run("fix", project(tmp_path, {"a.cu": SHUFFLE}), "--target=hip,sycl")
    assert (result.exit_code, "one target" in result.stderr) == (2, True)
