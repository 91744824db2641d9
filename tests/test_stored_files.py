"""A baseline, a config and a cost model of version 1 open whole. See fixtures/stored."""

import json
import shutil
import tomllib

import pytest
from commandline import ROOT, commit, output, project, run, scan_json
from msgspec.structs import asdict

from cudascope.estimate import read_cost_model
from cudascope.model.settings import Wrapper
from cudascope.pipeline.config import load_config

STORED = ROOT / "fixtures" / "stored"
BASELINE = json.loads((STORED / "v1" / "baseline.json").read_text())


@pytest.fixture
def root(tmp_path, monkeypatch):
    for folder in ("project", "v1"):
        shutil.copytree(STORED / folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(commit(tmp_path))
    return tmp_path


def test_the_baseline_still_matches(root):
    flags = ("--no-config", "--baseline=baseline.json")
    result = scan_json(*flags)
    changes = result["baseline"]
    assert changes["fixed"] == []
    assert changes["known"] >= len(BASELINE["findings"])
    assert changes["weeks_before"] == BASELINE["weeks"]
    # Only a rule that found nothing in that file then, such as a later rule, may add a finding.
    accepted = {(entry["file"], entry["rule"]) for entry in BASELINE["findings"]}
    assert accepted.isdisjoint((new["file"], new["rule"]) for new in result["findings"])
    assert run("scan", *flags, "--fail-on=wrong").exit_code == 0
    assert run("scan", "--no-config", "--fail-on=wrong").exit_code == 1


def test_the_baseline_is_kept_whole_by_a_partial_update(root):
    output("scan", project(root, {"new/a.h": "int a;\n"}) / "new", "--no-config",
           "--write-baseline=baseline.json")  # fmt: skip
    assert json.loads((root / "baseline.json").read_text()).items() >= BASELINE.items()


@pytest.mark.parametrize("part", ["--target=metal", "--exclude=src/", "src/select.cu"])
def test_the_baseline_allows_a_partial_scan(root, part):
    changes = scan_json(part, "--no-config", "--baseline=baseline.json")["baseline"]
    assert changes["fixed"] == []
    assert bool(changes["weeks_before"]) == part.startswith("--target")


def test_every_key_of_the_config_is_read(root):
    config = load_config(root)
    assert (config.fail_on, config.min_confidence) == ("blocked", "low")
    expected = {
        "targets": ("hip:rdna", "metal"),
        "all": True,
        "entries": ("src/reduce.cu", "src/select.cu"),
        "include": ("src/", "include/", "tools/"),
        "exclude": ("tools/*.py",),
        "select": ("warp-size", "warp-mask", "warp-sync", "inline-ptx"),
        "ignore": ("spin-lock",),
        "cost_model": root / "cost-model.toml",
        "baseline": root / "baseline.json",
        "scopes": {
            "product": ("include/",), "test": ("checks/",), "example": ("tools/",),
            "vendored": ("deps/",),
        },
        "defines": {
            "USE_CUDNN": "1", "LEGACY_PATH": None, "TILE": "16", "SCALE": "0.5", "REAL": "float",
        },
        "launch_wrappers": (Wrapper("launch", kernel=1, arguments=4),),
        "copy_wrappers": (
            Wrapper("download", destination=1, source=0, size=2, direction="to-host"),
        ),
    }  # fmt: skip
    assert {key: asdict(config.settings)[key] for key in expected} == expected


def test_the_three_work_together(root):
    result = scan_json()
    assert list(result["targets"]) == ["hip", "metal"]
    assert result["baseline"]["known"] > 0
    assert run("scan", "--no-baseline").exit_code == 1


def test_the_rates_of_the_cost_model_price_the_ledger(root):
    def flatten(table, prefix=""):
        for key, value in table.items():
            is_table = isinstance(value, dict)
            yield from flatten(value, f"{prefix}{key}.") if is_table else [(prefix + key, value)]

    stored = dict(flatten(tomllib.loads((root / "cost-model.toml").read_text())))
    result = scan_json("--no-config", "--target=all", "--cost-model=cost-model.toml")
    used = {rate["key"]: rate["value"] for t in result["targets"].values() for rate in t["rates"]}
    shared = used.keys() & stored.keys()
    assert len(shared) > len(result["targets"])
    assert {key: used[key] for key in shared} == {key: stored[key] for key in shared}
    assert read_cost_model(root / "cost-model.toml") | {"version": 1} == stored
