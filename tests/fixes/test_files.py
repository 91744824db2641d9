"""`fix` loses nothing, however a file was saved and whatever goes wrong."""

import codecs
import os
import signal
from pathlib import Path

import pytest
from commandline import commit, git, project, run

from cudascope.model.fix import COMPAT_HEADER
from cudascope.pipeline import fixing

BEFORE = """\
// NOTE
#include <cuda_bf16.h>
__global__ void k(int *v) { /* NOTE */ v[0] = __shfl_xor_sync(0xffffffff, v[1], 1); }
"""
AFTER = """\
// NOTE
#if defined(__HIP_PLATFORM_AMD__) || defined(__HIP__)
#include <hip/hip_fp16.h>
#include <hip/hip_bf16.h>
#else
#include <cuda_bf16.h>
#endif
#include "cudascope_compat.h"
__global__ void k(int *v) { /* NOTE */ v[0] = __shfl_xor_sync(COMPAT_FULL_MASK, v[1], 1); }
"""
MASK = "__global__ void NAME(int *v) { v[0] = __shfl_xor_sync(0xffffffff, v[1], 1); }\n"
TWO = {"a.cu": MASK.replace("NAME", "a"), "b.cu": MASK.replace("NAME", "b")}


def saved(note="é𝜋", encoding="utf-8", end="\n", mark=b"", tail=None):
    def save(text):
        text = text.replace("NOTE", note).replace("\n", end)
        return mark + (text if tail is None else text.removesuffix(end) + tail).encode(encoding)

    return save


FORMS = {
    "utf-8": saved(),
    "bom": saved(mark=codecs.BOM_UTF8),
    "crlf": saved(end="\r\n"),
    "lone-cr": saved(end="\r"),
    "no-final-newline": saved(tail=""),
    "dos-end": saved("x", end="\r\n", tail="\r\n\x1a"),
    "utf-16-le": saved(encoding="utf-16-le", end="\r\n", mark=codecs.BOM_UTF16_LE),
    "utf-16-be": saved(encoding="utf-16-be", mark=codecs.BOM_UTF16_BE),
    "utf-16-unmarked": saved("x", encoding="utf-16-le"),
    "utf-32": saved(encoding="utf-32-le", mark=codecs.BOM_UTF32_LE),
    "cp1252": saved("Größe – “naïve”", "cp1252"),  # noqa: RUF001
    "shift-jis": saved("ワープの合計を計算する機能", "cp932", end="\r\n"),
    "form-feed": saved("a\f\v\x85\u2028b"),
}


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and ".git" not in p.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def apply_patch(scanned, at, patch):
    assert run("fix", scanned, "-o", patch).exit_code == 0
    git(at, "apply", patch)


def test_every_other_byte_stays_in_the_file_and_in_the_patch(tmp_path):
    files = {f"{name}.cu": save(BEFORE) for name, save in FORMS.items()}
    written, patched = project(tmp_path / "w", files), commit(project(tmp_path / "p", files))
    run("fix", written, "--write")
    apply_patch(patched, patched, tmp_path / "fix.patch")
    found = contents(written)
    assert contents(patched) == found
    del found[COMPAT_HEADER]
    assert found == {f"{name}.cu": save(AFTER) for name, save in FORMS.items()}


def test_mixed_line_ends_stay_mixed(tmp_path):
    project(tmp_path, {"a.cu": b"#include <cstdio>\r\n// a\n// b\r" + MASK.encode()})
    run("fix", tmp_path, "--write")
    expected = b'#include <cstdio>\r\n#include "cudascope_compat.h"\n// a\n// b\r__global__'
    assert (tmp_path / "a.cu").read_bytes().startswith(expected)


def test_a_file_that_would_not_come_back_is_left_alone(tmp_path):
    # Shift-JIS as Windows has it spells this sign in two ways, and writes back the other.
    lossy = saved("ワープの合計を計算する機能 @", "cp932")(BEFORE).replace(b"@", b"\x87\x90")
    project(tmp_path, {"a.cu": lossy, "b.cu": MASK})
    result = run("fix", tmp_path, "--write")
    assert "a.cu: its bytes wouldn't survive decoding and encoding" in result.stderr
    assert (tmp_path / "a.cu").read_bytes() == lossy
    assert "COMPAT" in (tmp_path / "b.cu").read_text()


@pytest.mark.parametrize("applied_in", [".", "my gpu"])
def test_git_takes_the_patch_for_a_subfolder_with_odd_names(tmp_path, applied_in):
    names = ["my gpu/a b.cu", "my gpu/größe/核.cu", 'my gpu/q"uote\t.cu']
    root = commit(project(tmp_path / "repo", dict.fromkeys([*names, "other.cu"], MASK)))
    (root / names[0]).chmod(0o755)
    apply_patch(root / "my gpu", root / applied_in, tmp_path / "fix.patch")
    fixed = {name for name, data in contents(root).items() if b"COMPAT" in data}
    assert fixed == {*names, f"my gpu/{COMPAT_HEADER}"}
    assert os.access(root / names[0], os.X_OK)


@pytest.mark.parametrize("folder", ["größe", "核", 'a"b'])
def test_an_include_names_no_folder_that_a_file_may_not_spell(tmp_path, folder):
    source = FORMS["cp1252"](BEFORE)
    project(tmp_path, {"a.cu": source, f"{folder}/b.cuh": TWO["b.cu"]})
    run("fix", tmp_path, "--write")
    found = contents(tmp_path)
    assert found["a.cu"] == FORMS["cp1252"](AFTER)
    assert found[COMPAT_HEADER] == found[f"{folder}/{COMPAT_HEADER}"]


def test_no_source_changes_if_the_patch_cant_be_saved(tmp_path):
    before = contents(project(tmp_path, TWO))
    assert run("fix", tmp_path, "--write", "-o", tmp_path / f"{'x' * 250}.patch").exit_code == 2
    assert contents(tmp_path) == before


def test_files_outside_the_counted_scope_are_named(tmp_path):
    others = {"tests/t.cu": MASK, "third_party/v.cu": MASK}
    said = run("fix", project(tmp_path, TWO | others), "--write").stderr
    assert "  tests/t.cu\n  third_party/v.cu\n" in said.partition("outside the counted scope")[2]
    assert [(tmp_path / name).read_text() for name in others] == [MASK, MASK]


def test_without_write_the_patch_is_on_stdout_and_no_file_changes(tmp_path):
    before = contents(project(tmp_path, TWO))
    result = run("fix", tmp_path / "a.cu")
    assert result.stdout.startswith(f"diff --git a/{COMPAT_HEADER} ")
    assert "b/a.cu" in result.stdout
    assert "b.cu" not in result.stdout
    assert contents(tmp_path) == before


def test_mode_and_links_stay_and_the_time_moves_on(tmp_path):
    path = project(tmp_path, TWO) / "a.cu"
    path.chmod(0o750)
    os.utime(path, (1000, 1000))
    (tmp_path / "link.cu").symlink_to("a.cu")
    run("fix", tmp_path, "--write")
    assert (path.stat().st_mode & 0o777, path.stat().st_mtime > 1000) == (0o750, True)
    assert (tmp_path / "link.cu").is_symlink()
    assert (tmp_path / "link.cu").read_text().count("COMPAT_FULL_MASK") == 1


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (lambda path: path.chmod(0o444), "it is read-only"),
        (lambda path: os.link(path, path.parents[1] / "backup"), "it has other hard links"),
    ],
)
def test_a_protected_file_is_left_alone_but_is_in_the_patch(tmp_path, prepare, reason):
    root = project(tmp_path / "tree", TWO)
    prepare(root / "a.cu")
    assert "b/a.cu" in run("fix", root).stdout
    assert f"a.cu: {reason}" in run("fix", root, "--write").stderr
    assert (root / "a.cu").read_text() == TWO["a.cu"]
    assert "COMPAT" in (root / "b.cu").read_text()


def test_a_link_under_the_headers_name_is_not_followed(tmp_path):
    root = project(tmp_path / "tree", TWO)
    (root / COMPAT_HEADER).symlink_to(tmp_path / "elsewhere.h")
    assert f"{COMPAT_HEADER}: something else has its name" in run("fix", root, "--write").stderr
    assert not (tmp_path / "elsewhere.h").exists()
    assert (root / "a.cu").read_text() == TWO["a.cu"]


def test_a_cause_that_reaches_outside_the_scope_is_not_fixed_in_part(tmp_path):
    files = {
        "src/k.cu": '#include "../third_party/sum.cuh"\n'
        "__global__ void k(int *v) { v[0] = __shfl_xor_sync(kAll, sum(v[1]), 2); }\n",
        "third_party/sum.cuh": "constexpr unsigned kAll = ~0u;\n"
        "__device__ int sum(int v) { return v + __shfl_xor_sync(kAll, v, 1); }\n",
    }
    before = contents(project(tmp_path, files))
    result = run("fix", tmp_path, "--write")
    assert "third_party/sum.cuh is outside the counted scope" in result.stderr
    assert contents(tmp_path) == before


def test_a_file_that_changes_during_the_run_keeps_that_change(tmp_path, monkeypatch):
    project(tmp_path, TWO)
    scans, scan = [], fixing.run

    def scan_and_edit(*args):
        scans.append(scan(*args))
        if len(scans) == 2:
            (tmp_path / "a.cu").write_text("// edited\n")
        return scans[-1]

    monkeypatch.setattr(fixing, "run", scan_and_edit)
    assert "a.cu: it changed after it was read" in run("fix", tmp_path, "--write").stderr
    assert (tmp_path / "a.cu").read_text() == "// edited\n"
    assert "COMPAT" in (tmp_path / "b.cu").read_text()


def _no_room():
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("step", [1, 2, 3])
@pytest.mark.parametrize(
    ("mishap", "code"), [(_no_room, 2), (lambda: signal.raise_signal(signal.SIGINT), 130)]
)
def test_a_failure_or_ctrl_c_in_the_middle_changes_nothing(
    tmp_path, monkeypatch, step, mishap, code
):
    before = contents(project(tmp_path, TWO))
    calls, replace = [], Path.replace

    def replace_or_fail(path, target):
        calls.append(target)
        if len(calls) == step:
            mishap()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    assert run("fix", tmp_path, "--write").exit_code == code
    assert contents(tmp_path) == before
