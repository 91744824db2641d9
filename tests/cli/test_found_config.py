"""A config is never passed over, and one that comes with the code can't reach out of it."""

import os

import pytest
from commandline import HAZARD, project, run

from cudascope.model import limits

GATE = 'fail-on = "wrong"\n'


@pytest.fixture
def root(tmp_path):
    return project(tmp_path / "root", {".git/HEAD": "", "src/a.cu": HAZARD})


def refusal(*args):
    result = run("scan", *args)
    assert result.exit_code == 2
    return result.stderr


@pytest.mark.parametrize("name", [".cudascope.toml", "Cudascope.toml", "CUDASCOPE.TOML"])
def test_other_spellings_are_read(root, name):
    assert run("scan", project(root, {name: GATE}) / "src").exit_code == 1


@pytest.mark.parametrize(
    "name",
    ["cudascope.toml.txt", "cuda-scope.toml", "cudascop.toml", ".cudascoperc", ".cudascope.yml"],
)
def test_near_misses_are_refused(root, name):
    assert name in refusal(project(root, {name: GATE}))
    assert run("scan", root, "--no-config").exit_code == 0


def test_other_files_named_after_cudascope_are_no_configs(root):
    names = ["cudascope.json", "cudascope.yml", "cudascope-rates.toml", "cudascope", "cudascope.md"]
    assert run("scan", project(root, dict.fromkeys(names, ""))).exit_code == 0


@pytest.mark.parametrize(
    "table", ["tool.CudaScope", "tool.cuda-scope", "tools.cudascope", "cudascope"]
)
def test_near_misses_in_pyproject_are_refused(root, table):
    assert "[tool.cudascope]" in refusal(project(root, {"pyproject.toml": f"[{table}]\n{GATE}"}))


def test_two_configs_are_refused(root):
    assert "two configs" in refusal(project(root, {"cudascope.toml": "", ".cudascope.toml": GATE}))


@pytest.mark.parametrize("key", ["cost-model", "baseline", "compile-commands"])
@pytest.mark.parametrize("value", ["../away", "{away}", "link"])
def test_it_names_no_file_outside(root, key, value):
    away = project(root.parent, {"away": "private = 1\n"}) / "away"
    (root / "link").symlink_to(away)
    message = refusal(project(root, {"cudascope.toml": f"{key} = '{value.format(away=away)}'"}))
    assert "outside the repository" in message
    assert "private" not in message


def test_it_names_only_regular_files_within_the_limit(root):
    project(root, {"cudascope.toml": 'cost-model = "rates"', "rates/a": ""})
    assert "not a regular file" in refusal(root)
    project(root, {"cudascope.toml": 'cost-model = "big"', "big": "#" * (limits.FILE_BYTES + 1)})
    assert "size limit" in refusal(root)


@pytest.mark.parametrize("name", ["cudascope.toml", "pyproject.toml"])
def test_it_is_such_a_file_itself(root, name):
    (root / name).symlink_to(project(root.parent, {"away": ""}) / "away")
    assert "outside the repository" in refusal(root)


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("absent")])
def test_one_that_cannot_be_read_is_not_passed_over(root, make):
    make(root / "cudascope.toml")
    assert "cudascope.toml" in refusal(root)


def test_a_named_config_may_read_any_file(root):
    project(root.parent, {"rates.toml": "[hip]\nsetup = 7\n"})
    project(root, {"cudascope.toml": 'cost-model = "../rates.toml"'})
    assert "--config" in refusal(root)
    assert run("scan", root, "--config", root / "cudascope.toml").exit_code == 0
