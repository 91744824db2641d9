"""What the headline numbers cover, and what is said of the rest."""

import pytest
from commandline import HAZARD

import cudascope


def kernel(name):
    return f"__global__ void {name}() {{}}\n"


PROJECT = {
    "src/main.cu": '#include "ops.h"\n' + kernel("own") + "int main() { run_ops(); }\n",
    "src/ops.h": "void run_ops();\n",
    "src/ops.cu": '#include "ops.h"\n' + kernel("called") + "void run_ops() {}\n",
    "src/old.cu": kernel("unused"),
    "tests/check.cu": kernel("tested"),
    "examples/show.cu": kernel("shown"),
    "third_party/lib.cu": kernel("borrowed"),
    "build/made.cu": kernel("ignored"),
    ".gitignore": "build/\n",
}


def names(result):
    return sorted(kernel.name for kernel in result.kernels)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["called", "own", "unused"]),
        ({"all": True}, ["borrowed", "called", "own", "shown", "tested", "unused"]),
        ({"entries": ["src/main.cu"]}, ["called", "own"]),
        ({"exclude": ["old.cu"]}, ["called", "own"]),
        ({"include": ["tests/"]}, ["tested"]),
    ],
)
def test_scope(scan, options, expected):
    assert names(scan(PROJECT, **options)) == expected


def test_what_is_left_out_is_named(scan):
    left_out = scan(PROJECT, entries=["src/main.cu"]).coverage.left_out
    assert {each.reason: each.kernels for each in left_out} == {
        "example": 1, "test": 1, "unreached": 1, "vendored": 1,
    }  # fmt: skip


def test_everything_counts_where_the_product_has_no_kernels(scan):
    result = scan({"lib.cpp": "int f();\n", "samples/show.cu": kernel("shown")})
    assert names(result) == ["shown"]
    assert "product has no kernels" in result.coverage.notes[0]


def test_an_unknown_entry_is_an_error_with_a_hint(scan):
    with pytest.raises(cudascope.CudascopeError, match=r"main\.cu") as error:
        scan(PROJECT, entries=["main.cu"])
    assert "src/main.cu" in error.value.hint


def test_a_subfolder_counts_the_outside_kernels_that_it_launches(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "app").mkdir()
    (tmp_path / "lib.cuh").write_text(kernel("used") + kernel("idle"))
    (tmp_path / "app/main.cu").write_text('#include "lib.cuh"\nvoid f() { used<<<1, 1>>>(); }\n')
    result = cudascope.scan(tmp_path / "app", cache=False)
    assert ([k.id for k in result.kernels], result.prefix) == (["../lib.cuh::used"], "app/")


def test_absent_includes_and_submodules_are_blind_spots(scan):
    result = scan({
        "main.cu": '#include <vector>\n#include <cublas_v2.h>\n#include "made.cuh"\n' + kernel("k"),
        ".gitmodules": '[submodule "glm"]\n\tpath = third_party/glm\n',
    })  # fmt: skip
    spots = [(spot.kind, spot.file, spot.line) for spot in result.coverage.blind_spots]
    assert spots == [("include", "main.cu", 3), ("submodule", "third_party/glm", 0)]


def launcher(name, function="run"):
    return f"void {function}() {{ {name}<<<1, 256>>>(); }}\n"


OWN = {"src/own.cu": kernel("own"), "tests/check.cu": kernel("tested") + "int main() {}\n"}


@pytest.mark.parametrize("folder", ["dev", "tests", "examples", "third_party"])
@pytest.mark.parametrize("others", [OWN, {"tests/check.cu": OWN["tests/check.cu"]}])
def test_a_kernel_that_the_product_launches_counts(scan, folder, others):
    files = {
        f"{folder}/k.cuh": HAZARD,
        "a.cu": f'#include "{folder}/k.cuh"\n' + launcher("mark_warps"),
    }
    result = scan({**others, **files})
    assert set(names(result)) - {"own"} == {"mark_warps"}
    assert (f"{folder}/k.cuh", "warp-size-mixed") in {
        (finding.location.file, finding.rule) for finding in result.findings
    }


@pytest.mark.parametrize("path", ["dev/k.cu", "src/test_k.cu", "third_party/k.cu"])
@pytest.mark.parametrize(
    ("declared", "function", "call"),
    [("void run();", "run", "run();"), ("struct Op { void go(); };", "Op::go", "Op op; op.go();")],
)
def test_a_kernel_that_the_product_launches_through_a_call_counts(
    scan, path, declared, function, call
):
    files = {
        "include/op.h": declared,
        path: '#include "op.h"\n' + kernel("used") + launcher("used", function),
        "src/main.cpp": f'#include "op.h"\nint main() {{ {call} }}\n',
    }
    result = scan({**OWN, **files})
    assert {k.name: len(k.launches) for k in result.kernels} == {"own": 0, "used": 1}


def test_what_the_product_calls_on_the_device_counts(scan):
    result = scan({
        **OWN,
        "dev/vote.cuh": "__device__ int vote(int p) { return __ballot_sync(0xffffffff, p); }\n",
        "src/lib.cuh": '#include "../dev/vote.cuh"\n__device__ int any(int p) { return vote(p); }',
    })  # fmt: skip
    assert "dev/vote.cuh" in {finding.location.file for finding in result.findings}


def test_vendored_kernels_count_one_by_one(scan):
    result = scan({
        "vendor/lib.cuh": kernel("used") + kernel("idle"),
        "a.cu": '#include "vendor/lib.cuh"\n' + launcher("used"),
    })  # fmt: skip
    assert names(result) == ["used"]
    assert [(part.reason, part.kernels) for part in result.coverage.left_out] == [("vendored", 1)]


@pytest.mark.parametrize(
    "files",
    [
        {"dev/k.cu": kernel("k") + launcher("k") + "int main() {}"},
        {"tests/fake.cu": kernel("k") + launcher("k"), "lib/real.cpp": "void run() {}"},
        {"tests/k.cu": "#include <gtest/gtest.h>\n" + kernel("k") + launcher("k")},
        {
            "third_party/cub/sum.cuh": kernel("k") + launcher("k", "sum"),
            "src/b.cu": "#include <cub/sum.cuh>\nvoid g() { sum(); }",
        },
    ],
    ids=["another program", "a stand-in", "a test", "a library"],
)
def test_what_the_product_does_not_bring_in(scan, files):
    assert names(scan({**OWN, "src/a.cpp": "void run();\nvoid f() { run(); }", **files})) == ["own"]


def test_an_excluded_kernel_stays_out_though_it_is_launched(scan):
    files = {"dev/k.cuh": kernel("k"), "a.cu": '#include "dev/k.cuh"\n' + launcher("k")}
    assert names(scan({**OWN, **files}, exclude=["dev/"])) == ["own"]


@pytest.mark.parametrize(
    ("more", "others", "counts"),
    [
        ("", {}, True),
        ('#include "depth_test.h"', {"src/depth_test.h": ""}, True),
        ("int main() {}", {}, False),
        ("#include <gtest/gtest.h>", {}, False),
        ("TEST(Depth, Works) {}", {}, False),
        ("", {"src/depth.h": ""}, False),
        (launcher("k"), {"tests/t.cpp": "void run();\nint main() { run(); }"}, False),
        ("", {"cudascope.toml": '[scope]\ntest = ["*_test.cu"]'}, False),
    ],
)
def test_a_name_that_ends_in_test_needs_a_second_sign(scan, more, others, counts):
    assert (
        "k" in names(scan({**OWN, "src/depth_test.cu": kernel("k") + more, **others}))
    ) is counts
