"""The gate and the baseline, as a team meets them."""

import json

import pytest
from commandline import BALLOT, commit, git, output, project, run, scan_json

FORMATS = ("text", "json", "sarif", "github", "gitlab")

REFORMATTED = """\
// Counts votes.

__global__ void
count_votes(const int *in, int *out)
{
\tint i = blockIdx.x*blockDim.x + threadIdx.x;
\tunsigned votes =
\t\t__ballot( in[i] > 0 );  /* one bit a lane */
\tout[i] = votes;
}
""".replace("\n", "\r\n")


def test_the_story_of_a_repository(tmp_path, monkeypatch):
    config = 'targets = ["hip"]\nbaseline = "known.json"\nfail-on = "wrong"\n'
    monkeypatch.chdir(commit(project(tmp_path, {"src/vote.cu": BALLOT, "cudascope.toml": config})))

    def change(source):
        commit(project(tmp_path, {"src/vote.cu": source}))
        return run("scan")

    assert run("scan", "--no-baseline").exit_code == 1
    assert run("scan", "--write-baseline=known.json").exit_code == 0
    commit(tmp_path)
    assert run("scan").exit_code == 0

    assert change(REFORMATTED).exit_code == 0
    assert scan_json()["findings"] == []

    copy = BALLOT.replace("count_votes", "count_again")
    added = change(REFORMATTED + copy)
    assert added.exit_code == 1
    assert added.stderr.splitlines()[1:] == ["  src/vote.cu:13: ballot-truncated (wrong on hip)"]
    assert "src/vote.cu:13" in added.stdout
    assert "src/vote.cu:8" not in added.stdout
    assert "(+" in added.stdout.partition("Tuned weeks:")[2].splitlines()[0]

    comment = "    // cudascope: ignore[ballot-truncated] launched with 32 threads\n"
    suppressed = change(REFORMATTED + copy.replace("    unsigned", comment + "    unsigned"))
    assert (suppressed.exit_code, suppressed.stderr) == (0, "")
    assert "ballot-truncated" not in output("scan", "--format=sarif")

    fixed = change(BALLOT.replace("unsigned", "unsigned long long") + comment)
    assert fixed.exit_code == 0
    assert "vote.cu:6: stale suppression" in fixed.stderr
    assert "ballot-truncated" in [entry["rule"] for entry in scan_json()["baseline"]["fixed"]]
    assert git(tmp_path, "status", "--porcelain") == ""


@pytest.mark.parametrize("format_", FORMATS)
def test_every_format_has_the_same_exit_code(tmp_path, format_):
    scan = ("scan", project(tmp_path, {"a.cu": BALLOT}), "--format", format_)
    assert run(*scan).exit_code == 0
    assert run(*scan, "--fail-on=wrong").exit_code == 1
    assert run(*scan, "--fail-on=wrong", "--target=metal").exit_code == 0


def test_hidden_findings_still_cost_weeks(tmp_path):
    before = scan_json(project(tmp_path, {"a.cu": BALLOT}), "--write-baseline", tmp_path / "b.json")
    after = scan_json(tmp_path, "--baseline", tmp_path / "b.json")
    assert before["findings"]
    assert not after["findings"]
    for target, estimate in before["targets"].items():
        assert after["targets"][target]["weeks"] == estimate["weeks"]


def test_a_baseline_is_sorted_and_still_when_lines_move(tmp_path):
    def baseline(padding):
        project(tmp_path, {"b.cu": padding + BALLOT, "a.cu": BALLOT.replace("count_", "")})
        output("scan", tmp_path, "--write-baseline", tmp_path / "known.json")
        return (tmp_path / "known.json").read_text()

    text = baseline("")
    assert baseline("\n\n// moved\n") == text
    files = [entry["file"] for entry in json.loads(text)["findings"]]
    assert files == sorted(files)
    assert '"code": "unsigned votes = __ballot(in[i] > 0)"' in text


def test_one_run_writes_annotations_sarif_and_a_summary(tmp_path):
    commit(project(tmp_path, {"lib/gpu/a.cu": BALLOT}))
    sarif, summary = tmp_path / "out" / "a.sarif", tmp_path / "out" / "a.md"
    flags = ("--format=github", "--fail-on=wrong", "--sarif-file", sarif, "--summary-file", summary)
    result = run("scan", tmp_path / "lib", *flags)
    assert result.stdout.startswith("::error file=lib/gpu/a.cu,line=3,")
    assert json.loads(sarif.read_text())["runs"][0]["results"][0]["ruleId"] == "ballot-truncated"
    assert "The gate failed" in summary.read_text()
    assert "`lib/gpu/a.cu:3`" in summary.read_text()
