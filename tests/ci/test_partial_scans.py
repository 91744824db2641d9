"""A scan of part of a project treats the rest of a baseline as unseen."""

import json
import shutil
from pathlib import Path

import pytest
from commandline import CLEAN, HAZARD, commit, git, output, project, run, scan_json

OTHER = HAZARD.replace("mark_warps", "mark_others")
BALLOT = "__global__ void vote(int* p) { unsigned m = __ballot(p[threadIdx.x]); *p = __popc(m); }\n"
FILES = {"x/a.cu": HAZARD, "y/b.cu": OTHER + BALLOT}
BASELINE = Path("known.json")
PARTS = [
    ("x",),
    ("x/a.cu",),
    ("--include=x/",),
    ("--exclude=y/",),
    ("--entry=x/a.cu",),
    ("--select=warp-size",),
    ("--ignore=ballot-truncated",),
    ("--target=metal",),
    ("--target=hip:rdna",),
    ("x", "--target=metal", "--select=texture"),
]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(commit(project(tmp_path / "repository", FILES)))
    accept()
    return Path.cwd()


def accept(*args):
    output("scan", *args, "--write-baseline", BASELINE)
    return json.loads(BASELINE.read_text())


def changes(*args):
    return scan_json(*args, "--baseline", BASELINE)["baseline"]


def gate(*args):
    return run("scan", *args, "--baseline", BASELINE, "--fail-on=wrong").exit_code


def files(entries):
    return {entry["file"] for entry in entries}


@pytest.mark.parametrize("part", PARTS, ids=" ".join)
def test_the_rest_is_not_called_fixed(root, part):
    found = changes(*part)
    assert found["fixed"] == []
    assert found["unseen"] > 0
    assert "not covered by this scan" in output("scan", *part, "--baseline", BASELINE)


@pytest.mark.parametrize("part", PARTS, ids=" ".join)
def test_writing_keeps_the_rest(root, part):
    before = json.loads(BASELINE.read_text())
    after = accept(*part)
    assert [entry for entry in before["findings"] if entry not in after["findings"]] == []
    assert before["weeks"].items() <= after["weeks"].items()
    assert (changes()["new"], changes()["weeks_before"]) == (0, before["weeks"])


@pytest.mark.parametrize("part", PARTS[:5], ids=" ".join)
def test_a_part_is_still_brought_up_to_date(root, part):
    project(root, {"x/a.cu": CLEAN})
    assert files(changes(*part)["fixed"]) == {"x/a.cu"}
    assert changes(*part)["weeks_before"] == {}
    assert files(accept(*part)["findings"]) == {"y/b.cu"}


@pytest.mark.parametrize(
    "part", [("y",), ("y/copy.cu",), ("--exclude=x/",), ("--entry=y/copy.cu",)], ids=" ".join
)
def test_a_copy_is_not_taken_for_an_entry_that_was_not_scanned(root, part):
    project(root, {"y/copy.cu": HAZARD})
    assert gate(*part) == 1


def test_code_may_still_move_within_the_part(root):
    (root / "x/a.cu").rename(root / "x/moved.cu")
    assert (gate("x"), changes("x")["fixed"]) == (0, [])
    assert files(accept("x")["findings"]) == {"x/moved.cu", "y/b.cu"}


def test_a_deleted_file_is_fixed_by_a_scan_of_its_folder_alone(root):
    project(root, {"x/c.cu": CLEAN})
    (root / "x/a.cu").unlink()
    assert files(changes("x")["fixed"]) == {"x/a.cu"}
    assert changes("y")["fixed"] == changes("x/c.cu")["fixed"] == []


def test_a_header_is_not_fixed_by_leaving_out_its_users(root):
    user = '#include "../inc/w.h"\n' + HAZARD.replace("32", "N")
    project(root, {"inc/w.h": "constexpr int N = 32;\n", "x/a.cu": user})
    assert "inc/w.h" in files(accept()["findings"])
    assert changes("inc")["fixed"] == []
    assert gate("x") == 0
    accept("inc")
    assert gate() == 0


def test_a_macro_that_hides_code_does_not_fix_it(root):
    project(root, {"x/a.cu": f"#ifndef LEAN\n{HAZARD}#endif\n"})
    for _ in range(2):
        assert changes("-DLEAN")["fixed"] == []
        assert "x/a.cu" in files(accept("-DLEAN")["findings"])


def test_tests_are_not_fixed_by_a_scan_without_all(root):
    project(root, {"tests/t.cu": BALLOT})
    accept("--all")
    assert changes()["fixed"] == []
    assert "tests/t.cu" in files(accept()["findings"])


def test_a_skipped_file_or_an_absent_submodule_is_not_fixed(root):
    project(root, {"x/a.cu": bytes(range(256)) * 8, ".gitmodules": "path = y\n", "c.cu": CLEAN})
    (root / "y/b.cu").unlink()
    assert changes()["fixed"] == []
    assert files(accept()["findings"]) == FILES.keys()


def test_a_baseline_records_its_targets(root):
    BASELINE.unlink()
    assert accept("--target=metal")["targets"] == changes()["targets"] == ["metal"]
    assert "written for metal" in run("scan", "--baseline", BASELINE).stderr
    assert accept("--target=hip:rdna")["targets"] == ["hip:rdna", "metal"]
    assert list(changes("--target=hip:rdna")["weeks_before"]) == ["hip"]
    assert changes("--target=hip")["weeks_before"] == {}


def test_the_same_scan_calls_a_finding_fixed_whose_statement_stays(root):
    project(root, {"x/a.cu": HAZARD.replace("/ warpSize", "/ 32")})
    assert "warp-size-mixed" in {entry["rule"] for entry in changes()["fixed"]}


def test_the_weeks_follow_a_change_of_the_config(root):
    before = accept()["weeks"]
    project(root, {"cudascope.toml": 'exclude = ["y/"]\n'})
    assert changes()["weeks_before"] == {}
    assert before != accept()["weeks"] == changes()["weeks_before"]


@pytest.mark.parametrize("layout", ["no checkout", "nested checkout"])
def test_a_part_with_a_root_of_its_own(root, layout):
    if layout == "no checkout":
        shutil.rmtree(root / ".git")
    else:
        git(root / "x", "init", "--quiet")
    before = json.loads(BASELINE.read_text())
    assert (gate("x"), changes("x")["fixed"]) == (0, [])
    assert accept("x") == before
    project(root, {"x/copy.cu": OTHER})
    assert gate("x") == 1


def test_a_copy_of_the_project_inside_it_is_the_same_project(root):
    git(root, "worktree", "add", "--quiet", "branch")
    (root / "branch/x/a.cu").unlink()
    assert (gate("branch"), files(changes("branch")["fixed"])) == (0, {"x/a.cu"})


def test_only_a_whole_scan_replaces_a_damaged_baseline(root):
    whole = BASELINE.read_text()
    damaged = whole.replace("\n", "\n<<<<<<< ours\n", 1)
    BASELINE.write_text(damaged)
    for part in PARTS:
        assert run("scan", *part, "--write-baseline", BASELINE).exit_code == 2
        assert BASELINE.read_text() == damaged
    accept()
    assert BASELINE.read_text() == whole


def test_a_file_that_is_no_baseline_is_not_replaced(root):
    project(root, {"package.json": '{"name": "mine"}'})
    result = run("scan", "--write-baseline=package.json")
    assert (result.exit_code, (root / "package.json").read_text()) == (2, '{"name": "mine"}')
    assert "not a baseline" in result.stderr


@pytest.mark.parametrize(
    ("gitmodules", "workspace", "path"),
    [
        ('[submodule "x"]\n\tpath = x\n', "", "x/a.cu"),
        ("", ".", "x/a.cu"),
        ("", "", "a.cu"),
        ('[submodule "x"]\n\tpath = x\n', "x", "a.cu"),
    ],
)
def test_ci_paths_in_a_nested_repository(root, monkeypatch, gitmodules, workspace, path):
    git(project(root, {".gitmodules": gitmodules}) / "x", "init", "--quiet")
    monkeypatch.setenv("GITHUB_WORKSPACE", workspace and str(root / workspace))
    assert output("scan", "x", "--format=github").startswith(f"::error file={path},")
