"""In a checkout, git says which files are the project's, and so does the scan without git."""

import json
import os

import pytest
from commandline import CLEAN, HAZARD, commit, git, output, project, run, scan_json
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from cudascope.sources.tree import Tree


@pytest.fixture(autouse=True)
def _no_user_config(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture(params=["git", "no git", "git refuses"])
def counted(request, tmp_path_factory):
    """The files whose kernels a scan counts."""
    programs = tmp_path_factory.mktemp("bin")
    if request.param == "git refuses":
        script(programs / "git", "echo 'fatal: detected dubious ownership' >&2; exit 128")

    def files(root):
        with pytest.MonkeyPatch.context() as patch:
            if request.param != "git":
                patch.setenv("PATH", str(programs))
            return [kernel["file"] for kernel in scan_json(root, "--all")["kernels"]]

    return files


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def add_submodule(root, source, path):
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "--force", source, path)


@pytest.mark.parametrize("version", ["2", "4"])
def test_a_tracked_file_counts_whatever_is_ignored(tmp_path, counted, version):
    commit(project(tmp_path, {"a.cu": CLEAN, "src/core/k.cu": HAZARD, "gone.cu": CLEAN}))
    git(tmp_path, "update-index", "--index-version", version)
    (tmp_path / "gone.cu").unlink()
    project(tmp_path, {".gitignore": "core\n", "src/core/made.cu": CLEAN, "new.cu": CLEAN})
    assert counted(tmp_path) == ["a.cu", "new.cu", "src/core/k.cu"]
    assert counted(tmp_path / "src") == ["core/k.cu"]


def test_an_allow_list(tmp_path, counted):
    files = {".gitignore": "*\n!*/\n!*.cu\n", "a.cu": CLEAN, "src/k.cu": HAZARD, "b.cuh": CLEAN}
    assert counted(project(tmp_path, files)) == ["a.cu", "src/k.cu"]
    git(tmp_path, "init")
    assert counted(tmp_path) == ["a.cu", "src/k.cu"]


def test_private_excludes_and_letter_case(tmp_path, counted):
    commit(project(tmp_path, {"a.cu": CLEAN, ".gitignore": "build/\n"}))
    git(tmp_path, "config", "core.ignoreCase", "true")
    project(tmp_path, {".git/info/exclude": "try.cu\n", "try.cu": CLEAN, "Build/b.cu": CLEAN})
    assert counted(tmp_path) == ["a.cu"]


def test_submodules_and_clones_count_and_a_nested_worktree_does_not(tmp_path, counted):
    library = commit(project(tmp_path / "library", {"core/k.cu": CLEAN}))
    root = commit(project(tmp_path / "root", {"a.cu": CLEAN, ".gitignore": "core\n"}))
    git(root, "worktree", "add", "topic")
    git(root, "clone", library, "clone")
    add_submodule(root, library, "libs/k")
    assert counted(root) == ["a.cu", "clone/core/k.cu", "libs/k/core/k.cu"]
    assert counted(root / "topic") == ["a.cu"]


def test_an_ignored_folder_is_scanned_by_name(tmp_path, counted):
    commit(project(tmp_path, {"a.cu": CLEAN, ".gitignore": "build/\n", "build/x/k.cu": CLEAN}))
    assert counted(tmp_path / "build") == ["x/k.cu"]


def test_virtual_environments_are_left_out(tmp_path, counted):
    commit(project(tmp_path, {"a.cu": CLEAN}))
    project(tmp_path, {"env/pyvenv.cfg": "", "env/k.cu": CLEAN, "node_modules/k.cu": CLEAN})
    assert counted(tmp_path) == ["a.cu"]


def test_a_tracked_folder_that_became_a_link_is_not_followed(tmp_path, counted):
    root = commit(project(tmp_path / "root", {"a.cu": CLEAN, "src/k.cu": CLEAN}))
    (root / "src").rename(tmp_path / "away")
    (root / "src").symlink_to(tmp_path / "away")
    assert counted(root) == ["a.cu"]


def test_a_link_to_an_ignored_source_stands_for_it(tmp_path, counted):
    project(tmp_path, {"a.cu": CLEAN, "made/k.cu": CLEAN, ".gitignore": "made/"})
    (tmp_path / "k.cu").symlink_to("made/k.cu")
    (tmp_path / "again.cu").symlink_to("a.cu")
    assert counted(commit(tmp_path)) == ["a.cu", "k.cu"]


def test_a_sparse_checkout_does_not_pass_the_gate(tmp_path):
    commit(project(tmp_path, {"a/a.cu": CLEAN, "b/k.cu": HAZARD}))
    git(tmp_path, "sparse-checkout", "set", "a")
    result = run("scan", tmp_path, "--fail-on=wrong")
    assert result.exit_code == 1
    assert "b/k.cu: the sparse checkout" in result.stderr


@pytest.mark.parametrize("name", ["src/core/k.cu", "src/core/k.h"])
def test_hidden_cuda_fails_the_gate_where_nothing_says_whether_it_is_tracked(tmp_path, name):
    files = {"a.cu": CLEAN, name: HAZARD, "core/plain.h": "int x;", ".gitignore": "core\nbuild\n"}
    project(tmp_path, {**files, "build/CMakeCache.txt": "", "build/id.cu": CLEAN})
    assert [spot["file"] for spot in scan_json(tmp_path)["coverage"]["blind_spots"]] == [name]
    result = run("scan", tmp_path, "--fail-on=wrong")
    assert result.exit_code == 1
    assert f"{name}: .gitignore hides it" in result.stderr
    assert run("scan", tmp_path, "--fail-on=wrong", "--exclude=src/core").exit_code == 0


def test_outside_a_checkout_a_hidden_header_counts_once_it_is_included(tmp_path):
    files = {"a.cu": '#include "core/k.cuh"\n' + CLEAN, "core/k.cuh": HAZARD, ".gitignore": "core"}
    report = scan_json(project(tmp_path, files))
    assert [kernel["file"] for kernel in report["kernels"]] == ["a.cu", "core/k.cuh"]
    assert not report["coverage"]["blind_spots"]


CONFIGURED = '#include "config.h"\n' + HAZARD.replace("32", "LANES")
CONFIG = "#define LANES 32\n"


@pytest.mark.parametrize("scanned", ["", "src", "src/a.cu"])
def test_an_ignored_header_does_not_change_the_verdict(tmp_path, scanned):
    commit(project(tmp_path, {"src/a.cu": CONFIGURED, ".gitignore": "config.h\n"}))
    fresh = scan_json(tmp_path / scanned)
    assert [spot["kind"] for spot in fresh["coverage"]["blind_spots"]] == ["include"]
    project(tmp_path, {"src/config.h": CONFIG})
    assert scan_json(tmp_path / scanned) == fresh
    git(tmp_path, "add", "--force", "src/config.h")
    assert run("scan", tmp_path / scanned, "--fail-on=wrong").exit_code == 1


@pytest.mark.parametrize("scanned", ["made", "made/a.cu"])
def test_ignored_code_that_is_named_has_its_ignored_headers(tmp_path, scanned):
    files = {"made/a.cu": CONFIGURED, "made/config.h": CONFIG, ".gitignore": "made\n"}
    commit(project(tmp_path, {"b.cu": CLEAN, **files}))
    assert run("scan", tmp_path / scanned, "--fail-on=wrong").exit_code == 1


def test_a_named_build_has_its_ignored_headers(tmp_path):
    entry = {"directory": str(tmp_path), "file": "a.cu", "command": "nvcc -c a.cu"}
    files = {"a.cu": CONFIGURED, "config.h": CONFIG, "db.json": json.dumps([entry])}
    commit(project(tmp_path, {**files, ".gitignore": "config.h\n"}))
    named = f"--compile-commands={tmp_path / 'db.json'}"
    assert run("scan", tmp_path, "--fail-on=wrong", named).exit_code == 1


@pytest.mark.parametrize(("path", "code"), [("libs/k", 1), ("third_party/k", 0), ("tests", 0)])
def test_a_counted_submodule_that_is_absent_fails_the_gate(tmp_path, path, code):
    library = commit(project(tmp_path / "library", {"k.cu": HAZARD}))
    root = commit(project(tmp_path / "root", {"a.cu": CLEAN}))
    add_submodule(root, library, path)
    git(tmp_path, "clone", commit(root), "clone")
    for checkout in (root, tmp_path / "clone"):
        assert run("scan", checkout, "--fail-on=wrong").exit_code == code
        for glob in (f"./{path}", f"{path}/", f"{path}/**"):
            result = run("scan", checkout, "--fail-on=wrong", "--exclude", glob)
            assert (result.exit_code, result.stderr) == (0, "")


def test_nothing_that_the_repository_configures_is_run(tmp_path, monkeypatch):
    root = commit(project(tmp_path / "root", {"core/k.cu": CLEAN}))
    project(root, {".gitignore": "core\n"})
    mark = tmp_path / "ran"
    program = script(root / "git", f"echo > {mark}")
    git(root, "config", "core.fsmonitor", program)
    git(root, "ls-files", "--others")
    mark.unlink()  # plain git does run it
    git(root, "config", "core.worktree", project(tmp_path / "away", {"away.cu": CLEAN}))
    git(root, "config", "pager.ls-files", program)
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", os.pathsep.join([".", str(root), os.environ["PATH"]]))
    assert [kernel["file"] for kernel in scan_json()["kernels"]] == ["core/k.cu"]
    assert not mark.exists()


def test_a_partial_clone_fetches_nothing(tmp_path):
    files = {"a/a.cu": CLEAN, "b/.gitignore": "made.cu\n"}
    source = commit(project(tmp_path / "source", files))
    git(source, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", "--sparse", source.as_uri(), "root")
    root, mark = project(tmp_path / "root", {"b/new.cu": CLEAN}), tmp_path / "ran"
    git(root, "config", "remote.origin.uploadpack", script(tmp_path / "pack", f"echo > {mark}"))
    assert [kernel["file"] for kernel in scan_json(root)["kernels"]] == ["b/new.cu"]
    assert not mark.exists()


def test_the_variables_of_a_hook_do_not_mislead(tmp_path, monkeypatch):
    other = commit(project(tmp_path / "other", {"b.cu": CLEAN}))
    root = commit(project(tmp_path / "root", {"core/k.cu": CLEAN}))
    project(root, {".gitignore": "core\n"})
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other / ".git/index"))
    assert Tree(root).files == ["core/k.cu"]


def test_ci_paths_start_at_the_repository_that_is_shown(tmp_path, monkeypatch):
    library = commit(project(tmp_path / "library", {"k.cu": HAZARD}))
    root = commit(project(tmp_path / "root", {"a.cu": CLEAN}))
    add_submodule(root, library, "libs/k")
    git(root, "clone", library, "clone")
    assert "file=libs/k/k.cu," in output("scan", root / "libs/k", "--format=github")
    assert "file=k.cu," in output("scan", root / "clone", "--format=github")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(root))
    assert "file=clone/k.cu," in output("scan", root / "clone", "--format=github")


FOLDERS = ["", "x/", "y/", "X/", "x/y/", "x/y/x/", "y/a.cu/", "s p/"]
FILES = [f + name for f in FOLDERS for name in ("b.cu", "B.cuh", "[c].cu", "é.cu", "#d.cu")]
PARTS = [
    "x", "y", "X", "*", "**", "?", "*.cu", "b.cu", "a.cu", "?.cu*", "[a-c].cu", "[!b]*", "\\[c].cu",
    "[[:upper:]]*", "s p", "s\\ p", "é*", "??.cu", "#d.cu", "\\#d.cu", "[", "b.cu  ", "x*", "*\\",
]  # fmt: skip
PATTERN = st.builds(
    lambda sign, start, parts, end: sign + start + "/".join(parts) + end,
    st.sampled_from(["", "", "!"]),
    st.sampled_from(["", "", "/"]),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=3),
    st.sampled_from(["", "", "/", "\r"]),
)
PATTERNS = st.lists(PATTERN, max_size=5)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    root = project(tmp_path_factory.mktemp("checkout"), dict.fromkeys(FILES, ""))
    git(root, "init")
    return root


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(PATTERNS, PATTERNS, PATTERNS, st.lists(st.sampled_from(FILES), max_size=2))
@example(["x/**", "!x/y/", "!x/y/b.cu"], [], [], [])
@example(["x/**/"], [], [], [])
@example(["y/", "!x/"], [], [], [])
def test_the_files_are_gits_for_any_patterns(checkout, top, inner, private, tracked):
    lists = {".gitignore": top, "x/.gitignore": inner, ".git/info/exclude": private}
    project(checkout, {name: "\n".join(lines) + "\n" for name, lines in lists.items()})
    (checkout / ".git/index").unlink(missing_ok=True)
    if tracked:
        git(checkout, "--literal-pathspecs", "add", "--force", *tracked)
    listed = git(checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    expected = sorted(set(listed.split("\0")) & set(FILES))
    assert Tree(checkout).files == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")
        assert Tree(checkout).files == expected
