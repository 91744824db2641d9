"""GPU code that a scan doesn't read is named, and a gate doesn't pass it."""

import shlex

import pytest
from commandline import CLEAN, HAZARD, output, project, run, scan_json

from cudascope.model import limits
from cudascope.rules import RULES
from cudascope.rules.framework.check import check

UNREAD = {
    "saxpy.cuf": "attributes(global) subroutine saxpy(x)\nend subroutine\n",
    "saxpy.F90": "  ATTRIBUTES(GLOBAL) SUBROUTINE saxpy(x)\n".encode("utf-16"),
    "loop.f90": "!$cuf kernel do <<<*, *>>>\ndo i = 1, n\n",
    "add.ptx": ".version 8.0\n.visible .entry add(.param .u64 p) { ret; }\n",
    "add.jl": "using CUDA\nadd!(a) = a[threadIdx().x] += 1\n@cuda threads=4 add!(a)\n",
    "add.rs": "#[kernel]\npub unsafe fn add(a: *mut f32) {}\n",
    "nvptx.rs": 'pub unsafe extern "ptx-kernel" fn add() {}\n',
    "grid.f90": "attributes(grid_global) subroutine grid(x)\n",
    "old.f77": "      attributes(global) subroutine old(x)\n",
    "saxpy.cuf.in": "attributes(global) subroutine saxpy(x)\n",
    "add.ptx.in": ".visible .entry add(.param .u64 p) { ret; }\n",
    "call.jl": "@cuda(threads=4, add!(a))\n",
    "script": "#!/usr/bin/env python\nfrom numba import cuda\n@cuda.jit\ndef k(a):\n    a[0] = 1\n",
    "k.cpp.Cuda": HAZARD,
    "k.cu.txt": HAZARD,
    "kernels": "__global__ void\n__launch_bounds__(64) k(int *p)\n{\n}\n",
}
HARMLESS = {
    "README.md": HAZARD,
    "fix.patch": HAZARD,
    "port.hip": HAZARD,
    "k.cu~": HAZARD,
    "libk.so.1": b"\x7fELF\1\0\0\0" + bytes(range(256)) + HAZARD.encode(),
    "plain.f90": "! attributes(global) isn't used\nend\n",
    "plain.rs": "fn kernel() {}\n",
    "count.sh": "grep -c '__global__ void' *.cu\n",
}


def gate(root, *options):
    return run("scan", root, "--fail-on=wrong", *options)


def spots(report):
    return [(spot["kind"], spot["file"]) for spot in report["coverage"]["blind_spots"]]


@pytest.mark.parametrize("name", UNREAD)
def test_a_gpu_source_that_is_not_read_is_named(tmp_path, name):
    project(tmp_path, {name: UNREAD[name]})
    assert spots(scan_json(tmp_path)) == spots(scan_json(tmp_path / name)) == [("unread", name)]
    project(tmp_path, {"a.cu": CLEAN})
    result = gate(tmp_path)
    assert result.exit_code == 1
    assert f"These numbers leave out GPU code that wasn't read: {name}" in result.stdout
    assert gate(tmp_path, "--exclude", name).exit_code == 0


@pytest.mark.parametrize("command", ["scan", "memo", "report"])
@pytest.mark.parametrize("files", [{"k.cuf": UNREAD["saxpy.cuf"]}, {"k.cu": "\0" + HAZARD}])
def test_such_a_project_is_never_told_that_there_is_nothing_to_port(tmp_path, command, files):
    text = " ".join(output(command, project(tmp_path, {"main.c": "int x;", **files})).split())
    assert "nothing to port" not in text
    assert "the cost of a port is unknown" in text


def test_prose_binaries_and_plain_code_are_not_named(tmp_path):
    assert spots(scan_json(project(tmp_path, {"a.cu": CLEAN, **HARMLESS}))) == []


def test_an_included_file_is_read_whatever_its_name(tmp_path):
    report = scan_json(project(tmp_path, {"a.cu": '#include "k.def"\n', "k.def": HAZARD}))
    assert (spots(report), report["summary"]["kernel_count"]) == ([], 1)


def test_an_output_does_not_replace_such_a_source(tmp_path):
    project(tmp_path, {"a.cu": CLEAN, "k.cpp.Cuda": HAZARD})
    assert run("scan", tmp_path, "-o", tmp_path / "k.cpp.Cuda").exit_code == 2
    assert (tmp_path / "k.cpp.Cuda").read_text() == HAZARD


def test_a_known_extension_wins_over_the_name_makefile(scan):
    result = scan({"makefile.cu": CLEAN, "Makefile.inc": "all:\n\t./run tests/*.cu\n"})
    assert (result.summary.kernel_count, result.coverage.blind_spots) == (1, ())


PADDING = " " * limits.FILE_BYTES
SKIPPED = {
    "too large": ("big.cu", lambda: HAZARD + PADDING),
    "CUDA at the end of a large header": ("big.h", lambda: PADDING + HAZARD),
    "a stray NUL": ("src/a [1].cu", lambda: "// \0\n" + HAZARD),
    "an unclosed comment": ("open.cu", lambda: "/* note\n" + HAZARD),
    "a kernel past the limit": ("long.cu", lambda: HAZARD.replace("{", "{" + "x++;" * 300_000)),
}


@pytest.mark.parametrize("case", SKIPPED)
def test_the_gate_fails_on_a_skipped_file_and_says_how_to_exclude_it(tmp_path, case):
    name, text = SKIPPED[case]
    project(tmp_path, {"a.cu": CLEAN, name: text()})
    result = gate(tmp_path)
    assert result.exit_code == 1
    assert f"not judged: {name}" in result.stderr
    advice = shlex.split(result.stderr[result.stderr.index("--exclude") :].partition(", or")[0])
    assert gate(tmp_path, *advice).exit_code == 0
    assert [spot["file"] for spot in scan_json(tmp_path)["coverage"]["unjudged"]] == [name]


def test_the_gate_passes_what_is_not_counted_or_holds_no_cuda(tmp_path):
    files = {"a.cu": CLEAN, "table.h": "int t[1];" + PADDING, "tests/t.cuh": "\0" + HAZARD}
    project(tmp_path, {**files, "examples/add.ptx": UNREAD["add.ptx"]})
    assert gate(tmp_path).exit_code == 0
    assert gate(tmp_path, "--all").exit_code == 1
    project(tmp_path, {"a.cu": '#include "tests/t.cuh"\n' + CLEAN})
    assert gate(tmp_path).exit_code == 1


def test_the_gate_fails_on_a_dead_worker(tmp_path, monkeypatch):
    def die(jobs, workers):
        return ((key, "the process that was reading it died") for key in jobs)

    monkeypatch.setattr("cudascope.pipeline.indexing.index_files", die)
    result = gate(project(tmp_path, {"a.cu": HAZARD}))
    assert result.exit_code == 1
    assert "not judged: a.cu: the process" in result.stderr


def test_the_gate_fails_on_a_check_that_crashed(tmp_path, monkeypatch):
    @check(RULES["texture"])
    def broken(context):
        raise IndexError

    monkeypatch.setattr("cudascope.pipeline.run.CHECKS", (broken,))
    result = gate(project(tmp_path, {"a.cu": CLEAN}))
    assert result.exit_code == 1
    assert "stopped texture early" in result.stderr and "--ignore" in result.stderr
    assert gate(tmp_path, "--ignore=texture").exit_code == 0
    assert gate(tmp_path, "--select=warp-size").exit_code == 0


def test_a_git_lfs_pointer_is_not_taken_for_the_source(tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 90\n"
    result = gate(project(tmp_path, {"a.cu": CLEAN, "k.cu": pointer}))
    assert result.exit_code == 1
    assert "k.cu: it is only a Git LFS pointer" in result.stderr


@pytest.mark.parametrize(("declared", "code"), [("mark_warps", 1), ("elsewhere", 0)])
def test_a_skipped_example_counts_if_the_product_links_its_kernel(tmp_path, declared, code):
    host = f"__global__ void {declared}(int*);\nvoid f(int* p) {{ {declared}<<<1, 64>>>(p); }}\n"
    project(tmp_path, {"a.cu": host + CLEAN, "dev/k.cu": "\0" + HAZARD})
    assert gate(tmp_path).exit_code == code
