"""What the headline numbers cover, and what is said of the rest."""

import pytest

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
