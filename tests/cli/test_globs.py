"""Globs and entries mean what their user meant, and one that matches nothing is pointed out."""

import pytest
from commandline import CLEAN, HAZARD, project, run, scan_json


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return project(tmp_path / "app", {"src/gen/k.cu": HAZARD, "src/a.cu": CLEAN, "LICENSE": ""})


def counted(*args):
    return [kernel["file"] for kernel in scan_json(*args)["kernels"]]


SPELLINGS = [
    r"src\gen", r".\src\gen\*.cu", "src\\gen\\", "./src/./gen/", "src//gen", "src/x/../gen",
    "{root}/src/gen", "{root}/src/*/*.cu", "app/src/gen", "./app/src/gen/",
]  # fmt: skip


@pytest.mark.parametrize("glob", SPELLINGS)
def test_spellings_of_a_glob(root, glob):
    assert counted(root, "--include", glob.format(root=root)) == ["src/gen/k.cu"]
    assert counted(root, "--exclude", glob.format(root=root)) == ["src/a.cu"]


@pytest.mark.parametrize("glob", SPELLINGS[:-2])
def test_spellings_in_a_config_above_the_scan(root, glob):
    project(root, {"cudascope.toml": f"exclude = ['{glob.format(root=root)}']"})
    assert counted(root / "src") == ["a.cu"]


def test_the_whole_folder_and_negation(root):
    assert counted(root, "--include", ".", "--include", r"!.\src\gen\*") == ["src/a.cu"]
    assert len(counted(root, "--include", root)) == 2


@pytest.mark.parametrize("entry", ["{root}/src/a.cu", "app/src/a.cu", r".\src\a.cu"])
def test_spellings_of_an_entry(root, entry):
    assert counted(root, "--entry", entry.format(root=root)) == ["src/a.cu"]


@pytest.mark.parametrize(
    "options",
    [("--include=scr/",), ("--include=src/a.cu", "--include=scr/gen"), ("--include=LICENSE",)],
)
def test_an_include_that_matches_no_source_is_an_error(root, options):
    result = run("scan", root, *options)
    assert result.exit_code == 2
    assert "matches no source file" in result.stderr


def test_an_exclude_that_matches_nothing_is_a_warning(root):
    result = run("scan", root, "--exclude=scr/")
    assert (result.exit_code, result.stderr) == (
        0,
        "warning: the exclude glob `scr/` matches no file\n",
    )


def test_a_configs_globs_that_match_nothing(root):
    project(root, {"cudascope.toml": 'include = ["src/", "lib/"]'})
    result = run("scan", root)
    assert (result.exit_code, "`lib/` matches no file" in result.stderr) == (0, True)
    assert run("scan", root / "src").stderr == run("scan", root / "src/a.cu").stderr == ""
    project(root, {"cudascope.toml": 'include = ["lib/"]'})
    assert run("scan", root).exit_code == 2


@pytest.mark.parametrize("glob", ["", "/", "app"])
def test_a_slip_does_not_exclude_everything(root, glob):
    result = run("scan", root, "--fail-on=wrong", "--exclude", glob)
    assert (result.exit_code, "matches no file" in result.stderr) == (1, True)


def test_a_configs_globs_do_not_depend_on_the_current_folder(root):
    project(root, {"cudascope.toml": 'exclude = ["app/src/gen"]'})
    assert len(counted(root)) == 2


def test_an_absolute_entry_in_a_config_above_the_scan(root):
    project(root, {"cudascope.toml": f"entries = ['{root}/src/a.cu']"})
    assert counted(root) == ["src/a.cu"]
    assert counted(root / "src") == ["a.cu"]
