"""The gate and the baseline, as a team meets them."""

import json

import pytest
from commandline import HAZARD, commit, git, output, project, run, scan_json

FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab")

REFORMATTED = """\
// Marks each warp.

__global__ void
mark_warps(int *out)
{
\tint warp = threadIdx.x/warpSize;
\tint lane =
\t\tthreadIdx.x%32;  /* within the warp */
\tif (lane == 0) { out[warp] = 1; }
}
""".replace("\n", "\r\n")


def test_the_story_of_a_repository(tmp_path, monkeypatch):
    config = 'targets = ["hip"]\nbaseline = "known.json"\nfail-on = "wrong"\n'
    monkeypatch.chdir(commit(project(tmp_path, {"src/mark.cu": HAZARD, "cudascope.toml": config})))

    def change(source):
        commit(project(tmp_path, {"src/mark.cu": source}))
        return run("scan")

    assert run("scan", "--no-baseline").exit_code == 1
    assert run("scan", "--write-baseline=known.json").exit_code == 0
    commit(tmp_path)
    assert run("scan").exit_code == 0

    assert change(REFORMATTED).exit_code == 0
    assert scan_json()["findings"] == []

    copy = HAZARD.replace("mark_warps", "mark_again")
    added = change(REFORMATTED + copy)
    assert added.exit_code == 1
    assert added.stderr.splitlines()[1:] == ["  src/mark.cu:13: warp-size-mixed (wrong on hip)"]
    assert "src/mark.cu:13" in added.stdout
    assert "src/mark.cu:8" not in added.stdout
    assert "(+" in added.stdout.partition("Tuned weeks:")[2].splitlines()[0]

    comment = "    // cudascope: ignore[warp-size-mixed] launched with 32 threads\n"
    suppressed = change(REFORMATTED + copy.replace("    int lane", comment + "    int lane"))
    assert (suppressed.exit_code, suppressed.stderr) == (0, "")
    assert "warp-size-mixed" not in output("scan", "--format=sarif")

    fixed = change(HAZARD.replace("32", "warpSize") + comment)
    assert fixed.exit_code == 0
    assert "mark.cu:6: stale suppression" in fixed.stderr
    assert "warp-size-mixed" in [entry["rule"] for entry in scan_json()["baseline"]["fixed"]]
    assert git(tmp_path, "status", "--porcelain") == ""


@pytest.mark.parametrize("format_", FORMATS)
def test_every_format_has_the_same_exit_code(tmp_path, format_):
    scan = ("scan", project(tmp_path, {"a.cu": HAZARD}), "--format", format_)
    assert run(*scan).exit_code == 0
    assert run(*scan, "--fail-on=wrong").exit_code == 1
    assert run(*scan, "--fail-on=wrong", "--target=metal").exit_code == 0


def test_hidden_findings_still_cost_weeks(tmp_path):
    before = scan_json(project(tmp_path, {"a.cu": HAZARD}), "--write-baseline", tmp_path / "b.json")
    after = scan_json(tmp_path, "--baseline", tmp_path / "b.json")
    assert before["findings"]
    assert not after["findings"]
    for target, estimate in before["targets"].items():
        assert after["targets"][target]["weeks"] == estimate["weeks"]


def test_an_accepted_opt_in_stays_accepted_once_its_size_is_known(tmp_path):
    def rules(size, *options):
        source = f"""__global__ void k() {{ extern __shared__ char s[]; s[0] = 1; }}
        void run(int n) {{
          cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, {size});
          k<<<1, 64, {size}>>>();
        }}"""
        found = scan_json(project(tmp_path, {"a.cu": source}), "--select=shared-capacity", *options)
        return {each["rule"] for each in found["findings"]}

    assert "shared-opt-in" in rules("n", "--write-baseline", tmp_path / "b.json")
    assert rules("90000") == {"shared-capacity"}
    assert rules("90000", "--baseline", tmp_path / "b.json") == set()


def test_a_baseline_is_sorted_and_still_when_lines_move(tmp_path):
    def baseline(padding):
        project(tmp_path, {"b.cu": padding + HAZARD, "a.cu": HAZARD.replace("mark_", "")})
        output("scan", tmp_path, "--write-baseline", tmp_path / "known.json")
        return (tmp_path / "known.json").read_text()

    text = baseline("")
    assert baseline("\n\n// moved\n") == text
    files = [entry["file"] for entry in json.loads(text)["findings"]]
    assert files == sorted(files)
    assert '"code": "int lane = threadIdx.x % 32"' in text


def test_one_run_writes_annotations_sarif_and_a_summary(tmp_path):
    commit(project(tmp_path, {"lib/gpu/a.cu": HAZARD}))
    sarif, summary = tmp_path / "out" / "a.sarif", tmp_path / "out" / "a.md"
    flags = ("--format=github", "--fail-on=wrong", "--sarif-file", sarif, "--summary-file", summary)
    result = run("scan", tmp_path / "lib", *flags)
    assert result.stdout.startswith("::error file=lib/gpu/a.cu,line=3,")
    assert json.loads(sarif.read_text())["runs"][0]["results"][0]["ruleId"] == "warp-size-mixed"
    assert "The gate failed" in summary.read_text()
    assert "`lib/gpu/a.cu:3`" in summary.read_text()


def test_concise_lines_lead_an_editor_to_each_finding(tmp_path, monkeypatch):
    monkeypatch.chdir(project(tmp_path, {"src/b.cu": HAZARD, "src/a.cu": HAZARD}))
    for path, files in ((".", "ab"), ("src", "ab"), ("src/b.cu", "b")):
        lines = output("scan", path, "--format=concise", "--target=hip").splitlines()
        assert [line.split()[:3] for line in lines] == [
            [f"src/{name}.cu:3:30:", "wrong", "warp-size-mixed"] for name in files
        ]
        assert all(line.endswith(". (wrong on hip)") for line in lines)
    output("scan", "--write-baseline=known.json")
    assert output("scan", "--format=concise", "--baseline=known.json") == ""


def test_the_summary_says_what_remains_of_the_start(tmp_path, monkeypatch):
    files = {f"{name}.cu": HAZARD.replace("mark_warps", name) for name in "abc"}
    monkeypatch.chdir(project(tmp_path, files))
    output("scan", "--target=hip", "--write-baseline=known.json")
    flags = ("--target=hip", "--baseline=known.json")
    assert "3 of 3 root causes" in output("scan", *flags)

    # A cause that is new is none of those at the start.
    project(tmp_path, {"a.cu": "\n", "d.cu": HAZARD.replace("32", "32u")})
    assert "2 of 3 root causes" in output("scan", *flags, "--summary-file=summary.md")
    assert "2 of 3 root causes" in (tmp_path / "summary.md").read_text()
    changes = scan_json(*flags)["baseline"]
    assert (changes["causes_left"], changes["causes_before"]) == (2, 3)
    assert scan_json(*flags, "--exclude=b.cu")["baseline"]["causes_before"] is None

    stored = json.loads((tmp_path / "known.json").read_text())
    del stored["causes"]
    project(tmp_path, {"known.json": json.dumps(stored)})
    remaining = output("scan", *flags).partition("Remaining: ")[2].splitlines()[0]
    assert remaining.startswith("hip ") and remaining.endswith(" tuned weeks")
