from unittest.mock import ANY

import pytest
from commandline import CLEAN, HAZARD, project, run, scan_json

from cudascope.model.errors import CudascopeError
from cudascope.model.settings import Settings, Wrapper
from cudascope.pipeline.config import Config, load_config

VERSION_1 = """\
version = 1
targets = ["hip:rdna", "metal"]  # naïve
all = true
entries = ["src/main.cu"]
include = ["src/**"]
exclude = ["*.gen.cu"]
select = ["warp-mask"]
ignore = ["texture"]
cost-model = "rates.toml"
baseline = "ci/known.json"
fail-on = "blocked"
min-confidence = "high"

[scope]
vendored = ["deps/"]

[defines]
TILE = 16
REAL = "float"
FAST = true
DEBUG = false

[[launch-wrappers]]
name = "launch"
kernel = 1
arguments = 4

[[copy-wrappers]]
name = "download"
size = 2
direction = "to-host"
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_key_of_version_1(tmp_path, encoding, newline):
    (tmp_path / "cudascope.toml").write_text(VERSION_1, encoding=encoding, newline=newline)
    settings = Settings(
        targets=("hip:rdna", "metal"),
        all=True,
        entries=("src/main.cu",),
        include=("src/**",),
        config_globs=ANY,
        exclude=("*.gen.cu",),
        scopes={"vendored": ("deps/",)},
        defines={"TILE": "16", "REAL": "float", "FAST": "1", "DEBUG": None},
        select=("warp-mask",),
        ignore=("texture",),
        launch_wrappers=(Wrapper("launch", kernel=1, arguments=4),),
        copy_wrappers=(Wrapper("download", size=2, direction="to-host"),),
        cost_model=tmp_path / "rates.toml",
        baseline=tmp_path / "ci" / "known.json",
    )
    assert load_config(tmp_path) == Config(settings, "blocked", "high")


@pytest.mark.parametrize(
    ("text", "names", "hint"),
    [
        ('tragets = ["hip"]', "unknown key `tragets`", "`targets`"),
        ('fail_on = "wrong"', "unknown key `fail_on`", "`fail-on`"),
        ('fail-on = "wrnog"', "`fail-on` can't be `wrnog`", "`wrong`"),
        ('targets = ["hipp"]', "`targets`", "hip"),
        ('targets = "hip"', "`targets`: expected `array`", "brackets"),
        ("targets = []", "`targets`", ""),
        ('ignore = ["warp-sise"]', "`ignore`: `warp-sise`", "`warp-size`"),
        ('all = "yes"', "`all`: expected `bool`", ""),
        ("[scope]\ntests = []", "unknown key `scope.tests`", "`test`"),
        ("[scope]\nexclude = []", "unknown key `scope.exclude`", "above the first"),
        ("[[launch-wrappers]]\nkernel = 0", "`launch-wrappers[0]`: missing the key `name`", ""),
        ('[[copy-wrappers]]\nname = "a"\nsorce = 1', "`copy-wrappers[0].sorce`", "`source`"),
        ('[[copy-wrappers]]\nname = "a"\ndirection = "host"', "direction` can't", "`to-host`"),
        ('[defines]\n"A B" = 1', "`A B` is not a macro name", ""),
        ("[defines]\nA = [1]", "`defines.A`", ""),
        ("version = 2", "`version` is 2", "Upgrade"),
        ("all = = true", "line 1", ""),
    ],
)
def test_an_error_names_the_file_and_the_key(tmp_path, text, names, hint):
    with pytest.raises(CudascopeError, match=r"cudascope\.toml") as caught:
        load_config(project(tmp_path, {"cudascope.toml": text}))
    assert names in str(caught.value)
    assert hint in caught.value.hint


def test_a_bad_config_exits_with_2(tmp_path):
    result = run("scan", project(tmp_path, {"a.cu": CLEAN, "cudascope.toml": "al = true"}))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Did you mean `all`?" in result.stderr
    assert run("scan", tmp_path, "--no-config").exit_code == 0


def test_pyproject(tmp_path):
    project(tmp_path, {"pyproject.toml": "[project]\nname = 'a'\n[tool.cudascope]\nall = true"})
    assert load_config(tmp_path).settings.all
    project(tmp_path, {"cudascope.toml": ""})
    assert not load_config(tmp_path).settings.all


def test_another_tools_broken_pyproject_is_no_error(tmp_path):
    assert load_config(project(tmp_path, {"pyproject.toml": "[[["})) == Config()


def test_the_search_stops_at_the_repository(tmp_path):
    project(tmp_path, {"cudascope.toml": "all = true", "repo/.git/HEAD": "", "plain/a.cu": ""})
    assert load_config(tmp_path / "repo") == load_config(tmp_path / "plain") == Config()


@pytest.mark.parametrize(
    ("setting", "kernels"),
    [
        ('exclude = ["src/gen/"]', ["mark_warps"]),
        ('exclude = ["*/gen/*.cu"]', ["mark_warps"]),
        ('exclude = ["b.cu"]', ["mark_warps"]),
        ('exclude = ["**/b.cu"]', ["mark_warps"]),
        ('exclude = ["/gen/", "lib/gen/"]', ["fill", "mark_warps"]),
        ('include = ["src/gen/**", "lib/**"]', ["fill"]),
        ('include = ["src"]', ["fill", "mark_warps"]),
        ('entries = ["src/gen/b.cu"]', ["fill"]),
    ],
)
def test_a_subfolder_scan_agrees_with_the_roots_config(tmp_path, setting, kernels):
    files = {".git/HEAD": "", "cudascope.toml": setting, "src/a.cu": HAZARD, "src/gen/b.cu": CLEAN}
    for folder in (project(tmp_path, files), tmp_path / "src"):
        assert sorted(kernel["name"] for kernel in scan_json(folder)["kernels"]) == kernels


def test_flags_win_over_the_config(tmp_path):
    project(tmp_path, {"a.cu": HAZARD, "cudascope.toml": 'targets = ["hip"]\nfail-on = "wrong"'})
    assert run("scan", tmp_path).exit_code == 1
    assert list(scan_json(tmp_path, "--fail-on=never")["targets"]) == ["hip"]
    assert list(scan_json(tmp_path, "--fail-on=never", "--target=sycl")["targets"]) == ["sycl"]
