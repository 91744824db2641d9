"""The GitHub Action, the GitLab job and the pre-commit hook, each really installed and run."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from commandline import CLEAN, HAZARD, ROOT, commit, git, output, project, tool

from cudascope.model.grammars import grammar

EXAMPLES = ROOT / "docs" / "examples"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SHIPPED = (
    "cudascope", "grammars", "pyproject.toml", "README.md", "action.yml", ".pre-commit-hooks.yaml",
)  # fmt: skip

installs = pytest.mark.skipif(not os.environ.get("CI"), reason="installs packages; set CI=true")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the work tree as it is now."""
    folder = tmp_path_factory.mktemp("clone")
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.pyc"))
        else:
            shutil.copy(ROOT / name, folder)
    return commit(folder)


@pytest.fixture
def repository(tmp_path):
    """A user's repository: one hazard in its baseline, and a new one in new.cu."""
    folder = commit(project(tmp_path / "user", {"old.cu": HAZARD}))
    output("scan", folder, "--write-baseline", folder / "cudascope-baseline.json")
    return commit(project(folder, {"new.cu": HAZARD.replace("mark_warps", "mark_again")}))


def shell(script, cwd, env):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)


def run_step(name, workspace, runner, inputs):
    """Run one of the Action's scripts as a runner does, with its expressions filled in."""
    assert inputs.keys() <= ACTION["inputs"].keys()
    values = {f"inputs.{k}": inputs.get(k, v["default"]) for k, v in ACTION["inputs"].items()}
    values["steps.python.outputs.python-path"] = sys.executable
    (step,) = (step for step in ACTION["runs"]["steps"] if step.get("name") == name)
    env = {key: str(values[value.strip("${} ")]) for key, value in step["env"].items()}
    return shell(step["run"], workspace, runner | env)


def test_no_expression_is_pasted_into_a_script():
    scripts = [step["run"] for step in ACTION["runs"]["steps"] if "run" in step]
    assert scripts
    assert not any("${{" in script for script in scripts)


@installs
def test_the_action(clone, repository, tmp_path):
    runner = {
        "GITHUB_ACTION_PATH": str(clone),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": str(tmp_path / "outputs"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
    }
    project(repository, dict.fromkeys(("venv.py", "pip.py"), "open('ran', 'w')"))
    installed = run_step("Install cudascope", repository, runner, {})
    assert installed.returncode == 0, installed.stderr

    workflow = yaml.safe_load((EXAMPLES / "github-workflow.yml").read_text())
    inputs = workflow["jobs"]["cudascope"]["steps"][-1]["with"]
    failed = run_step("Scan", repository, runner, inputs)
    assert failed.returncode == 1
    assert re.findall(r"^::error file=(.*?),", failed.stdout, re.MULTILINE) == ["new.cu"]
    assert "The gate failed" in (tmp_path / "summary").read_text()
    sarif = tmp_path / (tmp_path / "outputs").read_text().strip().removeprefix("sarif-file=")
    assert json.loads(sarif.read_text())["runs"][0]["results"]

    excluded = run_step("Scan", repository, runner, inputs | {"args": "--exclude\nnew.cu\n"})
    assert (excluded.returncode, excluded.stdout) == (0, "")

    for name in ("path", "target", "fail-on", "min-confidence", "baseline", "config", "args"):
        done = run_step(
            "Scan", repository, runner, {name: '"; $(touch ran) `touch ran`\n::error::'}
        )
        assert done.returncode == 2
        assert not re.search(r"^\s*::", done.stdout + done.stderr, re.MULTILINE)
    assert not (repository / "ran").exists()


@installs
def test_the_gitlab_job(clone, repository, tmp_path):
    job = yaml.safe_load((EXAMPLES / "gitlab-ci.yml").read_text())["cudascope"]
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "image"], check=True)
    env = {
        "PATH": f"{tmp_path / 'image' / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "CUDASCOPE_SOURCE": f"git+{clone.as_uri()}@{git(clone, 'rev-parse', 'HEAD')}",
    }
    done = shell("\n".join(job["script"]), repository, env)
    assert "The gate failed" in done.stderr
    issues = json.loads((repository / job["artifacts"]["reports"]["codequality"]).read_text())
    assert {issue["location"]["path"] for issue in issues} == {"new.cu"}


@installs
def test_the_pre_commit_hook(clone, repository, tmp_path):
    config = yaml.safe_load((EXAMPLES / "pre-commit-config.yaml").read_text())
    config["repos"][0] |= {"repo": str(clone), "rev": git(clone, "rev-parse", "HEAD")}
    commit(project(repository, {".pre-commit-config.yaml": yaml.safe_dump(config)}))

    def hook(files):
        git(project(repository, files), "add", "--all")
        env = {"PRE_COMMIT_HOME": str(tmp_path / "hooks"), "PYTHON": sys.executable}
        return shell('"$PYTHON" -m pre_commit run', repository, env)

    assert "Skipped" in hook({"notes.md": "No CUDA here."}).stdout
    failed = hook({"other.CU": CLEAN})
    assert failed.returncode == 1
    assert "new.cu:3:30: wrong warp-size-mixed" in failed.stdout
    passed = hook({"new.cu": "\n"})
    assert (passed.returncode, "Passed" in passed.stdout) == (0, True)


def test_the_hook_runs_for_every_kind_of_file_that_is_read():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    kinds = grammar("files")
    names = [f"k{suffix}" for suffixes in kinds["extensions"].values() for suffix in suffixes]
    names += [f"k{suffix}" for kind in kinds["unread"] for suffix in kind["extensions"]]
    names += [name for listed in kinds["names"].values() for name in listed]
    names += ["Makefile.am", "k.cu.in", ".gitignore", "compile_commands.json", "cudascope.toml"]
    paths = [path for name in names for path in (name, f"src/{name.upper()}")]
    assert [path for path in paths if not re.search(hook["files"], path)] == []
    assert not any(re.search(hook["files"], path) for path in ("README.md", "web/app.js"))


def test_the_example_may_upload_from_a_private_repository():
    workflow = yaml.safe_load((EXAMPLES / "github-workflow.yml").read_text())
    needed = {"contents": "read", "security-events": "write", "actions": "read"}
    assert workflow["permissions"] == needed
    assert "`actions: read`" in ACTION["inputs"]["upload-sarif"]["description"]


def test_no_action_needs_node_20():
    """GitHub's runners no longer have it."""
    first_on_node_24 = {
        "actions/checkout": 5, "actions/setup-python": 6, "github/codeql-action/upload-sarif": 4,
    }  # fmt: skip
    text = (ROOT / "action.yml").read_text() + (EXAMPLES / "github-workflow.yml").read_text()
    used = re.findall(r"uses: (\S+)@v(\d+)", text)
    assert {name for name, _ in used} == first_on_node_24.keys()
    assert [name for name, major in used if int(major) < first_on_node_24[name]] == []


def test_actionlint_passes_the_example(tmp_path):
    def lint(workflow):
        files = {".github/workflows/a.yml": workflow, "local/action.yml": yaml.safe_dump(ACTION)}
        folder = commit(project(tmp_path, files))
        return subprocess.run([tool("actionlint")], cwd=folder, capture_output=True, text=True)

    example = (EXAMPLES / "github-workflow.yml").read_text()
    assert lint(example).returncode == 0
    # It checks a step's inputs only against an action that it can read.
    local = example.replace("OWNER/cudascope@COMMIT", "./local")
    assert lint(local).returncode == 0
    assert '"fail-of" is not defined' in lint(local.replace("fail-on", "fail-of")).stdout


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.y*ml")), ids=lambda path: path.name)
def test_the_manual_shows_the_tested_examples(example):
    assert example.read_text() in (ROOT / "docs" / "ci.md").read_text(encoding="utf-8")
