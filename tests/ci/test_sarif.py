import json
import os
import subprocess

import pytest
from commandline import DEMO, HAZARD, ROOT, commit, output, project, scan_json, tool

AWKWARD_NAME = "src/na ïve#[1]%.cu"


def sarif_run(*args):
    (run,) = json.loads(output("scan", *args, "--format=sarif"))["runs"]
    return run


@pytest.fixture
def awkward(tmp_path):
    source = HAZARD.replace("    int lane", "    /* 核 \U0001f600 */ int lane")
    return commit(project(tmp_path / "repository", {AWKWARD_NAME: source}))


def test_paths_start_at_the_repository_and_columns_count_characters(awkward):
    for path in (awkward, awkward / "src", awkward / AWKWARD_NAME):
        run = sarif_run(path)
        place = run["results"][0]["locations"][0]["physicalLocation"]
        assert place["artifactLocation"]["uri"] == "src/na%20%C3%AFve%23%5B1%5D%25.cu"
    region = place["region"]
    line = (awkward / AWKWARD_NAME).read_text(encoding="utf-8").splitlines()[2]
    assert run["columnKind"] == "unicodeCodePoints"
    assert line[region["startColumn"] - 1 : region["endColumn"] - 1] == "32"


def test_a_root_cause_is_one_result_with_its_kernels_and_chain():
    run = sarif_run(DEMO, "--min-confidence=low")
    assert len(run["results"]) == sum(bool(c["effects"]) for c in scan_json(DEMO)["causes"])
    rules = run["tool"]["driver"]["rules"]
    assert all(rule["help"]["text"] and "| hip" in rule["help"]["markdown"] for rule in rules)
    for result in run["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        assert len(result["locations"]) == 1
    shared = next(r for r in run["results"] if "reduce.cuh" in json.dumps(r.get("codeFlows")))
    assert "[softmax_rows](" in shared["message"]["text"]
    steps = shared["codeFlows"][0]["threadFlows"][0]["locations"]
    assert steps[-1]["location"]["physicalLocation"] == shared["locations"][0]["physicalLocation"]


def multitool_errors(log):
    """Microsoft's validator can exit with 0 on a bad file, so its own log is read."""
    verdict = log.with_suffix(".verdict")
    command = [tool("Sarif.Multitool"), "validate", log, "--rule-kind", "Sarif;Gh", "-o", verdict]
    env = os.environ | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert "Done. 1 files scanned." in done.stdout, done.stdout + done.stderr
    (run,) = json.loads(verdict.read_text(encoding="utf-8-sig"))["runs"]
    errors = [line for line in done.stdout.splitlines() if "error" in line.lower().split()]
    return errors + [r["ruleId"] for r in run["results"] if r.get("level") == "error"]


@pytest.mark.parametrize("fixture", ["demo", "cases"])
def test_the_multitool_accepts_the_fixtures(tmp_path, fixture):
    log = tmp_path / "scan.sarif"
    output("scan", ROOT / "fixtures" / fixture, "--all", "--min-confidence=low", "-o", log)
    assert json.loads(log.read_text())["runs"][0]["results"]
    assert multitool_errors(log) == []


def test_the_multitool_rejects_what_github_would(awkward, tmp_path):
    good, bad = tmp_path / "good.sarif", tmp_path / "bad.sarif"
    output("scan", awkward, "-o", good)
    assert multitool_errors(good) == []
    log = json.loads(good.read_text())
    del log["runs"][0]["results"][0]["locations"]
    bad.write_text(json.dumps(log))
    assert "GH1015" in multitool_errors(bad)
